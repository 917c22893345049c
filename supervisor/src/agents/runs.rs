//! The commands that `run` started in a lane: one record of a process for each, in the slot's folder.

use std::path::PathBuf;

use ccam_state::StoredLane;

use crate::host::{Host, SlotDir};
use crate::process::Identity;
use crate::requester::Requester;

pub fn recorded(dir: &SlotDir) -> Vec<(PathBuf, Identity)> {
    let paths = dir.runs().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter_map(|path| serde_json::from_slice(&std::fs::read(&path).ok()?).ok().map(|run| (path, run))).collect()
}

pub fn alive_apart_from(host: &Host, lane: &StoredLane, requester: &Requester) -> Vec<Identity> {
    let recorded = host.slot_dir(lane).map(|dir| recorded(&dir)).unwrap_or_default();
    let mut alive: Vec<_> = recorded.into_iter().map(|(_, run)| run).filter(Identity::is_alive).collect();
    if !alive.is_empty() {
        let family = requester.family();
        alive.retain(|run| !family.contains(run));
    }
    alive
}
