//! The set-up after an `undo`. Its hooks may rewrite what was just restored, so the record outlives them.

use std::fs;
use std::path::{Path, PathBuf};

use ccam_protocol::{Error, UndoId};
use ccam_state::UndoState;

use super::{Job, setup};
use crate::destroy::record::{FILES, Saved};
use crate::failure::Result;
use crate::inspect::preflight::named;
use crate::seed::env_files::is_editable;

pub fn set_up(job: &Job, top: &Path, saved: &Saved) -> Result<()> {
    let content = |path: &PathBuf| Some(top.join(path)).filter(|it| is_editable(it)).and_then(|it| fs::read(it).ok());
    // The env files that were given the lane's present values, which is no loss.
    let mut updated = None;
    let outcome = setup::unasked_after(job, &mut || {
        let altered = saved.altered(top)?.into_iter();
        updated = Some(Vec::from_iter(altered.filter_map(|path| Some((content(&path)?, path)))));
        Ok(())
    });
    let lost = updated.map_or(Ok(Vec::new()), |updated| {
        let is_ours = |path: &PathBuf| updated.iter().any(|it| it.1 == *path && content(path).as_ref() == Some(&it.0));
        saved.altered(top).map(|altered| altered.into_iter().filter(|path| !is_ours(path)).collect())
    });
    let is_spent = lost.as_ref().is_ok_and(Vec::is_empty);
    release(job, saved.id, if is_spent { UndoState::Dropping } else { UndoState::Saved })?;
    if is_spent {
        return outcome;
    }
    let fact = format!(
        "a set-up hook changed or deleted {} after the restore; undo record {} stays, with the originals in {}",
        named(lost?.iter()),
        saved.id,
        saved.folder.join(FILES).display()
    );
    job.warn([fact.clone()]);
    outcome.map_err(|error| Error { message: format!("{error}; {fact}"), ..error })
}

/// Lets go of a record that a verb held while a hook ran.
pub fn release(job: &Job, record: UndoId, to: UndoState) -> Result<()> {
    job.write(|tables| tables.move_undo_record(record, UndoState::Restoring, to)).map(drop)
}
