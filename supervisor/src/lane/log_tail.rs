//! Reads the end of a hook's or a service's log.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use ccam_protocol::Details;
use nix::fcntl::OFlag;

use crate::host::SlotDir;
use crate::process::LOG_CAP;

const EVIDENCE_LINES: usize = 20;

pub fn open(path: &Path) -> Option<File> {
    let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
    File::options()
        .read(true)
        .custom_flags(flags)
        .open(path)
        .ok()
        .filter(|it| it.metadata().is_ok_and(|it| it.is_file()))
}

pub fn length(file: &File) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}

pub fn rotated(path: &Path) -> Option<File> {
    open(&path.with_added_extension("1"))
}

/// The last `count` lines of the log at `path`, of which `file` is open and `end` bytes long.
pub fn tail(path: &Path, file: &File, end: u64, count: usize) -> Vec<String> {
    let mut bytes = last_lines(file, end, count);
    // A log also rotates at each start; only one that was cut for its size belongs to this run.
    if bytes.len() as u64 == end
        && let Some(older) = rotated(path).filter(|older| length(older) >= LOG_CAP / 2)
    {
        bytes = [last_lines(&older, length(&older), count), bytes].concat();
    }
    let text = String::from_utf8_lossy(&bytes);
    let mut lines: Vec<String> = text.lines().rev().take(count).map(Into::into).collect();
    lines.reverse();
    lines
}

/// Enough of the end to hold `count` whole lines.
fn last_lines(file: &File, end: u64, count: usize) -> Vec<u8> {
    let mut size = 16 << 10;
    loop {
        let mut bytes = vec![0; size.min(end) as usize];
        if file.read_exact_at(&mut bytes, end.saturating_sub(size)).is_err() {
            return Vec::new();
        }
        if size >= end.min(LOG_CAP) || bytes.iter().filter(|byte| **byte == b'\n').count() > count {
            return bytes;
        }
        size *= 4;
    }
}

/// The end of a log, to go with an error.
pub fn evidence(dir: &SlotDir, name: &str) -> Details {
    let log = dir.log(name);
    Details::Log { lines: end_of(&log, EVIDENCE_LINES), log }
}

pub fn end_of(log: &Path, count: usize) -> Vec<String> {
    open(log).map(|file| tail(log, &file, length(&file), count)).unwrap_or_default()
}
