//! Tells a password that is written out from one that a variable stands for.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::text::pattern;

static IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^/\s:]*:[^/\s$][^/\s]*@|[?&]password=[^$&]"));
static ASSIGNED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(pass(word|wd|phrase)?|pwd|secret|token|key|credentials?)(_\w+)?=[^$\s]"));

pub fn is_in_url(text: &str) -> bool {
    IN_URL.is_match(text)
}

/// The text with stars for each password that is written out in it.
pub fn hidden(text: &str) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(://[^/\s:]*:)[^\s$][^\s]*@"));
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        // It stops at what a shell would run, so that no code can hide behind the stars.
        pattern(
            r#"(?i)((?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?)(?:_\w+)?=["']?)[^\s$`;&|<>()"']+"#,
        )
    });
    let is_only_a_password = |found: &str| !found.contains(['`', ';', '|', '(', '&']);
    let starred = |found: &regex_lite::Captures| match is_only_a_password(&found[0]) {
        true => format!("{}***@", &found[1]),
        false => found[0].to_owned(),
    };
    VALUE.replace_all(&LOGIN.replace_all(text, starred), "${1}***").into()
}

/// Also as the value of a name such as `API_KEY`, which is only a guess.
pub fn may_be_in(text: &str) -> bool {
    is_in_url(text) || ASSIGNED.is_match(text)
}
