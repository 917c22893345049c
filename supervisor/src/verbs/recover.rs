//! Finishes or rolls back what a dead daemon left half done in a lane. It runs before anything is answered for it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use ccam_protocol::{Code, Error, Reply, Status, UndoId};
use ccam_state::{Entry, Intent, Rewind, UndoState};

use super::{remove, reset, undo};
use crate::failure::{Context, Result};
use crate::git::{WORKS_FOR, index};
use crate::job::Job;
use crate::lane::{last_error, provision, setup};
use crate::process;
use crate::requester::Requester;
use crate::stack::logs;
use crate::undo::record::Saved;
use crate::undo::save::{self, Pending};
use crate::worktree::Destroyable;
use crate::worktree::inventory::{Class, File};
use crate::worktree::survey::{Purpose, Survey};

/// How long a git command that the last daemon left running gets to finish.
const ORPHAN_PATIENCE: Duration = Duration::from_secs(60);

pub fn run(job: &Job) -> Result<Reply> {
    if let Some(dir) = job.host.slot_dir(&job.record()?.lane) {
        // Nobody is left to time them out or to read their result.
        for hook in job.host.stack_in(&dir, job.lane).end_unfinished_hooks().to("end the lane's hooks")? {
            let error = Error::new(
                Code::Interrupted,
                format!("the {hook} hook was ended, since the daemon stopped while it ran"),
            );
            last_error::keep(&dir, hook.parse().ok(), error.details(logs::evidence(&dir, &hook)));
        }
    }
    if let Some(Entry { intent, env }) = job.host.store.read(|tables| tables.unfinished(job.lane))? {
        tracing::info!(lane = %job.lane, ?intent, "recovering");
        await_orphaned_git(job)?;
        let mut merged = (*job.host.env).clone();
        merged.extend(env.into_iter().map(|(name, value)| (name.into(), value.into())));
        let job = job.for_requester(Requester::new(merged, None, None));
        resume(&job, intent)?;
        // The lane may be gone, or its set-up may need a password. `up` makes up for it.
        if let Err(failure) = setup::after_crash(&job) {
            tracing::info!(lane = %job.lane, "not set up: {failure}");
        }
    }
    Ok(Reply::Accepted { lane: job.lane })
}

fn resume(job: &Job, intent: Intent) -> Result<()> {
    match intent {
        Intent::Add { from, commit, remote } => {
            save_early_work(job).and_then(|()| provision::resume(job, &from, commit.as_deref(), remote.as_deref()))
        }
        Intent::Revive { record } => undo::revive(job, record),
        Intent::Remove { record, trash } => remove::resume(job, record, trash),
        Intent::Reset { rewind } => reset::resume(job, &rewind)
            .map_err(|error| stopped_halfway(job, error, rewind.saved_in.unwrap_or(UndoId(0)))),
        Intent::Undo { record, rewind } => {
            undo::resume(job, record, &rewind).map_err(|error| stopped_halfway(job, error, record))
        }
    }
}

fn await_orphaned_git(job: &Job) -> Result<()> {
    let orphans = process::processes_with("git", WORKS_FOR, &job.host.owner(job.lane)).to("list processes")?;
    let deadline = Instant::now() + ORPHAN_PATIENCE;
    let hung: Vec<_> = orphans.into_iter().filter(|git| !git.exits_by(deadline).unwrap_or(false)).collect();
    process::end_trees(&hung, &[], Duration::from_secs(2)).to("end git")
}

/// A new worktree that is still to be filled has no index, and whatever was written there would be overwritten.
fn save_early_work(job: &Job) -> Result<()> {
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
    let closed = job.write(|tables| {
        tables.move_undo_record(record, UndoState::Restoring, UndoState::Saved)?;
        if tables.lane(job.lane)?.is_some_and(|it| it.lane.status == Status::Provisioning) {
            tables.set_status(job.lane, Status::Failed)?;
        }
        tables.close_journal(job.lane)
    });
    if let Err(failure) = closed {
        tracing::error!("{failure}");
    }
    error.hint(format!("no work is lost: fix the cause, and `ccamctl undo {record}` brings it back"))
}
