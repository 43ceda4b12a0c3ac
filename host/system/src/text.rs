//! Formats numbers and untrusted text for messages.

/// `text` with control characters other than line feeds and tabs escaped, and bidirectional overrides too, so that
/// it is safe on a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => safe.extend(character.escape_unicode()),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// The first `max_bytes` of untrusted `bytes`, [`printable`] and on one line.
pub fn excerpt(bytes: &[u8], max_bytes: usize) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(max_bytes)]);
    printable(&text).replace('\n', "\\n") + if bytes.len() > max_bytes { "…" } else { "" }
}

/// `byte_count` with a decimal unit, such as `1.50 MB`.
pub fn format_bytes(byte_count: u64) -> String {
    indicatif::DecimalBytes(byte_count).to_string()
}

/// `count` with thousands separators.
pub fn format_count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// A limit of `byte_count` as a job file spells it, such as `256MiB`.
pub fn format_limit(byte_count: usize) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let unit = units.into_iter().find(|(bits, _)| byte_count.trailing_zeros() >= *bits);
    unit.map_or_else(|| format!("{byte_count} bytes"), |(bits, name)| format!("{}{name}", byte_count >> bits))
}
