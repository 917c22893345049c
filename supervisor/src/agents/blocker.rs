//! The `agent-active` blocker: who else is at work in a lane.

use std::ffi::OsStr;

use ccam_protocol::LaneId;

use super::status::live;
use super::{Presence, ingest};
use crate::failure::Result;
use crate::host::Host;
use crate::requester::Requester;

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
