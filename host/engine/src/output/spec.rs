//! One output's format, compression and file names, checked.

use super::layout::Layout;
use super::names::{self, NamePattern, Template};
use crate::plugins::PluginSet;
use anyhow::Result;
use millrace_codecs::Codec;
use millrace_job::{self as job, Expected, Overwrite, Role, Spanned};
use millrace_records::{Kind, RecordType};
use millrace_runtime::{OutputFormat, Plugin, Router};
use parking_lot::Mutex;
use std::fmt;
use std::sync::Arc;

/// `[output]` or one of `[outputs.NAME]`.
pub struct Output {
    /// Its index among the plan's.
    pub(super) number: usize,
    /// None for the main one.
    pub name: Option<String>,
    pub(super) format: Arc<Plugin>,
    /// What the host compresses whole files with, or else what the format is handed.
    pub(super) outer_codec: Option<Codec>,
    inner_codec: Option<Codec>,
    pub(super) naming: Naming,
    /// Whether the job leaves `format` out.
    has_default_format: bool,
    types: Expected,
    /// One for each type of record that has come to it.
    layouts: Mutex<Vec<Arc<Layout>>>,
}

pub(super) enum Naming {
    Template(Template),
    Router(Arc<Plugin>),
}

impl Output {
    pub fn new(
        number: usize,
        name: Option<&Spanned<String>>,
        files: &job::Files,
        plugins: &mut PluginSet<'_>,
    ) -> Result<Arc<Self>> {
        if let Some(name) = name {
            let checked = if name.contains('/') { Err("it has a `/`") } else { names::check(name.as_bytes()) };
            checked.map_err(|reason| {
                name.location.usage_error(format_args!("this cannot name a directory of the output: {reason}"))
            })?;
        }
        let format = plugins.configure(&files.format, Role::OutputFormat)?;
        let template = files.name.as_ref().map(Template::parse).transpose()?.unwrap_or_default();
        let compresses = OutputFormat::compresses(&format)?;
        let by_name = files
            .name
            .as_ref()
            .map(|name| Codec::of_file_name(name.as_bytes()).map_err(|reason| name.location.usage_error(reason)));
        let by_name = by_name.transpose()?.flatten().zip(files.name.as_ref());
        let codec = match (&files.compression, by_name) {
            (_, Some((codec, name))) if compresses => {
                let reason = format_args!(
                    "{} compresses inside its files, so their names cannot end in {}",
                    format.label,
                    codec.extension()
                );
                return Err(name.location.usage_error(format_args!("{reason}; set `compression` instead")));
            }
            (Some(set), Some((codec, _))) if set.value != Some(codec) => {
                return Err(set
                    .location
                    .usage_error(format_args!("this disagrees with `name`, which ends in {}", codec.extension())));
            }
            (Some(set), _) => set.value.map(|codec| (codec, &set.location)),
            (None, by_name) => by_name.map(|(codec, name)| (codec, &name.location)),
        };
        if let Some((codec, location)) = codec.filter(|(codec, _)| !codec.can_write()) {
            return Err(location.usage_error(format_args!(
                "{} can only be read; write gzip, deflate, bzip2, zstd, snappy or lz4",
                codec.name()
            )));
        }
        let codec = codec.map(|(codec, _)| codec);
        Ok(Arc::new(Self {
            number,
            name: name.map(|name| name.value.clone()),
            format,
            outer_codec: codec.filter(|_| !compresses),
            inner_codec: codec.filter(|_| compresses),
            naming: match &files.router {
                Some(spec) => Naming::Router(plugins.configure(spec, Role::Router)?),
                None => Naming::Template(template),
            },
            has_default_format: files.has_default_format,
            types: files.types.clone(),
            layouts: Mutex::default(),
        }))
    }

    /// Fails unless it can take such records.
    pub fn check(&self, types: &RecordType) -> Result<()> {
        if let Some((location, unmet)) = self.types.unmet(types) {
            return Err(location.usage_error(format_args!("the output would get {unmet}")));
        }
        match &self.naming {
            Naming::Template(template) => {
                template.check(&types.key)?;
                let checked = self.check_extension(template.text.as_bytes(), types);
                checked.map_err(|reason| {
                    self.format.location.usage_error(format_args!("`name` is \"{}\": {reason}", template.text))
                })?;
            }
            Naming::Router(router) => _ = Router::open(router, types)?,
        }
        self.check_format(types)
    }

    pub fn check_format(&self, types: &RecordType) -> Result<()> {
        OutputFormat::open(&self.format, types, self.inner_codec).map(drop)
    }

    pub fn check_overwrite(&self, overwrite: &Spanned<Overwrite>) -> Result<()> {
        match &self.naming {
            Naming::Template(template) if overwrite.value == Overwrite::Partitions && !template.has_directory() => {
                Err(overwrite.location.usage_error(format_args!(
                    "`overwrite = \"partitions\"` requires a directory in `name`, as in \"{{key}}/{{part}}\"; got \"{}\"", template.text
                )))
            }
            _ => Ok(()),
        }
    }

    /// The template, if a task's records all go to one file.
    pub(super) fn by_task(&self) -> Option<&Template> {
        match &self.naming {
            Naming::Template(template) if self.name.is_none() && !template.uses_key() => Some(template),
            _ => None,
        }
    }

    pub fn is_named_by_record(&self) -> bool {
        self.by_task().is_none()
    }

    /// Whether all tasks' records go to one file.
    pub fn has_one_name(&self) -> bool {
        self.by_task().is_some_and(|template| !template.uses_part())
    }

    /// A name as a task's files would have it, to see whether an input would read them.
    pub fn typical_name(&self) -> Vec<u8> {
        let mut name = Vec::new();
        match &self.naming {
            Naming::Template(template) => template.render("part-r-00000", millrace_records::Value::Null, &mut name),
            Naming::Router(_) => name.extend(b"part-r-00000"),
        }
        self.add_extension(&mut name);
        name
    }

    /// Matches the paths of the files that it can write.
    pub fn get_name_pattern(&self) -> NamePattern {
        let template = if let Naming::Template(template) = &self.naming { Some(template) } else { None };
        NamePattern::new(self.name.as_deref(), template)
    }

    /// Appends the codec's extension to `name`, unless the template or the router has put it there. A key that ends in
    /// the extension does not count, or the keys `a` and `a.gz` would share a file. Returns true if it appended.
    pub(super) fn add_extension(&self, name: &mut Vec<u8>) -> bool {
        let chosen = match &self.naming {
            Naming::Template(template) => template.text.as_bytes(),
            Naming::Router(_) => &name[..],
        };
        let missing = self.outer_codec.filter(|codec| Codec::of_file_name(chosen).ok().flatten() != Some(*codec));
        missing.map(|codec| name.extend(codec.extension().as_bytes())).is_some()
    }

    /// Refuses to write the default format, tab-separated text, under a `name` whose extension promises another. Records
    /// of one text column pass under a textual extension, since a plugin has formatted them.
    pub(super) fn check_extension(&self, name: &[u8], types: &RecordType) -> Result<(), String> {
        let Some(promised) = job::get_extension_format(name).filter(|_| self.has_default_format) else { return Ok(()) };
        let is_preformatted = || {
            matches!(&types.columns()[..], [only] if only.kind == Kind::Text)
                && ![&types.key, &types.value].iter().any(|side| side.kind == Kind::Row)
        };
        if !promised.is_binary && (promised.extension == "tsv" || is_preformatted()) {
            return Ok(());
        }
        Err(format!(
            "the extension is .{}, and with no `format` the file would hold tab-separated text; set `format`, to \"text\" if that is right",
            promised.extension
        ))
    }

    pub(super) fn layout(&self, types: &RecordType) -> Result<Arc<Layout>> {
        let mut layouts = self.layouts.lock();
        if let Some(known) = layouts.iter().find(|layout| layout.types == *types) {
            return Ok(known.clone());
        }
        if self.name.is_some() {
            self.check(types)?;
        }
        let layout = Layout::new(&self.format, self.inner_codec, layouts.len(), types)?;
        layouts.push(layout.clone());
        Ok(layout)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.format.label)?;
        self.outer_codec.or(self.inner_codec).iter().try_for_each(|codec| write!(f, ", {}", codec.name()))?;
        self.name.iter().try_for_each(|name| write!(f, ", in {name}/"))?;
        match &self.naming {
            Naming::Template(template) => write!(f, ", named {}", template.text),
            Naming::Router(router) => write!(f, ", named by {}", router.label),
        }
    }
}
