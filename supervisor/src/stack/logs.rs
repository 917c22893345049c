//! Reading logs. Only a plain file that lies directly in `LOG_DIR` is ever opened.

use ccam_protocol::{Code, Error, Hook, Verb, advice};
use ccam_state::StoredLane;

use crate::failure::Result;
use crate::host::{SlotDir, label};

const DEFAULT_TAIL: u32 = 100;
/// A reply is built in memory, at up to a kilobyte a line.
const MAX_TAIL: u32 = 20_000;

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
            .hint(advice!["ask for fewer, or read the files in the LOG_DIR that ", Verb::Env, " shows"])),
    }
}

pub fn is_service(name: &str) -> bool {
    name.parse::<Hook>().is_err()
}

/// The one that was asked for; else every service; else, with no service, every hook.
pub fn select(lane: &StoredLane, dir: Option<&SlotDir>, wanted: Option<&str>) -> Result<Vec<String>> {
    let all = dir.map(names).unwrap_or_default();
    let services: Vec<_> = all.iter().filter(|name| is_service(name)).cloned().collect();
    match wanted {
        _ if all.is_empty() => Err(Error::new(Code::NoLog, format!("{} has no logs yet", label(lane)))
            .hint(advice!["start its stack with ", Verb::Up.of(lane.id)])),
        Some(name) if all.iter().any(|found| found == name) => Ok(vec![name.into()]),
        Some(name) => Err(Error::new(Code::NoLog, format!("{} has no log called '{name}'", label(lane)))
            .hint(format!("its logs are: {}", all.join(", ")))),
        None => Ok(if services.is_empty() { all } else { services }),
    }
}
