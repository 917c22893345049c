//! Reading logs. Only a plain file that lies directly in `LOG_DIR` is ever opened.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use ccam_protocol::{Code, Details, Error, Hook, Lane};
use nix::fcntl::OFlag;

use crate::failure::Result;
use crate::host::{SlotDir, label};
use crate::process::LOG_CAP;

const DEFAULT_TAIL: u32 = 100;
/// A reply is built in memory, at up to a kilobyte a line.
const MAX_TAIL: u32 = 20_000;
const EVIDENCE_LINES: usize = 20;

/// The name of every service and hook that has a log, sorted.
pub fn names(dir: &SlotDir) -> Vec<String> {
    let entries = dir.logs().read_dir().into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut names: Vec<_> =
        files.filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".log")?.to_owned())).collect();
    names.sort();
    names
}

pub fn tail_length(asked: Option<u32>) -> Result<usize> {
    match asked.unwrap_or(DEFAULT_TAIL) {
        lines @ ..=MAX_TAIL => Ok(lines as usize),
        lines => Err(Error::new(Code::Usage, format!("a tail of {lines} lines is over the limit of {MAX_TAIL}"))
            .hint("ask for fewer, or read the files in the LOG_DIR that `ccamctl env` shows")),
    }
}

pub fn is_service(name: &str) -> bool {
    name.parse::<Hook>().is_err()
}

/// The one that was asked for; else every service; else, with no service, every hook.
pub fn select(lane: &Lane, dir: Option<&SlotDir>, wanted: Option<&str>) -> Result<Vec<String>> {
    let all = dir.map(names).unwrap_or_default();
    let services: Vec<_> = all.iter().filter(|name| is_service(name)).cloned().collect();
    match wanted {
        _ if all.is_empty() => Err(Error::new(Code::NoLog, format!("{} has no logs yet", label(lane)))
            .hint(format!("start its stack with `ccamctl up {}`", lane.id))),
        Some(name) if all.iter().any(|found| found == name) => Ok(vec![name.into()]),
        Some(name) => Err(Error::new(Code::NoLog, format!("{} has no log called '{name}'", label(lane)))
            .hint(format!("its logs are: {}", all.join(", ")))),
        None => Ok(if services.is_empty() { all } else { services }),
    }
}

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
    let lines = open(&log).map(|file| tail(&log, &file, length(&file), EVIDENCE_LINES)).unwrap_or_default();
    Details::Log { log, lines }
}
