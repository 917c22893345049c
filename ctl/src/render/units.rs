//! Numbers in words.

use std::time::UNIX_EPOCH;

use bytesize::ByteSize;
use ccam_protocol::Timestamp;
use ccam_protocol::words::count;

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).to_string()
}

pub fn now() -> Timestamp {
    UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed())
}

pub fn relative(moment: Timestamp, now: Timestamp) -> String {
    let seconds = moment.abs_diff(now);
    let unit = [(86_400, "day"), (3_600, "hour"), (60, "minute")].into_iter().find(|(length, _)| seconds >= *length);
    match unit.map(|(length, name)| count((seconds + length / 2) / length, name)) {
        None if moment > now + 1 => "in a moment".into(),
        None => "just now".into(),
        Some(span) if moment > now => format!("in {span}"),
        Some(span) => format!("{span} ago"),
    }
}
