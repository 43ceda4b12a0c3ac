//! The parts of a workbook around its cells.

use millrace::{Kind, Type};

pub const SHEET: &str = "xl/worksheets/sheet1.xml";
pub const SHEET_END: &str = "</sheetData></worksheet>";

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
const SPREADSHEET: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const MEDIA: &str = "application/vnd.openxmlformats";

/// A cell's style, in the order of [`styles`].
#[derive(Clone, Copy)]
pub enum Style {
    General,
    Integer,
    Date,
    Seconds,
    Milliseconds,
    /// Marked as if typed after an apostrophe, so that it is still text once someone has edited it.
    Text,
    Heading,
}

/// The name and contents of each part but the sheet.
pub fn parts() -> [(&'static str, String); 5] {
    let part = |path: &str, kind: &str| {
        format!(r#"<Override PartName="/{path}" ContentType="{MEDIA}-officedocument.spreadsheetml.{kind}+xml"/>"#)
    };
    let types = [
        format!(r#"<Types xmlns="{PACKAGE}/content-types">"#),
        format!(r#"<Default Extension="rels" ContentType="{MEDIA}-package.relationships+xml"/>"#),
        r#"<Default Extension="xml" ContentType="application/xml"/>"#.into(),
        part("xl/workbook.xml", "sheet.main"),
        part(SHEET, "worksheet"),
        part("xl/styles.xml", "styles"),
        "</Types>".into(),
    ];
    let sheets = r#"<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets>"#;
    let parts = [
        ("[Content_Types].xml", types.concat()),
        ("_rels/.rels", relationships(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns="{SPREADSHEET}" xmlns:r="{RELATIONSHIPS}">{sheets}</workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            relationships(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")]),
        ),
        ("xl/styles.xml", styles()),
    ];
    parts.map(|(name, xml)| (name, format!("{DECLARATION}{xml}")))
}

fn relationships(targets: &[(&str, &str)]) -> String {
    let one = |((kind, target), id): (&(&str, &str), u32)| {
        format!(r#"<Relationship Id="rId{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
    };
    let all: String = targets.iter().zip(1..).map(one).collect();
    format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{all}</Relationships>"#)
}

fn styles() -> String {
    let number = |id: u32| format!(r#"<xf numFmtId="{id}" fontId="0" fillId="0" borderId="0" applyNumberFormat="1"/>"#);
    let text = |font: u32| format!(r#"<xf numFmtId="0" fontId="{font}" fillId="0" borderId="0" quotePrefix="1"/>"#);
    [
        &format!(r#"<styleSheet xmlns="{SPREADSHEET}"><numFmts count="3">"#),
        r#"<numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>"#,
        r#"<numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/>"#,
        r#"<numFmt numFmtId="166" formatCode="yyyy\-mm\-dd\ hh:mm:ss.000"/></numFmts>"#,
        r#"<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>"#,
        r#"<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>"#,
        r#"<fills count="2"><fill><patternFill patternType="none"/></fill>"#,
        r#"<fill><patternFill patternType="gray125"/></fill></fills>"#,
        r#"<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="7">"#,
        &[0, 1, 164, 165, 166].map(number).concat(),
        &[0, 1].map(text).concat(),
        r#"</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#,
    ]
    .concat()
}

/// The sheet up to its first row. Columns are wide enough for their names, and for any number or date.
pub fn sheet_start(columns: &[Type], header: bool) -> String {
    let width = |(column, number): (&Type, u32)| {
        let has_time = column.nodes().iter().any(|ty| matches!(ty.kind, Kind::Timestamp | Kind::LocalTimestamp));
        let width = (column.name.chars().count() + 2).clamp(if has_time { 24 } else { 17 }, 60);
        format!(r#"<col min="{number}" max="{number}" width="{width}" customWidth="1"/>"#)
    };
    let widths: String = columns.iter().zip(1..).map(width).collect();
    let widths = if widths.is_empty() { widths } else { format!("<cols>{widths}</cols>") };
    let pane =
        if header { r#"<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>"# } else { "" };
    let view = format!(r#"<sheetViews><sheetView workbookViewId="0">{pane}</sheetView></sheetViews>"#);
    format!(r#"{DECLARATION}<worksheet xmlns="{SPREADSHEET}">{view}{widths}<sheetData>"#)
}
