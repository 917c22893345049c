//! What keeps work safe when a verb was cut off halfway.

use std::collections::HashSet;

use ccam_protocol::{Error, Status, UndoId, Verb, advice};
use ccam_state::{Rewind, UndoState};

use super::record::Saved;
use super::save::{self, Pending};
use crate::failure::Result;
use crate::git::index;
use crate::git::refs::{self, head_ref};
use crate::job::Job;
use crate::worktree::Destroyable;
use crate::worktree::inventory::{Class, File};
use crate::worktree::survey::{Purpose, Survey};

/// A new worktree that is still to be filled has no index, and whatever was written there would be overwritten.
pub fn save_early_work(job: &Job) -> Result<()> {
    let is_unfilled =
        |lane: &Destroyable| lane.checkout().admin_dir.as_ref().is_some_and(|dir| !dir.join("index").exists());
    let Some(lane) = job.guard().ok().filter(is_unfilled) else { return Ok(()) };
    let survey = Survey::take(lane.record(), lane.checkout(), Purpose::Remove)?;
    if survey.inventory.files.is_empty() { Ok(()) } else { save_for_recovery(job, &lane, &survey) }
}

fn save_for_recovery(job: &Job, lane: &Destroyable, survey: &Survey) -> Result<()> {
    let Pending { id } = save::save(&job.host, lane, survey, "recovery")?;
    job.write(|tables| Pending::publish(id, tables))?;
    tracing::warn!(lane = %job.lane, record = %id, "saved work that was done after the crash");
    Ok(())
}

/// The lane may have been worked in between the crash and now. Whatever no record holds is saved before it goes.
pub fn save_newer_work(
    job: &Job,
    lane: &Destroyable,
    survey: &Survey,
    plan: &Rewind,
    restoring: Option<&Saved>,
) -> Result<()> {
    let earlier = plan.saved_in.and_then(|id| Saved::open(&job.host.root, id).ok());
    let differing = index::differing(&lane.checkout().git(), &plan.commit)?;
    let inventory = &survey.inventory;
    let mut files = inventory.files.iter().filter(|file| match file.class {
        Class::Dirty => {
            differing.contains(&file.path)
                || inventory.flagged.contains(&file.path)
                || inventory.is_in_submodule(&file.path)
        }
        Class::Untracked | Class::Ignored | Class::Spared => true,
        Class::Unlisted => file.path.ancestors().skip(1).any(|folder| folder.ends_with(".git")),
    });
    let is_saved =
        |file: &File| earlier.iter().chain(restoring).any(|it| it.holds(lane.path(), &file.path, &file.metadata));
    let restored = restoring.into_iter().flat_map(|saved| &saved.manifest.objects);
    let known: HashSet<_> = plan.saved_objects.iter().chain(restored).chain([&plan.commit]).collect();
    if !files.all(is_saved) || !survey.objects().iter().all(|object| known.contains(object)) {
        save_for_recovery(job, lane, survey)?;
    }
    Ok(())
}

/// A reset or an undo that cannot go on is closed, so that the lane answers again, and its record stays usable.
pub fn stopped_halfway(job: &Job, error: Error, record: UndoId) -> Error {
    let way_out = advice!["no work is lost: fix the cause, and ", Verb::Undo.with(record), " brings it back"];
    let renamed = plan_whose_branch_is_in_place(job).ok().flatten();
    let closed = job.write(|tables| {
        renamed.as_ref().map(|plan| tables.set_names(job.lane, plan)).transpose()?;
        tables.move_undo_record(record, UndoState::Restoring, UndoState::Saved)?;
        if tables.lane(job.lane)?.is_some_and(|it| it.lane.status == Status::Provisioning) {
            tables.set_status(job.lane, Status::Failed)?;
        }
        tables.close_journal(job.lane)
    });
    if let Err(failure) = closed {
        tracing::error!("{failure}");
    }
    keep_as_problem(job, error.hint(way_out))
}

/// Once the lane's old branch has given way to the new one, the lane must go by the new names.
fn plan_whose_branch_is_in_place(job: &Job) -> Result<Option<Rewind>> {
    let plans = job.host.store.read(|tables| tables.unfinished_rewinds())?;
    let Some((_, plan)) = plans.into_iter().find(|(lane, _)| *lane == job.lane) else { return Ok(None) };
    let record = job.record()?;
    let git = job.git()?.on(&record.git_dir.unwrap_or_default());
    let exists = |branch: &str| refs::commit_of(&git, &head_ref(branch)).map(|tip| tip.is_some());
    let has_old_branch = record.lane.own_branch.as_deref().map_or(Ok(false), exists)?;
    Ok((!has_old_branch && exists(&plan.branch)?).then_some(plan))
}

/// Nobody may be waiting for the error, so `list`, `show` and `doctor` repeat it until the lane is reset or restored.
pub fn keep_as_problem(job: &Job, error: Error) -> Error {
    let way_out = error.hint.clone().unwrap_or_else(|| advice![Verb::DaemonRestart, " tries again"]);
    let problem = format!("a change stopped halfway: {error}; {way_out}");
    if let Err(failure) = job.host.update_setup(job.lane, |setup| setup.problem = Some(problem.clone())) {
        tracing::error!("{failure}");
    }
    error
}
