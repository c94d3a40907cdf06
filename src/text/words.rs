//! What people typed, made fit to read and to repeat in a message.

const MAX_QUOTED_CHARS: usize = 80;
/// Hetzner's tokens have 64 letters and digits; no name or key has a run this long.
const TOKEN_LIKE_RUN: usize = 40;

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

/// Text from outside, for a terminal: it cannot break its line, move the cursor or turn its
/// neighbours around.
pub fn plain(text: &str) -> String {
    let sets_direction = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || sets_direction(c), " ")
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

pub fn has_token(text: &str) -> bool {
    hide_tokens(text) != text
}

pub fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<String>>()
        .join(", ")
}
