//! `set` and `clear`: the only fields that a client can write. They wait for no operation.

use ccam_protocol::{Code, Error, Lane, LaneId, Stage, Status, request};
use ccam_state::{StoreError, Tables};

use crate::agents::status;
use crate::failure::Result;
use crate::host::{Host, now};

const MAX_TITLE: usize = 1000;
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

pub(super) fn start_afresh(tables: &Tables, id: LaneId) -> Result<(), StoreError> {
    clear_stages(tables, id)?;
    tables.set_notes(id, None)?;
    status::rest(tables, id)
}

fn clear_stages(tables: &Tables, id: LaneId) -> Result<(), StoreError> {
    tables.set_stage(id, None)?;
    tables.set_stages(id, &[])
}

pub(super) fn title(text: &str) -> Result<&str> {
    match text.trim() {
        "" => Err(Error::new(Code::Usage, "the title is empty").hint(r#"give it a few words, such as "Fix login""#)),
        text => limited("title", text, MAX_TITLE),
    }
}

fn limited<'a>(field: &str, text: &'a str, most: usize) -> Result<&'a str> {
    if text.chars().count() > most {
        return Err(
            Error::new(Code::Usage, format!("the limit for the {field} is {most} characters")).hint("shorten it")
        );
    }
    Ok(text)
}
