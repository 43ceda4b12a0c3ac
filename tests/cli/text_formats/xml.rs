use super::*;

const XML: &str = "plugin = 'xml'";

#[test]
fn attributes_and_children_are_columns() {
    let file = "<t xmlns:x='u'><x:row id='007'><tag>a&amp;&#66;</tag><tag/><price in='EUR'>1.50</price></x:row>
        <row><price>2</price><note>so <b>very</b> good</note></row></t>";
    assert_eq!(
        read(XML, file),
        r##"{"id":"007","tag":["a&B",""],"price":{"in":"EUR","#text":"1.50"},"note":null}
{"id":null,"tag":[],"price":{"in":null,"#text":"2"},"note":{"#xml":"<note>so <b>very</b> good</note>"}}
"##
    );
}

#[test]
fn tags_that_are_not_rows_never_start_a_split() {
    let row = "<!-- <row><a>no</a></row> --><row k='>'><a><![CDATA[</row><row>é]]></a><row/></row><rows/>";
    let file = format!("<?xml version='1.0'?><!DOCTYPE t [<!ENTITY e '<row/>'>]><t>{}</t>", row.repeat(50));
    let rows = "{\"k\":\">\",\"a\":\"</row><row>é\",\"row\":\"\"}\n".repeat(50);
    assert_eq!(read(XML, &file), rows);
    assert_eq!(read(XML, utf16(&file)), rows);
}

#[test]
fn the_declaration_gives_the_encoding_and_a_schema_the_types() {
    let file = b"<?xml version='1.0' encoding='ISO-8859-1'?><t><p n='1' x=''><s>\xe9</s></p><p><s/><n/></p></t>";
    let format = "plugin = 'xml', row = 'p', columns = ['s', 'n'], schema = { n = 'optional<i32>' }";
    assert_eq!(read(format, file), "{\"s\":\"é\",\"n\":1}\n{\"s\":\"\",\"n\":null}\n");
    refuses(XML, file, &["no <row> element", "t, p, s, n"]);
}

#[test]
fn malformed_rows_and_late_names_are_bad_records() {
    let file = b"<t><row a='1'/><row><a></b></row><row a='&e;'/><row a='\xff'/><row b='2'/><row a='3'/></t>";
    let wanted = ("{\"a\":\"1\"}\n{\"a\":\"3\"}\n".into(), vec![15, 33, 47, 59]);
    assert_eq!(read_skipping("plugin = 'xml', sample = 1", file, 4), wanted);
}

#[test]
fn a_file_that_is_cut_short_fails() {
    let file = "<t><row a='1'/><row><a>2</a></row></t>";
    for length in [2, 3, 15, 18, 24, 34, 37] {
        refuses(XML, &file[..length], &["cut short"]);
    }
}

#[test]
fn a_nil_element_is_absent() {
    let file = "<t><row><a xsi:nil='false'>x</a><n i:nil='1'/><l>1</l><l xsi:nil='true'/></row><row><a xsi:nil='true'/><n>2</n></row></t>";
    assert_eq!(read(XML, file), "{\"a\":\"x\",\"n\":null,\"l\":[\"1\",null]}\n{\"a\":null,\"n\":\"2\",\"l\":[]}\n");
    let format = "plugin = 'xml', columns = ['a', 'n'], schema = { a = 'optional<text>', n = 'optional<i32>' }";
    assert_eq!(read(format, file), "{\"a\":\"x\",\"n\":null}\n{\"a\":null,\"n\":2}\n");
    refuses("plugin = 'xml', schema = { a = 'text' }", file, &["`a`: it has no value"]);
}

#[test]
fn one_bad_record_does_not_hide_other_rows() {
    let unclosed_comment = "<t><row><a><!-- </a></row><row/><row><b><!-- x --></b></row><row a='4'/></t>";
    assert_eq!(read_skipping(XML, unclosed_comment, 3), ("{\"a\":\"4\"}\n".into(), vec![3, 3, 3]));
    refuses(XML, "<t><note a='1/><row a='2'/><note a='3/><row a='4'/></t>", &["byte 3", "runs into a <row> tag"]);
}

#[test]
fn a_named_child_is_read_from_mixed_content() {
    assert_eq!(
        read("plugin = 'xml', columns = 'id', schema = { id = 'optional<i32>' }", "<t><row>see <id>7</id></row></t>"),
        "{\"id\":7}\n"
    );
}
