//! Paths as Hadoop's `Path` reads them: URLs without percent escapes.

use std::fmt::{self, Display};

/// A path in normal form, so that two spellings of one place are equal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    /// In lower case; empty if none was given.
    scheme: String,
    authority: String,
    absolute: bool,
    names: Vec<String>,
}

impl Location {
    /// Reads a path or URL.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let mut location = Self::default();
        let mut path = text;
        if let Some((scheme, rest)) = text.split_once(':')
            && is_scheme(scheme)
            && rest.starts_with('/')
        {
            location.scheme = scheme.to_ascii_lowercase();
            path = rest;
            if let Some(rest) = rest.strip_prefix("//") {
                let end = rest.find('/').unwrap_or(rest.len());
                location.authority = rest[..end].to_owned();
                path = &rest[end..];
            }
        }
        if location.scheme == "file" && location.authority == "localhost" {
            location.authority.clear();
        }
        location.absolute = path.starts_with('/') || !location.scheme.is_empty();
        location.descend(path.split('/'));
        location
    }

    /// The root of a file system. Hadoop's `FileSystem` takes a bare `host:port` to be HDFS.
    pub fn root(name_node: &str) -> Self {
        let url = match name_node.trim() {
            "" | "local" => "file:///".to_owned(),
            host if !host.contains('/') => format!("hdfs://{host}"),
            url => url.to_owned(),
        };
        Self { names: Vec::new(), ..Self::parse(&url) }
    }

    /// Where `text` leads when this is the working directory.
    pub fn resolve(&self, text: &str) -> Self {
        let mut other = Self::parse(text);
        if !other.absolute {
            let mut joined = self.clone();
            joined.descend(other.names.iter().map(String::as_str));
            return joined;
        }
        if other.scheme.is_empty() || (other.scheme == self.scheme && other.authority.is_empty()) {
            other.scheme.clone_from(&self.scheme);
            other.authority.clone_from(&self.authority);
        }
        if other.is_local() {
            other.scheme.clear();
        }
        other
    }

    /// Whether this is on the machine's own file system.
    pub fn is_local(&self) -> bool {
        matches!(self.scheme.as_str(), "" | "file") && self.authority.is_empty()
    }

    /// Whether this starts at a working directory.
    pub fn is_relative(&self) -> bool {
        !self.absolute
    }

    /// The last name in the path.
    pub fn file_name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    /// The path from `directory` down to this, which is empty if they are the same.
    pub fn below(&self, directory: &Self) -> Option<String> {
        let names = self.names.strip_prefix(directory.names.as_slice())?;
        self.has_root_of(directory).then(|| names.join("/"))
    }

    /// Whether this path or glob may be `directory`, lie in it or hold it. Of a name with a pattern in
    /// it only the plain start is compared, so a doubt gives true.
    pub fn may_overlap(&self, directory: &Self) -> bool {
        // The default stands in for a path that could not be worked out.
        if !self.has_root_of(directory) || *directory == Self::default() {
            return false;
        }
        for (glob, name) in self.names.iter().zip(&directory.names) {
            match glob.split_once(['*', '?', '[', '{', '\\']) {
                None if glob != name => return false,
                Some((start, _)) if !name.starts_with(start) => return false,
                // Alternatives that hold a `/` put the later names out of step.
                Some(_) if glob.matches('{').count() != glob.matches('}').count() => return true,
                _ => {}
            }
        }
        true
    }

    fn has_root_of(&self, other: &Self) -> bool {
        self.scheme == other.scheme
            && self.authority.eq_ignore_ascii_case(&other.authority)
            && self.absolute == other.absolute
    }

    fn descend<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        for name in names {
            match name {
                "" | "." => {}
                ".." if self.names.last().is_some_and(|last| last != "..") => {
                    self.names.pop();
                }
                _ => self.names.push(name.to_owned()),
            }
        }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_local() {
            write!(f, "{}://{}", self.scheme, self.authority)?;
        }
        if self.absolute {
            f.write_str("/")?;
        } else if self.names.is_empty() {
            f.write_str(".")?;
        }
        f.write_str(&self.names.join("/"))
    }
}

/// Parts a list at its commas, except those escaped by `\` or inside a glob's braces.
pub fn split_paths(list: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut path = String::new();
    let mut braces = 0usize;
    let mut chars = list.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => path.push(chars.next_if(|next| matches!(next, ',' | '\\')).unwrap_or(c)),
            ',' if braces == 0 => paths.push(std::mem::take(&mut path)),
            _ => path.push(c),
        }
        braces = (braces + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
    }
    paths.push(path);
    paths.retain(|path| !path.trim().is_empty());
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_resolve_against_the_working_directory() {
        let home = Location::root("nn:8020").resolve("/user/ann");
        for (path, resolved) in [
            ("in", "hdfs://nn:8020/user/ann/in"),
            ("../bob/./in/", "hdfs://nn:8020/user/bob/in"),
            ("/a//b", "hdfs://nn:8020/a/b"),
            ("hdfs:///a", "hdfs://nn:8020/a"),
            ("hdfs://other/a", "hdfs://other/a"),
            ("file:/a%20b", "/a%20b"),
            ("FILE://localhost/a", "/a"),
        ] {
            assert_eq!(home.resolve(path).to_string(), resolved);
        }
    }

    #[test]
    fn escaped_commas_and_those_in_globs_do_not_part_paths() {
        assert_eq!(split_paths(r"a\,b,{c,d}/*,e\\,"), ["a,b", "{c,d}/*", r"e\"]);
    }
}
