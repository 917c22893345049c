//! `set` and `clear`: the only fields that a client can write. They wait for no operation.

use ccam_protocol::{Code, Error, Lane, LaneId, Stage, Status, request};
use ccam_state::{Footing, Record};

use crate::failure::Result;
use crate::git::Config;
use crate::git::base::Wanted;
use crate::git::refs::Refs;
use crate::host::{Host, label, now};
use crate::lane::row::{clear_stages, limited, start_afresh, title};
use crate::lane::stacking;
use crate::profile::trust;
use crate::requester::Requester;
use crate::review;
use crate::worktree::footing;

const MAX_STAGE: usize = 200;
const MAX_NOTES: usize = 64 << 10;

pub fn run(host: &Host, requester: &Requester, id: LaneId, request: &request::Set) -> Result<Lane> {
    let title = request.title.as_deref().map(title).transpose()?;
    let stage = request.stage.as_deref().map(|text| limited("stage", text.trim(), MAX_STAGE)).transpose()?;
    let notes = request.notes.as_deref().map(|text| limited("notes", text, MAX_NOTES)).transpose()?;
    let unless_empty = |text| Some(text).filter(|text: &&str| !text.is_empty());
    let base = request.base.as_deref().map(|name| new_base(host, requester, id, name)).transpose()?;
    host.store.write(|tables| {
        if let Some((name, footing)) = &base {
            tables.set_base(id, name, footing)?;
        }
        title.map(|title| tables.set_title(id, title)).transpose()?;
        if let Some(stage) = stage.and_then(unless_empty) {
            tables.enter_stage(id, &Stage { stage: stage.into(), entered_at: now() })?;
        }
        stage.map(|stage| tables.set_stage(id, unless_empty(stage))).transpose()?;
        notes.map(|notes| tables.set_notes(id, unless_empty(notes))).transpose()
    })?;
    host.publish_lane(id)
}

/// No commit moves. What the lane has of its former base is not its own work, so the next sync or merge leaves that
/// behind.
fn new_base(host: &Host, requester: &Requester, id: LaneId, name: &str) -> Result<(String, Footing)> {
    let record = host.record(id)?;
    let lane = review::one(host, requester, &record)?.ok_or_else(|| {
        Error::new(Code::NotReady, format!("{} has no worktree, so it has no base", label(&record.lane)))
    })?;
    let (git, main) = (&lane.checkout.repo, lane.checkout.worktrees.main());
    let (config, wanted) = (Config::read(git)?, Wanted::Exactly(name.into()));
    let named = wanted.resolve(git, &config, &Refs::read(git, &wanted.patterns())?, &main);
    let named =
        named.map_err(|error| error.hint("check the name with `git branch --all`; if it is new, run `git fetch`"));
    let parent = stacking::parent_named(host, trust::repository_of(&record.lane), name, named.is_ok())?;
    let (base, stacked) = match parent {
        Some(parent) => (
            parent.wanted().resolve(git, &config, &Refs::read(git, &parent.wanted().patterns())?, &main)?,
            parent.footing,
        ),
        None => (named?, Footing::default()),
    };

    let (all, moved) = (host.records()?, Record { footing: stacked.clone(), ..record.clone() });
    if stacking::ancestors(&all, &moved).any(|it| it.lane.id == id) {
        return Err(Error::new(Code::BadBase, format!("{name} is {}, or is stacked on it", label(&record.lane)))
            .hint("choose another base"));
    }
    let own_start = lane.outlook.filter(|it| !it.standing.own.is_empty()).map(|it| it.standing.fork.clone());
    let commit = own_start.or(record.footing.commit);
    Ok((base.name.clone(), Footing { commit, ..footing::at(&base, stacked) }))
}

pub fn clear(host: &Host, id: LaneId) -> Result<Lane> {
    host.store.write(|tables| {
        // Neither is a state of the work, and `idle` would claim a worktree that is not there.
        let has_no_worktree =
            tables.lane(id)?.is_some_and(|it| matches!(it.lane.status, Status::Provisioning | Status::Failed));
        if has_no_worktree { clear_stages(tables, id) } else { start_afresh(tables, id) }
    })?;
    host.publish_lane(id)
}
