//! Text as people save and type it.

pub mod selector;
pub mod table;
pub mod value;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// No configuration, token or kubeconfig comes near this size.
pub const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_QUOTED_CHARS: usize = 80;
/// Hetzner's tokens have 64 letters and digits; no name or key has a run this long.
const TOKEN_LIKE_RUN: usize = 40;

/// Reads UTF-8, or UTF-16 with a byte order mark, as Windows tools write it.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 1 MiB"));
    }
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(
            &rest
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<u16>>(),
        )
        .ok()
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.ok_or_else(|| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
}

/// Drops the white space and invisible characters that copying leaves around a value.
pub fn clean(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}

/// Quotes a user's value for a message: on one line, short, and without anything like a token.
pub fn quoted(text: &str) -> String {
    let text = hide_tokens(text);
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A token pasted into the wrong setting must not come back in the error about it.
pub fn hide_tokens(text: &str) -> String {
    let is_boundary = |c: char| !c.is_ascii_alphanumeric();
    text.split_inclusive(is_boundary)
        .map(|piece| match piece.trim_end_matches(is_boundary) {
            run if run.len() >= TOKEN_LIKE_RUN => piece.replacen(run, "<hidden>", 1),
            _ => piece.to_owned(),
        })
        .collect()
}

/// The candidate that `typed` most likely stands for.
pub fn nearest<T: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let typed: String = typed.chars().take(200).collect::<String>().to_lowercase();
    let last_part = |key: &str| key.rsplit(['.', '/']).next().unwrap_or(key).to_owned();
    let likeness = |candidate: &T| {
        let candidate = candidate.as_ref().to_lowercase();
        // A last part that is nearly right counts extra, so that a key in the wrong section is found.
        let last =
            strsim::normalized_damerau_levenshtein(&last_part(&typed), &last_part(&candidate));
        strsim::normalized_damerau_levenshtein(&typed, &candidate)
            + if last >= 0.7 { 3.0 * last } else { 0.0 }
    };
    candidates
        .into_iter()
        .map(|c| (likeness(&c), c))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, c)| c)
}

pub fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<String>>()
        .join(", ")
}

/// FNV-1a, for names that must come out the same in every release. The standard hasher may change.
pub fn stable_hash(parts: &[&str]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_those_in_stored_names() {
        assert_eq!(stable_hash(&[]), 0xcbf2_9ce4_8422_2325);
        assert_eq!(stable_hash(&[""]), 0xaf63_bd4c_8601_b7df);
        assert_eq!(stable_hash(&["default/web"]), 0xe75e_27d6_97fb_99c1);
        assert_eq!(stable_hash(&["ab", "ç"]), 0xde22_d06c_9a38_c820);
        assert_eq!(stable_hash(&["a", "bç"]), 0x9f2a_df14_1512_6844);
    }
}
