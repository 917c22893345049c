//! Finishes or rolls back what a dead daemon left half done in a lane. It runs before anything is answered for it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ccam_protocol::{Code, Error, Reply, UndoId};
use ccam_state::{Entry, Intent};

use super::{discard, merge, remove, reset, sync, undo};
use crate::failure::{Context, Result};
use crate::git::WORKS_FOR;
use crate::job::{Job, Step};
use crate::lane::{last_error, log_tail, provision, setup, take};
use crate::merge::landing;
use crate::process;
use crate::requester::Requester;
use crate::undo::recovery::{keep_as_problem, save_early_work, stopped_halfway};

/// How long a git command that the last daemon left running gets to finish.
const ORPHAN_PATIENCE: Duration = Duration::from_secs(60);
/// After this long, the verbs that wait for every lane go on without this one.
const USUAL_WAIT: Duration = Duration::from_millis(500);

pub fn run(job: &Job) -> Result<Reply> {
    let setup = job.record()?.setup;
    finish_interrupted_work(job).or_else(|failure| if setup.is_throwaway() { Ok(()) } else { Err(failure) })?;
    if let Some(pending) = job.host.store.read(|tables| tables.pending_merge(job.lane))? {
        await_orphaned_git(job, &landing::owner(&job.host, &pending.tip))?;
        merge::resume(&with_env(job, &pending.env), &pending).map_err(|error| keep_as_problem(job, error))?;
    }
    // Nobody is left to judge a trial or a merge.
    if setup.is_throwaway() && job.record().is_ok() {
        discard::run(job)?;
    } else if setup.is_throwaway() {
        discard::drop_records(job, &setup)?;
    }
    Ok(Reply::Accepted { lane: job.lane })
}

/// The same job, with what the journal holds of its caller's environment.
fn with_env(job: &Job, journalled: &BTreeMap<String, String>) -> Job {
    let mut env = (*job.host.env).clone();
    env.extend(journalled.iter().map(|(name, value)| (name.into(), value.into())));
    job.for_requester(Requester::new(env, None, None))
}

fn finish_interrupted_work(job: &Job) -> Result<()> {
    if let Some(dir) = job.host.slot_dir(&job.record()?.lane) {
        // Nobody is left to time them out or to read their result.
        for hook in job.host.stack_in(&dir, job.lane).end_unfinished_hooks().to("end the lane's hooks")? {
            let error = Error::new(
                Code::Interrupted,
                format!("the {hook} hook was ended, since the daemon stopped while it ran"),
            );
            last_error::keep(&dir, hook.parse().ok(), error.details(log_tail::evidence(&dir, &hook)));
        }
    }
    if let Some(Entry { intent, env }) = job.host.store.read(|tables| tables.unfinished(job.lane))? {
        tracing::info!(lane = %job.lane, ?intent, "recovering");
        await_orphaned_git(job, &job.host.owner(job.lane))?;
        let job = with_env(job, &env);
        // A lane that could not be made says so itself.
        let is_add = matches!(intent, Intent::Add { .. });
        resume(&job, intent).map_err(|error| if is_add { error } else { keep_as_problem(&job, error) })?;
        // The lane may be gone, or its set-up may need a password. `up` makes up for it.
        if let Err(failure) = setup::without_hooks(&job) {
            tracing::info!(lane = %job.lane, "not set up: {failure}");
        }
    }
    Ok(())
}

fn resume(job: &Job, intent: Intent) -> Result<()> {
    match intent {
        Intent::Add { from, commit, remote } => {
            save_early_work(job).and_then(|()| provision::resume(job, &from, commit.as_deref(), remote.as_deref()))
        }
        Intent::Take { record, taking } => take::resume(job, &taking, record),
        Intent::Sync { record, syncing } => sync::resume(job, record, &syncing),
        Intent::Revive { record } => undo::revive(job, record),
        Intent::Remove { record, trash } => remove::resume(job, record, trash),
        Intent::Reset { rewind } => reset::resume(job, &rewind)
            .map_err(|error| stopped_halfway(job, error, rewind.saved_in.unwrap_or(UndoId(0)))),
        Intent::Undo { record, rewind } => {
            undo::resume(job, record, &rewind).map_err(|error| stopped_halfway(job, error, record))
        }
    }
}

fn await_orphaned_git(job: &Job, owner: &str) -> Result<()> {
    let orphans = process::processes_with("git", WORKS_FOR, owner).to("list processes")?;
    let started = Instant::now();
    if !orphans.iter().all(|git| git.exits_by(started + USUAL_WAIT).unwrap_or(false)) {
        (job.report)(Step::WaitingForGit);
    }
    let deadline = started + ORPHAN_PATIENCE;
    let hung: Vec<_> = orphans.into_iter().filter(|git| !git.exits_by(deadline).unwrap_or(false)).collect();
    process::end_trees(&hung, &[], Duration::from_secs(2)).to("end git")
}
