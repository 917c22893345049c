//! Tells a password that is written out from one that a variable stands for.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::pattern;

static IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^/\s:]*:[^/\s$][^/\s]*@|[?&]password=[^$&]"));
static ASSIGNED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(pass(word|wd|phrase)?|pwd|secret|token|key|credentials?)(_\w+)?=[^$\s]"));

pub fn is_in_url(text: &str) -> bool {
    IN_URL.is_match(text)
}

/// Also as the value of a name such as `API_KEY`, which is only a guess.
pub fn may_be_in(text: &str) -> bool {
    is_in_url(text) || ASSIGNED.is_match(text)
}
