//! `merge`, as one lane sees it: it offers its commits to the queue, waits, and once they are in it is removed or kept.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use ccam_protocol::words::short;
use ccam_protocol::{Code, Ending, Error, Outcome, Reply, UndoId, request};
use ccam_state::{Effect, Landing, PendingMerge};
use tokio::sync::oneshot;

use super::remove;
use crate::agents::blocker;
use crate::failure::{Result, internal};
use crate::fault;
use crate::git::Config;
use crate::host::label;
use crate::job::Job;
use crate::lane::stacking;
use crate::merge::base_branch::BaseBranch;
use crate::merge::entry::{self, Entry, Order};
use crate::merge::landing::Mover;
use crate::merge::plan::Examined;
use crate::merge::{commit, conductor};
use crate::undo::save::Pending;
use crate::undo::snapshot::Snapshot;
use crate::worktree::content;
use crate::worktree::survey::{Purpose, Survey};

/// How soon a lane that waits notices a `down`.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub struct Work {
    pub examined: Examined,
    pub request: request::Merge,
    pub offer: oneshot::Sender<Entry>,
}

pub fn run(job: &Job, Work { examined, request, offer }: Work) -> Result<Reply> {
    let made = commit::make(job, &examined, request.commit.as_deref())?;
    let (orders, inbox) = mpsc::channel();
    let lane = &examined.record.lane;
    let entry = Entry {
        lane: lane.clone(),
        parent: examined.parent,
        tip: made.tip,
        standing: examined.standing.clone(),
        git: job.git()?.at(&lane.cwd),
        config: examined.config.clone(),
        requester: job.requester.clone(),
        shown_base: request.expect.as_ref().map(|_| examined.position.start.clone()),
        interrupt: job.interrupt.clone(),
        orders,
    };
    offer.send(entry).map_err(|_| internal("the merge queue has gone"))?;

    let kept =
        examined.kept.clone().or(made.has_more_edits.then(|| "since its files changed as it was committed".into()));
    let pending = |landing, tip| PendingMerge {
        landing,
        tip,
        pushes: request.push,
        head: examined.standing.head.clone(),
        work_digest: made.work_digest.clone(),
        commit: made.of_edits.clone(),
        keeps_lane: kept.is_some(),
        env: job.requester.journalled_env(),
    };
    let (pending, _done) = follow(job, &inbox, &examined, pending)?;
    let undo = finish(job, &pending)?;

    let fate = match (job.record().is_ok(), kept) {
        (false, _) => "removed".into(),
        (true, None) => "kept".into(),
        (true, Some(reason)) => format!("kept, {reason}"),
    };
    let Landing { before, after, .. } = &pending.landing;
    let place = if before == after { String::new() } else { format!(", at {}", short(after)) };
    let pushed = if request.push { ", and pushed" } else { "" };
    let message = format!("{}{place}{pushed}; the lane was {fate}", examined.describe());
    Ok(job.reply_with(Outcome { undo: Some(undo), ..Outcome::new(lane.id, &lane.slug, Ending::Merged, message) }))
}

/// Follows the queue's orders until the lane is in. The next lane finishes once the sender that this returns is
/// dropped.
fn follow(
    job: &Job,
    inbox: &Receiver<Order>,
    examined: &Examined,
    pending: impl Fn(Landing, String) -> PendingMerge,
) -> Result<(PendingMerge, mpsc::Sender<()>)> {
    let mut ready: Option<PendingMerge> = None;
    loop {
        let order = match inbox.recv_timeout(LOOK_AGAIN) {
            Ok(order) => order,
            // A lane that is ready has given its word.
            Err(RecvTimeoutError::Timeout) if ready.is_some() || !job.interrupt.is_raised() => continue,
            Err(RecvTimeoutError::Timeout) => return Err(conductor::left_the_queue(job.lane)),
            Err(RecvTimeoutError::Disconnected) => return Err(internal("the merge queue has gone")),
        };
        match order {
            Order::GetReady { landing, tip, answer } => {
                let wanted = pending(landing, tip);
                let outcome = get_ready(job, examined, &wanted);
                ready = outcome.is_ok().then_some(wanted);
                let _ = answer.send(outcome);
            }
            Order::StandBy | Order::Leave(_) => {
                ready = None;
                job.write(|tables| tables.end_merge(job.lane))?;
                if let Order::Leave(refusal) = order {
                    return Err(refusal);
                }
            }
            Order::Finish { turn, done, notices } => {
                let _ = turn.recv();
                job.notices.lock().extend(notices.into_iter().map(|notice| (notice, None)));
                return ready.map(|ready| (ready, done)).ok_or_else(|| internal("a lane went in before it was ready"));
            }
        }
    }
}

fn get_ready(job: &Job, examined: &Examined, pending: &PendingMerge) -> Result<()> {
    let lane = job.guard()?;
    if !examined.is_untouched(lane.checkout()) {
        let digest = content::scan(lane.checkout())?.work_digest(&lane.checkout().worktree);
        entry::check_unchanged(lane.lane(), &pending.work_digest, &digest)?;
    }
    job.write(|tables| tables.begin_merge(job.lane, pending))?;
    fault::checkpoint("merge:journalled")
}

/// After a crash, the merge is finished if the base has moved, and otherwise forgotten.
pub fn resume(job: &Job, pending: &PendingMerge) -> Result<()> {
    let base = BaseBranch::of(&job.record()?, &pending.landing.base);
    let git = job.git()?.on(&base.git_dir);
    let config = Config::read(&git)?;
    let mover = Mover { host: &job.host, repositories: &*job.registry, git: &git, config: &config, base: &base };
    if mover.has_landed(pending)? {
        return finish(job, pending).map(drop);
    }
    job.write(|tables| tables.end_merge(job.lane)).map(drop)
}

/// The base has the lane's commits. A lane that cannot be removed is kept.
fn finish(job: &Job, pending: &PendingMerge) -> Result<UndoId> {
    fault::checkpoint("merge:landed")?;
    if !pending.keeps_lane {
        let removed = match blocker::sessions(&job.host, &job.requester, job.lane)?.busy() {
            Some(fact) => Err(Error::new(Code::Blocked, fact)),
            None => remove::after_merge(job, pending),
        };
        match removed {
            Ok(record) => return Ok(record),
            // Recovery takes it from here.
            Err(failure) if job.host.store.read(|tables| tables.unfinished(job.lane))?.is_some() => {
                return Err(failure);
            }
            Err(failure) => job.warn([format!("{} was merged and kept: {failure}", label(&job.record()?.lane))]),
        }
    }
    let mut snapshot = Snapshot::new(job, "merge");
    snapshot.note_effect(Effect::Merged(pending.landing.clone()));
    let outcome = keep(job, pending, &mut snapshot);
    job.write(|tables| tables.end_merge(job.lane))?;
    snapshot.finish(outcome).map_err(|error| {
        let message = format!("the lane's commits are on {}, but then: {error}", pending.landing.base);
        Error { code: Code::Partial, message, ..error }
    })
}

fn keep(job: &Job, pending: &PendingMerge, snapshot: &mut Snapshot) -> Result<UndoId> {
    let lane = job.guard()?;
    let survey = Survey::take(lane.record(), lane.checkout(), Purpose::Reset { on_new_branch: false })?;
    let id = snapshot.before_changing(&lane, &survey)?;
    stacking::release_children(job, &lane, Some(&pending.head), id)?;
    let tip = pending.commit.as_ref().unwrap_or(&pending.head);
    let (base, footing) =
        (lane.lane().base_branch.as_deref(), pending.landing.footing_of(&lane.record().footing, Some(tip)));
    job.write(|tables| {
        tables.set_base(job.lane, base.unwrap_or(&pending.landing.base), &footing)?;
        Pending::publish(id, tables).and_then(|_| tables.end_merge(job.lane))
    })?;
    // No file changes, so an agent that is still at work there notices nothing but the commit.
    if let Some(commit) = pending.commit.as_ref().filter(|_| survey.history.head.as_ref() == Some(&pending.head)) {
        let git = lane.checkout().git();
        git.run(["reset", "--quiet", "--mixed", commit, "--"]).env("GIT_REFLOG_ACTION", "commit").done()?;
    }
    Ok(id)
}
