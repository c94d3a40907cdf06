//! Guesses what a mistyped name was meant to be.

use strsim::normalized_damerau_levenshtein as similarity;

const MAX_COMPARED_CHARS: usize = 200;

/// The candidate that `typed` most likely stands for.
pub fn nearest<T: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let typed: String = typed.chars().take(MAX_COMPARED_CHARS).collect();
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (likeness(&typed, candidate.as_ref()), candidate))
        .max_by(|(a, _), (b, _)| a.total_cmp(b))
        .map(|(_, candidate)| candidate)
}

/// A last part that is nearly right counts extra, so that a key in the wrong section is found.
fn likeness(typed: &str, candidate: &str) -> f64 {
    let candidate = candidate.to_lowercase();
    let whole = similarity(typed, &candidate);
    let last = similarity(last_part(typed), last_part(&candidate));
    if last >= 0.7 {
        whole + 3.0 * last
    } else {
        whole
    }
}

fn last_part(key: &str) -> &str {
    key.rsplit(['.', '/']).next().unwrap_or(key)
}
