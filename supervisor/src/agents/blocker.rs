//! The `agent-active` blocker: who else is at work in a lane.

use std::ffi::OsStr;

use ccam_protocol::{LaneId, Status};

use super::status::live;
use super::{Presence, ingest};
use crate::failure::Result;
use crate::host::Host;
use crate::requester::Requester;

/// A lane's live sessions.
pub struct Sessions {
    others: Vec<Presence>,
    /// The request comes from one of them.
    pub has_caller: bool,
}

impl Sessions {
    /// Those other than the caller's that are in the middle of a turn, in words.
    pub fn busy(&self) -> Option<String> {
        describe(self.others.iter().filter(|it| it.status != Status::Idle))
    }
}

/// The live sessions other than the caller's own, in words.
pub fn others_at_work(host: &Host, requester: &Requester, lane: LaneId) -> Result<Option<String>> {
    Ok(describe(sessions(host, requester, lane)?.others.iter()))
}

pub fn sessions(host: &Host, requester: &Requester, lane: LaneId) -> Result<Sessions> {
    if !ingest::is_caught_up(host) {
        ingest::catch_up(host);
    }
    let live = live(host, lane)?;
    if live.is_empty() {
        return Ok(Sessions { others: live, has_caller: false });
    }
    let is_named =
        |it: &Presence| requester.env.get(OsStr::new(it.agent.session_variable())) == Some(&(&it.session).into());
    // One process may serve several sessions, and then only the one that the caller names is its own.
    let has_named_sibling =
        |it: &Presence| live.iter().any(|other| other.identity() == it.identity() && is_named(other));
    let family = requester.family();
    let is_own =
        |it: &Presence| is_named(it) || it.identity().is_some_and(|it| family.contains(it)) && !has_named_sibling(it);
    let others: Vec<_> = live.iter().filter(|it| !is_own(it)).cloned().collect();
    Ok(Sessions { has_caller: others.len() < live.len(), others })
}

fn describe<'a>(sessions: impl Iterator<Item = &'a Presence>) -> Option<String> {
    let describe = |it: &Presence| {
        let pid = it.identity().map(|process| format!(", pid {}", process.pid)).unwrap_or_default();
        format!("a {} session is live in it ({}{pid})", it.agent, it.status)
    };
    let all: Vec<_> = sessions.map(describe).collect();
    (!all.is_empty()).then(|| all.join("; "))
}
