//! A copy of a lane's work, made before a hook that runs unasked. It stays, as an undo record, only if the hook did harm.

use std::path::PathBuf;

use ccam_protocol::{Blocker, Error, Force, UndoId};
use ccam_state::UndoState;

use super::record::{FILES, Saved};
use super::save::{self, Pending};
use crate::databases::LaneData;
use crate::failure::Result;
use crate::files::named;
use crate::job::Job;
use crate::worktree::Destroyable;
use crate::worktree::survey::{Purpose, Survey};

/// Its name is the record's action.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Before {
    Stop,
    Setup,
}

/// Its record is held as `undo` holds one: `gc` leaves it alone, and a daemon that dies lists it.
#[must_use]
pub struct Backup {
    saved: Saved,
    before: Before,
}

impl Backup {
    /// `None` if the lane has no work to lose.
    pub fn take(job: &Job, lane: &Destroyable, survey: &Survey, before: Before) -> Result<Option<Self>> {
        if survey.is_pristine() {
            return Ok(None);
        }
        job.progress("copying the lane's work");
        let Pending { id } = save::save_before_hook(&job.host, lane, survey, &before.to_string())?;
        let saved = Saved::open(&job.host.root, id)?;
        hold(job, id).map(|()| Some(Self { saved, before }))
    }

    /// In words, what only the copy now has.
    fn harm(&self, job: &Job) -> Result<Option<String>> {
        let (saved, lane) = (&self.saved, job.guard()?);
        let mut lost = saved.altered(lane.path())?;
        // Services write to their logs until they have stopped.
        lost.retain(|path| self.before != Before::Stop || !saved.is_start_of(lane.path(), path));
        if !lost.is_empty() {
            return Ok(Some(files_lost(self.before, saved, &lost)));
        }
        let objects = Survey::take(lane.record(), lane.checkout(), Purpose::Reset { on_new_branch: false })?.objects();
        let has_all = saved.manifest.objects.iter().all(|object| objects.contains(object));
        Ok((!has_all).then(|| format!("{} changed commits or staged work; {}", self.before.culprit(), way_back(saved))))
    }
}

impl Before {
    fn culprit(self) -> &'static str {
        match self {
            Self::Stop => "stopping the stack",
            Self::Setup => "a set-up hook",
        }
    }
}

/// Once the hook has run, however that ended.
pub fn conclude<T>(job: &Job, backup: Option<Backup>, outcome: Result<T>) -> Result<T> {
    let Some(backup) = backup else { return outcome };
    keep_if_harmed(job, &backup.saved, backup.harm(job), outcome)
}

/// Lets go of a record that was held while a hook ran. In doubt, it stays.
pub fn keep_if_harmed<T>(job: &Job, saved: &Saved, harm: Result<Option<String>>, outcome: Result<T>) -> Result<T> {
    let Some(fact) = harm.unwrap_or_else(|failure| Some(format!("{failure}; {}", way_back(saved)))) else {
        return release(job, saved.id, UndoState::Dropping).and(outcome);
    };
    release(job, saved.id, UndoState::Saved)?;
    job.warn([fact.clone()]);
    outcome.map_err(|error| Error { message: format!("{error}; {fact}"), ..error })
}

pub fn files_lost(before: Before, saved: &Saved, lost: &[PathBuf]) -> String {
    let (culprit, originals) = (before.culprit(), saved.folder.join(FILES));
    let (names, way_back) = (named(lost.iter()), way_back(saved));
    format!("{culprit} changed or deleted {names}; the originals are in {}, and {way_back}", originals.display())
}

fn way_back(saved: &Saved) -> String {
    format!("`ccamctl undo {}` brings the lane back as it was before", saved.id)
}

/// Has `save` copy the lane's data into a record that is still pending, and abandons the record if that fails.
pub fn save_data(job: &Job, record: UndoId, save: impl FnOnce(&mut LaneData) -> Result<()>) -> Result<()> {
    save(&mut job.data()).or_else(|error| {
        job.write(|tables| Pending::abandon(record, tables))?;
        Err(Error { message: format!("nothing was discarded, since saving for undo failed: {error}"), ..error })
    })
}

/// The same for all of its data. `force` may say to leave the keys on a Redis server that cannot be reached.
pub fn save_all_data(job: &Job, record: UndoId, force: &Force) -> Result<()> {
    save_data(job, record, |data| data.save(record, force.lifts(Blocker::RedisUnreachable)))
}

pub fn hold(job: &Job, record: UndoId) -> Result<()> {
    job.write(|tables| tables.move_undo_record(record, UndoState::Saving, UndoState::Restoring)).map(drop)
}

pub fn release(job: &Job, record: UndoId, to: UndoState) -> Result<()> {
    job.write(|tables| tables.move_undo_record(record, UndoState::Restoring, to)).map(drop)
}
