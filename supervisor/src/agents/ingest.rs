//! Takes the hooks' reports from their spool, binds each to a lane, and passes it on to the archive.

use std::collections::HashMap;

use ccam_protocol::{LaneId, Report, ToolUse};
use ccam_state::StoredLane;

use super::presence::{Presence, Process};
use super::{Bound, status};
use crate::failure::{Context, Result};
use crate::host::{Host, holding};
use crate::process::Identity;

/// So many reports are applied in one transaction, which holds up every other use of `lanes.db`.
const BATCH: usize = 500;
/// What may wait for a history that is locked or damaged.
const MAX_UNARCHIVED_BYTES: u64 = 128 << 20;

/// One system call.
pub fn is_caught_up(host: &Host) -> bool {
    // In this order: a spool that has just been taken is still being applied.
    !host.agents.from_hooks.path().exists() && host.agents.ingested.try_lock().is_some_and(|ingested| *ingested)
}

/// Afterwards each lane's status reflects every hook that had returned, and every agent that had exited.
///
/// A failure is only logged: a full disk must not stop the verbs that free it. The reports are tried again next time.
pub fn catch_up(host: &Host) {
    let mut ingested = host.agents.ingested.lock();
    let spool = &host.agents.from_hooks;
    let drained = spool.drain(|reports| apply(host, reports)).at("read", spool.path()).flatten();
    let outcome = drained.and(status::refresh(host));
    *ingested = outcome.inspect_err(|failure| tracing::warn!("{failure}")).is_ok();
}

fn apply(host: &Host, mut reports: Vec<Report>) -> Result<()> {
    reports.sort_by_key(|report| report.at_ns);
    let lanes: Vec<StoredLane> = host.records()?.into_iter().map(|record| record.lane).collect();
    let mut bound = Vec::new();
    for batch in reports.chunks(BATCH) {
        let processes = processes(batch);
        host.store.write(|tables| {
            let before: Vec<Presence> = tables.presences()?;
            let mut presences = before.clone();
            for (report, process) in batch.iter().zip(&processes) {
                bound.extend(bind(
                    &mut presences,
                    holding(lanes.iter().map(|lane| (lane.id, lane.cwd.as_path())), &report.cwd),
                    report,
                    process,
                ));
            }
            let mut changed = presences.iter().enumerate().filter(|(place, it)| before.get(*place) != Some(it));
            changed.try_for_each(|(_, it)| tables.put_presence(it.lane, &it.key(), it).map(drop))
        })?;
    }
    if bound.is_empty() {
        return Ok(());
    }
    let spool = &host.agents.to_archive;
    match spool.append(&bound, MAX_UNARCHIVED_BYTES) {
        // Trying again would stop every status as well.
        Err(cause) if cause.kind() == std::io::ErrorKind::FileTooLarge => Ok(()),
        appended => appended.at("write", spool.path()),
    }
}

/// The agent behind each report.
fn processes(reports: &[Report]) -> Vec<Process> {
    let mut known = HashMap::new();
    let find = |report: &Report| {
        let Some(pid) = report.pid else { return Process::Unknown };
        let identity = known.entry((pid, report.at())).or_insert_with(|| Identity::as_of(pid, report.at()));
        identity.clone().map_or(Process::Gone, Process::Known)
    };
    reports.iter().map(find).collect()
}

/// A session that steps out of every lane still works for the last one, which learns nothing of what it does there.
fn bind(presences: &mut Vec<Presence>, inside: Option<LaneId>, report: &Report, process: &Process) -> Option<Bound> {
    let is_same = |it: &Presence| it.is(report.agent, &report.session);
    let last = || presences.iter().filter(|it| is_same(it)).max_by_key(|it| it.heard_ns).map(|it| it.lane);
    let lane = inside.or_else(last)?;
    let tool = report.tool.clone().map(|tool| ToolUse { target: inside.and(tool.target), ..tool });
    let report = &Report { tool, cwd: Default::default(), ..report.clone() };
    if !presences.iter().any(|it| is_same(it) && it.lane == lane) {
        presences.push(Presence::new(lane, report));
    }
    for presence in presences.iter_mut().filter(|it| is_same(it)) {
        if presence.lane == lane { presence.hear(report, process) } else { presence.overhear(report) }
    }
    Some((lane, Report { call: None, ..report.clone() }))
}
