//! libpq's password file: lines of `host:port:database:user:password`, where `*` matches anything.

use crate::settings::Settings;
use anyhow::{Context, Result, ensure};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// From the URL or PGPASSWORD, or else from the first line of the file that matches.
pub fn find_password(settings: &Settings) -> Result<Option<String>> {
    if let Some(given) = settings.get("password") {
        return Ok(Some(given.into()));
    }
    let path = settings.get("passfile").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".pgpass")));
    let Some((found, path)) = path.and_then(|path| Some((path.metadata().ok()?, path))) else { return Ok(None) };
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let host = if settings.is_socket() { "localhost" } else { &settings.host };
    let password = find_line(&text, [host, &settings.port.to_string(), &settings.database, &settings.user]);
    let is_private = found.mode() & 0o077 == 0;
    ensure!(is_private || password.is_none(), "others can read the password file; run `chmod 600 {}`", path.display());
    Ok(password)
}

fn find_line(text: &str, expected: [&str; 4]) -> Option<String> {
    text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = vec![String::new()];
        let mut letters = line.chars();
        while let Some(letter) = letters.next() {
            match letter {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.push(letters.next().unwrap_or('\\')),
                _ => fields.last_mut()?.push(letter),
            }
        }
        let matches = fields.iter().zip(expected).all(|(field, expected)| field == "*" || field == expected);
        fields.into_iter().nth(4).filter(|_| matches)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_matching_line_wins() {
        let text = "\u{feff}h:1:d:v:other\r\n# h:1:d:u:comment\r\nh:1:d\r\nh:*:*:u:a\\:b\\\\\r\n*:*:*:*:last";
        let found = ["u", "v", "w"].map(|user| super::find_line(text, ["h", "1", "d", user]).unwrap());
        assert_eq!(found, ["a:b\\", "other", "last"]);
    }
}
