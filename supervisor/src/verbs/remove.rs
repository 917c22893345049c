//! `remove`: takes away the worktree, the branch if we made it, and the lane.
//!
//! Moving the worktree into the trash is the point of no return. Until then a crash rolls back, so work that is done
//! in the lane before the next daemon starts is never discarded uncounted.

use ccam_protocol::{Action, Blocker, Counts, Discarded, Error, Force, Lane, Reply, UndoId, Verb, advice, request};
use ccam_state::{Effect, Intent, PendingMerge, TrashId};

use crate::consent::{self, Consent};
use crate::databases::{self, Copied};
use crate::failure::{Result, internal};
use crate::git::Config;
use crate::git::refs::{self, head_ref};
use crate::host::{Ours, shown, view};
use crate::job::Job;
use crate::lane::row::{drop_lane, is_only_a_row};
use crate::lane::{stacking, teardown};
use crate::stack::stop;
use crate::undo::amend;
use crate::undo::record::Saved;
use crate::undo::save::Pending;
use crate::undo::snapshot::{Snapshot, not_saved};
use crate::worktree::survey::Purpose;
use crate::worktree::{self, Destroyable, preflight, unregister};
use crate::{fault, parallel};

pub fn run(job: &Job, request: request::Remove) -> Result<Reply> {
    let mut snapshot = Snapshot::new(job, "remove");
    let outcome = remove(job, &request, None, &mut snapshot);
    let (lane, counts, undo) = snapshot.finish(outcome)?;
    let notices = job.take_notices();
    Ok(Reply::Discarded(Discarded { action: Action::Remove, lane, counts, undo, runtime: None, notices }.into()))
}

/// The record is the merge's. An idle agent does not stand in the way, and nor do the commits that have just gone in.
pub fn after_merge(job: &Job, merge: &PendingMerge) -> Result<UndoId> {
    let record = job.record()?;
    let is_on_own_branch = shown(record.clone()).branch == record.lane.own_branch;
    let force = [Blocker::AgentActive].into_iter().chain(is_on_own_branch.then_some(Blocker::UnpushedCommits));
    let request = request::Remove { confirm: true, force: Force(force.collect()), ..Default::default() };
    let mut snapshot = Snapshot::new(job, "merge");
    snapshot.note_effect(Effect::Merged(merge.landing.clone()));
    let outcome = remove(job, &request, Some(&merge.work_digest), &mut snapshot);
    snapshot.finish(outcome)?.2.ok_or_else(|| internal("a merged lane had no checkout"))
}

fn remove(
    job: &Job,
    request: &request::Remove,
    expect_work: Option<&str>,
    snapshot: &mut Snapshot,
) -> Result<(Lane, Counts, Option<UndoId>)> {
    let expect = request.expect.as_deref();
    let consent = Consent { confirm: request.confirm, force: &request.force, expect, expect_work };
    let record = job.record()?;
    if is_only_a_row(&record) {
        worktree::check_kind_and_root(&job.host, &record.lane)?;
        consent::check(preflight::bare(Action::Remove, &record.lane), &consent)?;
        stop::stop_everything(job, &mut Snapshot::not_needed(job))?;
        job.data().leave_behind()?;
        drop_lane(job, &record.lane, |_| Ok(true))?;
        return Ok((shown(record), Counts::default(), None));
    }
    let (bystanders, cleared) = parallel::both(
        || preflight::bystanders(&job.host, &job.requester, &record.lane),
        || consent::clear(job, job.guard()?, Purpose::Remove, &consent, snapshot),
    );
    let (mut lane, mut survey) = cleared?;
    job.warn(bystanders);
    let counts = survey.counts();
    let save_data = |id| job.data().save(id, request.force.lifts(Blocker::RedisUnreachable)).map_err(not_saved);
    let hook = teardown::due(job, lane.lane(), &request.force)?;
    let has_hook = hook.is_some();
    if let Some(profile) = hook {
        snapshot.before_hook()?.map(save_data).transpose()?;
        teardown::run(job, lane.lane(), profile, &request.force)?;
        // The hook cannot be taken back, so only a new blocker stops the verb now.
        let consent = Consent { expect: None, expect_work: None, ..consent };
        (lane, survey) = consent::clear(job, job.guard()?, Purpose::Remove, &consent, snapshot)
            .map_err(|error| Error { message: format!("{error} (found after teardown)"), ..error })?;
    }
    job.progress("saving for undo");
    let record = snapshot.before_discarding(&lane, &survey)?;
    if !has_hook {
        save_data(record)?;
    }
    let trash = job.write(|tables| {
        let trash =
            tables.new_trash(record, |id| Ours::trash(&job.host.root, id).map_or(true, |folder| folder.is_vacant()))?;
        job.journal(tables, Intent::Remove { record, trash }).map(|_| trash)
    })?;
    fault::checkpoint("remove:journalled")?;
    let moved = Ours::trash(&job.host.root, trash).and_then(|folder| unregister::move_to_trash(&lane, &folder));
    fault::checkpoint("remove:trashed")?;
    if let Err(error) = moved.and_then(|()| unregister::worktree(&*job.registry, &lane)) {
        roll_back(job, &lane, record, trash).map_err(|_| leave_as_it_is(job, record, trash, error.clone()))?;
        return Err(Error { hint: Some("the lane is as it was; fix the cause, and remove it again".into()), ..error });
    }
    job.data().free_numbers(record, Copied::JustNow)?;
    finish(job, &lane, record, trash, &survey.history.config, survey.history.tip.as_deref())?;
    let removed = view(lane.lane().clone(), lane.checkout().head_branch(lane.lane()));
    Ok((removed, counts, Some(record)))
}

pub fn resume(job: &Job, record: UndoId, trash: TrashId) -> Result<()> {
    if job.record()?.lane.cwd.exists() && Ours::trash(&job.host.root, trash)?.is_vacant() {
        give_up(job, record)?;
        // One that was copied before a hook stays, since nobody knows what the hook did.
        return job.write(|tables| Pending::publish(record, tables)).map(drop);
    }
    go_on(job, record, trash).map_err(|error| leave_as_it_is(job, record, trash, error))
}

fn go_on(job: &Job, record: UndoId, trash: TrashId) -> Result<()> {
    let lane = job.guard()?;
    if !lane.checkout().is_present {
        unregister::worktree(&*job.registry, &lane)?;
    }
    let (repo, saved_tip) = (&lane.checkout().repo, Saved::open(&job.host.root, record)?.manifest.tip);
    let tip = refs::commit_of(repo, &head_ref(lane.lane().own_branch.as_deref().unwrap_or_default()))?;
    job.data().free_numbers(record, Copied::Earlier)?;
    finish(job, &lane, record, trash, &Config::read(repo)?, saved_tip.as_deref().filter(|_| tip.is_some()))
}

fn roll_back(job: &Job, lane: &Destroyable, record: UndoId, trash: TrashId) -> Result<()> {
    if let Ok(folder) = Ours::trash(&job.host.root, trash) {
        unregister::take_back(lane, &folder)?;
    }
    give_up(job, record)
}

fn give_up(job: &Job, record: UndoId) -> Result<()> {
    job.write(|tables| Pending::abandon(record, tables).and_then(|_| tables.close_journal(job.lane))).map(drop)
}

/// There is no way back or on, as when a program has made a new folder at the lane's path. All the work is in the
/// record, so the lane may stay.
fn leave_as_it_is(job: &Job, record: UndoId, trash: TrashId, error: Error) -> Error {
    let closed = catch_up(job, record, trash).and_then(|()| {
        job.write(|tables| Pending::publish(record, tables).and_then(|_| tables.close_journal(job.lane)))
    });
    closed.err().unwrap_or_else(|| {
        error.hint(advice![
            "no work is lost: move aside whatever lies at the lane's path, remove it again, and ",
            Verb::Undo.with(record),
            " brings it back"
        ])
    })
}

fn catch_up(job: &Job, record: UndoId, trash: TrashId) -> Result<()> {
    amend::catch_up(&job.host, record, Ours::trash(&job.host.root, trash)?.path())
}

fn finish(
    job: &Job,
    lane: &Destroyable,
    record: UndoId,
    trash: TrashId,
    config: &Config,
    tip: Option<&str>,
) -> Result<()> {
    fault::checkpoint("remove:unregistered")?;
    job.warn(stacking::release_children(job, lane, tip, record).err().map(|failure| failure.message));
    let (late, branch) =
        parallel::both(|| catch_up(job, record, trash), || unregister::branch(&*job.registry, lane, config, tip));
    job.warn(late.err().map(|failure| format!("what was written during the removal may not be saved: {failure}")));
    job.warn(branch.err().map(|failure| format!("the branch was left in place: {failure}")));
    fault::checkpoint("remove:branch-deleted")?;
    drop_lane(job, lane.lane(), |tables| {
        databases::hand_over(tables, job.lane, record, false)?;
        Pending::publish(record, tables)
    })?;
    job.data().put_away(Some(record), Copied::Earlier);
    let mongo = &lane.record().setup.written.mongo;
    job.warn((!mongo.is_empty()).then(|| databases::mongo_stays(mongo)));
    Ok(())
}
