//! The `[output]` table, and the `<prepare>` steps that bear on it.

use super::translator::Translator;
use crate::hadoop::names::{self, OUTPUT_FORMAT};
use crate::hadoop::{Location, classes};
use crate::job::{Output, Preparation, Types};
use crate::plugin::Plugin;

/// Translates all of the output but its types. `<prepare>` steps about other paths go to `others`.
pub fn output(translator: &mut Translator, reduces: bool, others: &mut Vec<Preparation>) -> Output {
    let setting = translator.required(names::OUTPUT_DIR, "the output path");
    if let Some(blank) = setting.as_ref().filter(|setting| setting.value.is_empty()) {
        translator.invalid(blank, "a path");
    }
    let path = setting.map(|setting| translator.resolve(&setting.value));
    let switch = if reduces { names::NEW_REDUCER } else { names::NEW_MAPPER };
    let class = translator.class(OUTPUT_FORMAT, switch);
    let mut format = class.map_or(Plugin::named("text"), |it| translator.plugin(OUTPUT_FORMAT, &it));
    if format.name == "text"
        && let Some(separator) = translator.verbatim(names::FIELD_SEPARATOR)
    {
        format.suggest("field-separator", separator.value);
    }
    let compression = compression(translator, &mut format);
    translator.ignore(&[names::CODEC, names::COMPRESSION_TYPE]);
    if !format.is_custom() {
        translator.ignore(&[names::FIELD_SEPARATOR]);
    }
    let overwrite = prepare(translator, path.as_ref(), others);
    let path = path.unwrap_or_default();
    Output { path, format, compression, overwrite, counted: [false; 2], types: Types::default() }
}

/// The defaults are those of `mapred-default.xml`: DefaultCodec, a record at a time.
fn compression(translator: &mut Translator, format: &mut Plugin) -> Option<&'static str> {
    if !translator.flag(names::COMPRESS)? {
        return None;
    }
    if format.name == "sequence-file" {
        let setting = translator.setting(names::COMPRESSION_TYPE);
        let unit = setting.as_ref().map_or("record".into(), |it| it.value.to_ascii_lowercase());
        match (unit.as_str(), &setting) {
            ("none", _) => return None,
            ("record" | "block", _) | (_, None) => format.suggest("compression-type", unit),
            (_, Some(setting)) => translator.invalid(setting, "NONE, RECORD or BLOCK"),
        }
    }
    let Some(class) = translator.setting(names::CODEC) else {
        return Some("deflate");
    };
    let codec = classes::codec(&class.value);
    if codec.is_none() {
        translator.problems.add(
            &class.place,
            format!("codec class `{}` has no counterpart", class.value),
            format!("choose another, as with -D {}=org.apache.hadoop.io.compress.GzipCodec", class.name),
        );
    }
    codec
}

/// Whether `<prepare>` deletes the output.
fn prepare(translator: &mut Translator, output: Option<&Location>, others: &mut Vec<Preparation>) -> bool {
    let deletes = std::mem::take(&mut translator.definition.deletes);
    let mkdirs = std::mem::take(&mut translator.definition.mkdirs);
    let output = output.filter(|_| translator.working_dir.is_some());
    let mut overwrite = false;
    for (step, paths) in [("delete", deletes), ("mkdir", mkdirs)] {
        for value in paths {
            let (Some(path), Some(output)) = (value.require(translator.problems), output) else {
                continue;
            };
            let path = translator.resolve(path);
            match (step, output.below(&path).map(|rest| rest.is_empty())) {
                ("delete", Some(true)) => overwrite = true,
                ("mkdir", Some(false)) => _ = translator.ignored.insert(format!("<mkdir> of {path}")),
                _ => others.push((step, path, value.place)),
            }
        }
    }
    overwrite
}
