//! Numbers in words.

use std::time::UNIX_EPOCH;

use bytesize::ByteSize;
use ccam_protocol::Timestamp;
pub use ccam_protocol::words::relative;

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).to_string()
}

pub fn now() -> Timestamp {
    UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed())
}
