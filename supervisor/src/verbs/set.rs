//! `set` and `clear`: the only fields that a client can write. They wait for no operation.

use ccam_protocol::{Lane, LaneId, Stage, Status, request};

use crate::failure::Result;
use crate::host::{Host, now};
use crate::lane::row::{clear_stages, limited, start_afresh, title};

const MAX_STAGE: usize = 200;
const MAX_NOTES: usize = 64 << 10;

pub fn run(host: &Host, id: LaneId, request: &request::Set) -> Result<Lane> {
    let title = request.title.as_deref().map(title).transpose()?;
    let stage = request.stage.as_deref().map(|text| limited("stage", text.trim(), MAX_STAGE)).transpose()?;
    let notes = request.notes.as_deref().map(|text| limited("notes", text, MAX_NOTES)).transpose()?;
    let unless_empty = |text| Some(text).filter(|text: &&str| !text.is_empty());
    host.store.write(|tables| {
        title.map(|title| tables.set_title(id, title)).transpose()?;
        if let Some(stage) = stage.and_then(unless_empty) {
            tables.enter_stage(id, &Stage { stage: stage.into(), entered_at: now() })?;
        }
        stage.map(|stage| tables.set_stage(id, unless_empty(stage))).transpose()?;
        notes.map(|notes| tables.set_notes(id, unless_empty(notes))).transpose()
    })?;
    host.publish_lane(id)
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
