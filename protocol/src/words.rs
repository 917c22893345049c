//! Wording that the daemon's messages and the client's views share.

use crate::Timestamp;

/// "1 commit", "2 commits".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A commit as people write it.
pub fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

/// "3 hours ago", "in 2 days".
pub fn relative(moment: Timestamp, now: Timestamp) -> String {
    match span(moment.abs_diff(now)) {
        None if moment > now + 1 => "in a moment".into(),
        None => "just now".into(),
        Some(span) if moment > now => format!("in {span}"),
        Some(span) => format!("{span} ago"),
    }
}

/// Such as "4 minutes". Less than a minute is none.
pub fn span(seconds: u64) -> Option<String> {
    let unit = [(86_400, "day"), (3_600, "hour"), (60, "minute")].into_iter().find(|(length, _)| seconds >= *length);
    unit.map(|(length, name)| count((seconds + length / 2) / length, name))
}
