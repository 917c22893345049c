//! The mark in the environment of all that a hook or service starts: `<root hash>:<lane id>:<random>`.
//!
//! Descent from a keeper is the usual proof that a process is a lane's. The mark is the proof when descent is lost.

use super::sys;

pub(super) const VARIABLE: &str = ccam_protocol::settings::MARK;

pub(super) fn fresh(owner: &str) -> String {
    format!("{owner}:{:016x}", fastrand::u64(..))
}

/// A mark without its random part; or an owner without its lane, which leaves the root.
pub(super) fn stem(mark: &str) -> &str {
    mark.rsplit_once(':').map_or(mark, |(stem, _)| stem)
}

/// The mark that a process was started with.
pub(super) fn of(pid: i32) -> Option<String> {
    variable(pid, VARIABLE)
}

pub(super) fn variable(pid: i32, name: &str) -> Option<String> {
    let environment = sys::environment(pid)?;
    let value =
        environment.split(|&byte| byte == 0).find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    String::from_utf8(value.to_vec()).ok()
}

pub(super) fn is_on(pid: i32, marks: &[String]) -> bool {
    !marks.is_empty() && of(pid).is_some_and(|mark| marks.contains(&mark))
}

pub const KEEPER_NAME: &str = "ccam-keeper";
