//! A lane's row in the store: making it, changing it and dropping it.

use std::path::PathBuf;

use ccam_protocol::{Code, Error, Event, Kind, LaneId, Slug, Status};
use ccam_state::{Record, StoreError, StoredLane, Tables};

use crate::agents::status;
use crate::failure::Result;
use crate::host::{Ours, now};
use crate::job::Job;
use crate::watcher::Tree;

/// A lane that was never made, or whose folder and repository are both gone, has nothing to count or save.
pub fn is_only_a_row(Record { lane, git_dir, owns_branch, .. }: &Record) -> bool {
    let was_unwound = lane.status == Status::Failed && !owns_branch;
    lane.cwd.symlink_metadata().is_err() && (was_unwound || !git_dir.as_ref().is_some_and(|dir| dir.is_dir()))
}

/// Deletes the lane's row, which frees its slot and ports, in one transaction with `also`.
pub fn drop_lane(job: &Job, lane: &StoredLane, also: impl FnOnce(&Tables) -> Result<bool, StoreError>) -> Result<()> {
    if let Some(slot) = job.record()?.lane.slot {
        job.warn(
            Ours::slot(&job.host.root, slot).and_then(|folder| folder.delete()).err().map(|failure| failure.message),
        );
    }
    job.write(|tables| also(tables).and_then(|_| tables.delete_lane(lane.id)))?;
    job.host.events.publish(Event::LaneRemoved { lane: lane.id });
    job.host.counts.forget(lane.id);
    job.host.watcher.forget(&Tree::Lane(lane.id));
    Ok(())
}

pub fn new_lane(title: &str, slug: &Slug, kind: Kind, cwd: PathBuf) -> StoredLane {
    StoredLane::new(title, slug, kind, cwd, now())
}

const MAX_TITLE: usize = 1000;

pub fn title(text: &str) -> Result<&str> {
    match text.trim() {
        "" => Err(Error::new(Code::Usage, "the title is empty").hint(r#"give it a few words, such as "Fix login""#)),
        text => limited("title", text, MAX_TITLE),
    }
}

pub fn limited<'a>(field: &str, text: &'a str, most: usize) -> Result<&'a str> {
    if text.chars().count() > most {
        return Err(
            Error::new(Code::Usage, format!("the limit for the {field} is {most} characters")).hint("shorten it")
        );
    }
    Ok(text)
}

pub fn start_afresh(tables: &Tables, id: LaneId) -> Result<(), StoreError> {
    clear_stages(tables, id)?;
    tables.set_notes(id, None)?;
    status::rest(tables, id)
}

pub fn clear_stages(tables: &Tables, id: LaneId) -> Result<(), StoreError> {
    tables.set_stage(id, None)?;
    tables.set_stages(id, &[])
}
