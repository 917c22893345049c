//! The ways into `history.db`. Each first adds the reports that wait for it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ccam_protocol::{Error, LaneId};
use ccam_state::{History, Ledger, StoreError};

use super::{Bound, transcripts};
use crate::failure::{Context, Result};
use crate::host::Host;

/// How often a reader that waits for the writer looks whether a purge or a vacuum has got in ahead of it.
const UPKEEP_CHECK: Duration = Duration::from_millis(10);

fn path(host: &Host) -> PathBuf {
    host.root.state_dir().join("history.db")
}

/// Stores the reports that wait.
pub(super) fn store(host: &Host) -> Result<()> {
    up_to_date(host, &mut host.agents.history.lock()).map(drop)
}

/// It waits for no purge or vacuum, and so lacks the events that have come since one began.
pub fn read<T>(host: &Host, lane: LaneId, query: impl FnOnce(&Ledger) -> Result<T, StoreError>) -> Result<T> {
    let agents = &host.agents;
    while !(agents.in_upkeep.load(Relaxed) && agents.history_is_sound.get().is_some()) {
        if let Some(mut slot) = agents.history.try_lock_for(UPKEEP_CHECK) {
            count_tokens(up_to_date(host, &mut slot)?, lane)?;
            break;
        }
    }
    Ok(History::open_again(&path(host))?.transact(query)?)
}

/// For what holds the history for long.
pub fn upkeep<T>(host: &Host, work: impl FnOnce(&mut History) -> Result<T>) -> Result<T> {
    let mut slot = host.agents.history.lock();
    let history = up_to_date(host, &mut slot)?;
    host.agents.in_upkeep.store(true, Relaxed);
    let outcome = work(history);
    host.agents.in_upkeep.store(false, Relaxed);
    outcome
}

/// A transcript may be written after its session's last event, so it is looked at again whenever its lane is.
pub fn count_tokens(history: &mut History, lane: LaneId) -> Result<()> {
    Ok(history.transact(|ledger| {
        ledger.session_names(lane)?.into_iter().try_for_each(|(id, agent, _)| transcripts::follow(ledger, id, agent))
    })?)
}

/// Deletes the history of each lane that is gone and that no undo record can bring back.
pub fn expire(host: &Host) -> Result<()> {
    if !path(host).exists() && !host.agents.to_archive.path().exists() {
        return Ok(());
    }
    // Before the lanes that stay are read, so that one that is added in between is in neither list.
    let mut lanes = up_to_date(host, &mut host.agents.history.lock())?.transact(|ledger| ledger.lanes())?;
    let staying = host.store.read(|tables| tables.present_or_restorable_lanes())?;
    lanes.retain(|lane| !staying.contains(lane));
    if lanes.is_empty() {
        return Ok(());
    }
    upkeep(host, |history| {
        history.transact(|ledger| lanes.iter().try_for_each(|&lane| ledger.delete_lane(lane)))?;
        Ok(history.optimize()?)
    })
}

fn up_to_date<'a>(host: &Host, slot: &'a mut Option<History>) -> Result<&'a mut History> {
    let history = match slot {
        Some(history) => history,
        None => slot.insert(History::open(&path(host)).map_err(unusable)?),
    };
    host.agents.history_is_sound.get_or_init(|| ());
    let spool = &host.agents.to_archive;
    spool.drain(|bound| history.transact(|ledger| record(ledger, bound))).at("read", spool.path())??;
    Ok(history)
}

fn record(ledger: &Ledger, bound: Vec<Bound>) -> Result<(), StoreError> {
    let (mut sessions, mut named) = (HashMap::new(), HashSet::new());
    for (lane, report) in bound {
        let session = ledger.record(lane, &report)?;
        sessions.insert(session, report.agent);
        named.extend(report.transcripts.into_iter().map(|path| (session, path)));
    }
    named.iter().try_for_each(|(session, path)| ledger.add_transcript(*session, path))?;
    // Oldest first, since a message that a fork repeats belongs to the session that first had it.
    let mut sessions = Vec::from_iter(sessions);
    sessions.sort_by_key(|(session, _)| session.0);
    sessions.into_iter().try_for_each(|(session, agent)| transcripts::follow(ledger, session, agent))
}

fn unusable(failure: StoreError) -> Error {
    match failure {
        StoreError::Damaged { .. } => Error::from(failure)
            .hint("restore it from a backup, or move it aside to start a new history; lanes do not depend on it"),
        _ => failure.into(),
    }
}
