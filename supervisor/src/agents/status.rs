//! From the live sessions to a lane's `status`, and to the `agent-active` blocker.

use std::ffi::OsStr;

use ccam_protocol::{LaneId, Status};
use ccam_state::{StoreError, Tables};

use super::{Presence, ingest};
use crate::failure::Result;
use crate::host::{Host, now_ns};
use crate::requester::Requester;

pub(super) fn all_live(host: &Host) -> Result<Vec<Presence>> {
    let (mut presences, now_ns) = (host.store.read(|tables| tables.presences::<Presence>())?, now_ns());
    presences.retain(|presence| presence.is_live(now_ns));
    Ok(presences)
}

pub fn live(host: &Host, lane: LaneId) -> Result<Vec<Presence>> {
    Ok(all_live(host)?.into_iter().filter(|presence| presence.lane == lane).collect())
}

/// Writes and announces each status that has changed.
pub(super) fn settle(host: &Host) -> Result<()> {
    let now_ns = now_ns();
    let changed = host.store.write(|tables| {
        let (live, over): (Vec<Presence>, _) =
            tables.presences::<Presence>()?.into_iter().partition(|it| it.is_live(now_ns));
        for presence in over.iter().filter(|presence| presence.can_be_forgotten(now_ns)) {
            tables.delete_presence(presence.lane, &presence.key())?;
        }
        let mut changed = Vec::new();
        for (lane, stored) in tables.statuses()? {
            let is_shown = |status: &Status| live.iter().any(|it| it.lane == lane && it.status == *status);
            let status = [Status::Waiting, Status::Running].into_iter().find(is_shown).unwrap_or(Status::Idle);
            if status != stored && !matches!(stored, Status::Provisioning | Status::Failed) {
                tables.set_status(lane, status)?;
                changed.push(lane);
            }
        }
        Ok(changed)
    })?;
    // A lane may have been removed since.
    changed.into_iter().for_each(|lane| drop(host.publish_lane(lane)));
    Ok(())
}

/// Makes the lane `idle` until one of its sessions next says otherwise.
pub fn rest(tables: &Tables, lane: LaneId) -> Result<(), StoreError> {
    for mut presence in tables.presences::<Presence>()?.into_iter().filter(|presence| presence.lane == lane) {
        presence.turn(Status::Idle, now_ns());
        tables.put_presence(lane, &presence.key(), &presence)?;
    }
    tables.set_status(lane, Status::Idle).map(drop)
}

/// The live sessions other than the caller's own, in words.
pub fn others_at_work(host: &Host, requester: &Requester, lane: LaneId) -> Result<Option<String>> {
    if !ingest::is_caught_up(host) {
        ingest::catch_up(host);
    }
    let live = live(host, lane)?;
    if live.is_empty() {
        return Ok(None);
    }
    let is_named =
        |it: &Presence| requester.env.get(OsStr::new(it.agent.session_variable())) == Some(&(&it.session).into());
    // One process may serve several sessions, and then only the one that the caller names is its own.
    let has_named_sibling =
        |it: &Presence| live.iter().any(|other| other.identity() == it.identity() && is_named(other));
    let family = requester.family();
    let is_own =
        |it: &Presence| is_named(it) || it.identity().is_some_and(|it| family.contains(it)) && !has_named_sibling(it);
    let describe = |it: &Presence| {
        let pid = it.identity().map(|process| format!(", pid {}", process.pid)).unwrap_or_default();
        format!("a {} session is live in it ({}{pid})", it.agent, it.status)
    };
    let others: Vec<_> = live.iter().filter(|it| !is_own(it)).map(describe).collect();
    Ok((!others.is_empty()).then(|| others.join("; ")))
}
