//! `undo`: brings back a reset or a removal. Newer work that is in the way is saved in a record of its own first.

use ccam_protocol::words::{count, short};
use ccam_protocol::{
    Blocker, Code, Details, Error, Force, Hook, Lane, LaneId, Prepared, Reply, Slug, Status, UndoId, UndoRecord,
};
use ccam_state::{Entry, Intent, Record, Rewind, UndoState};

use super::{Admission, Op};
use crate::agents::{blocker, status};
use crate::databases::Copied;
use crate::failure::Result;
use crate::fault;
use crate::git::refs::{self, Refs};
use crate::git::worktrees::{self, Start, Worktrees};
use crate::git::{Git, base};
use crate::host::{Host, label};
use crate::job::{Job, Need};
use crate::lane::{select, setup, undo_setup};
use crate::repository::naming;
use crate::requester::Requester;
use crate::stack::stop;
use crate::undo::record::{self, FILES, KEPT, Manifest, Saved};
use crate::undo::save::{self, Pending};
use crate::undo::snapshot::{self, Backup, Before};
use crate::undo::{recovery, restore};
use crate::worktree::survey::{Purpose, Survey};
use crate::worktree::{Destroyable, rewind};

const SEE_LIST: &str = "`ccamctl undo --list` shows the records";

/// The record with that id, or the latest of the lane with that slug; else the current lane's latest; else the only one.
pub fn choose(host: &Host, requester: &Requester, name: Option<&str>) -> Result<UndoRecord> {
    let mut records = record::list(host)?;
    let here = select::lane(host, requester, None).ok().filter(|lane| records.iter().any(|it| it.lane == *lane));
    if let Some(exact) = records.iter().position(|it| name == Some(&it.id.to_string())) {
        return Ok(records.swap_remove(exact));
    }
    // After `reset --slug`, a record has the lane's former slug.
    let is_now_called = |lane, name| host.record(lane).is_ok_and(|it| it.lane.slug.as_str() == name);
    records.retain(|it| match name {
        Some(name) => it.slug.as_str() == name || is_now_called(it.lane, name),
        None => here.is_none_or(|lane| it.lane == lane),
    });
    let is_one_lane = records.iter().all(|it| it.lane == records[0].lane);
    match records.len() {
        0 => Err(Error::new(
            Code::NoRecord,
            name.map_or("there is nothing to undo".into(), |name| format!("no undo record is called '{name}'")),
        )
        .hint(SEE_LIST)),
        found if found == 1 || is_one_lane && (name.is_some() || here.is_some()) => Ok(records.swap_remove(0)),
        found => Err(Error::new(Code::Ambiguous, format!("{} could be meant", count(found, "undo record")))
            .hint(format!("name one, as in `ccamctl undo {}`", records[0].id))
            .details(Details::Records { records })),
    }
}

/// For a lane that still exists, whose files are about to change under whoever works there.
pub fn check_no_agent(host: &Host, requester: &Requester, lane: LaneId, force: &Force) -> Result<()> {
    match blocker::others_at_work(host, requester, lane)?.filter(|_| !force.lifts(Blocker::AgentActive)) {
        None => Ok(()),
        Some(fact) => Err(Error::new(Code::Blocked, format!("cannot undo in {}: {fact}", label(&host.lane(lane)?)))
            .hint("end that session first, or add --force to go ahead; its work is saved first")),
    }
}

/// For a lane that was removed. If its name has been taken since, it comes back beside the newcomer.
pub fn admission(host: &Host, requester: &Requester, id: UndoId) -> Result<Admission> {
    let former = Saved::open(&host.root, id)?.manifest.record;
    let git_dir = former.git_dir.clone().unwrap_or_default();
    let worktrees = Worktrees::read(&Git::find(&requester.env)?.on(&git_dir)).map_err(|error| {
        error.hint(format!(
            "put the repository back; the saved files are in {}",
            record::folder(&host.root, id).display()
        ))
    })?;
    let entry = Entry { intent: Intent::Revive { record: id }, env: requester.journalled_env() };
    Ok(Box::new(move |host| {
        let lane = &former.lane;
        if host.record(lane.id).is_ok() {
            return Err(Error::new(Code::Busy, format!("lane {} has just been brought back", lane.id)).hint(SEE_LIST));
        }
        let (slug, mut cwd) = naming::free_slug(host, &git_dir, &worktrees, &lane.slug)?;
        // After `reset --slug` the folder is not named after the slug.
        let is_taken = |path| host.records().map_or(true, |all| all.iter().any(|it| it.lane.cwd == path));
        if slug == lane.slug
            && lane.cwd.symlink_metadata().is_err()
            && !is_taken(lane.cwd.clone())
            && worktrees.linked(&lane.cwd).is_none()
        {
            cwd = lane.cwd.clone();
        }
        let lane = Lane { slug, cwd, branch: None, status: Status::Provisioning, ..lane.clone() };
        let record = Record { lane, owns_branch: false, ..former.clone() };
        let lane = host.store.write(|tables| {
            let lane = tables.insert_lane(Some(former.lane.id), &record)?;
            tables.journal(lane, &entry).map(|_| lane)
        })?;
        Ok((lane, Some(Op::Undo(id))))
    }))
}

pub fn run(job: &Job, id: UndoId) -> Result<Reply> {
    let is_revived = job.record()?.lane.branch.is_none();
    let claimed = job.write(|tables| tables.move_undo_record(id, UndoState::Saved, UndoState::Restoring));
    let prepared = claimed.and_then(|claimed| match claimed {
        true => prepare(job, id, is_revived),
        false => {
            Err(Error::new(Code::NoRecord, format!("undo record {id} has just been used or dropped")).hint(SEE_LIST))
        }
    });
    let (lane, survey, saved, plan) = prepared.inspect_err(|_| give_up(job, id, is_revived))?;
    fault::checkpoint("undo:journalled");
    let mut data = job.data();
    data.put_away(plan.saved_in, Copied::JustNow);
    data.take_back();
    drop(data);
    let caught_up = plan.saved_in.map_or(Ok(()), |newer| save::catch_up(&job.host, newer, lane.path()));
    let acted = caught_up.and_then(|()| act(job, &lane, &survey, &saved, &plan));
    acted.map_err(|error| recovery::stopped_halfway(job, error, id))?;
    undo_setup::run(job, lane.path(), &saved)
        .map_err(|error| setup::lane_stays(lane.lane(), "the work is restored", error))?;
    let (lane, head) = (job.host.shown(job.lane)?, saved.manifest.head);
    Ok(Reply::Prepared(
        Prepared {
            lane,
            head,
            from_spare: false,
            runtime: None,
            saved: plan.saved_in,
            review: None,
            notices: job.take_notices(),
        }
        .into(),
    ))
}

/// After a crash, before the plan was journalled.
pub fn revive(job: &Job, id: UndoId) -> Result<()> {
    job.write(|tables| tables.move_undo_record(id, UndoState::Restoring, UndoState::Saved))?;
    run(job, id).map(drop)
}

pub fn resume(job: &Job, id: UndoId, plan: &Rewind) -> Result<()> {
    let (lane, saved) = (job.guard()?, Saved::open(&job.host.root, id)?);
    let survey = survey(&lane, &saved)?;
    recovery::save_newer_work(job, &lane, &survey, plan, Some(&saved))?;
    act(job, &lane, &survey, &saved, plan)?;
    snapshot::release(job, id, UndoState::Dropping)
}

fn prepare(job: &Job, id: UndoId, is_revived: bool) -> Result<(Destroyable, Survey, Saved, Rewind)> {
    let saved = Saved::open(&job.host.root, id)?;
    if is_revived {
        register(job, &saved.manifest)?;
    }
    let lane = job.guard()?;
    rewind::admin_dir(&lane)?;
    lane.check_holds_no_other_lane(&job.host)?;
    let (slug, branch, owns_branch) = names(job, &lane, &saved.manifest)?;
    let backup = match stop::runs_hook_unasked(job, lane.lane()) {
        true => Backup::take(job, &lane, &survey(&lane, &saved)?, Before::Stop)?,
        false => None,
    };
    let lane = if snapshot::conclude(job, backup, stop::stop_everything(job))? { job.guard()? } else { lane };
    let survey = survey(&lane, &saved)?;
    // A worktree that was only just registered has no index, and so seems to have deleted every file.
    let has_newer_work = if is_revived {
        !survey.inventory.files.is_empty() || survey.objects().iter().any(|object| *object != saved.manifest.start)
    } else {
        !survey.is_pristine()
    };
    let data = job.data().plan_return(id)?;
    let saved_in = (has_newer_work || data.displaces)
        .then(|| save::save(&job.host, &lane, &survey, "undo"))
        .transpose()?
        .map(|Pending { id }| id);
    if let Some(newer) = saved_in {
        snapshot::save_data(job, newer, |lane| lane.save_displaced(&data, newer))?;
    }
    let plan = Rewind {
        commit: saved.manifest.start.clone(),
        slug,
        title: Some(saved.manifest.record.lane.title.clone()),
        branch,
        owns_branch,
        saved_in,
        saved_objects: survey.objects(),
    };
    job.write(|tables| {
        saved_in.map(|newer| Pending::publish(newer, tables)).transpose()?;
        data.swap(tables, job.lane, saved_in)?;
        job.journal(tables, Intent::Undo { record: id, rewind: plan.clone() })
    })?;
    Ok((lane, survey, saved, plan))
}

fn register(job: &Job, manifest: &Manifest) -> Result<()> {
    fault::checkpoint("undo:admitted");
    let (record, former) = (job.record()?, &manifest.record.lane);
    let git_dir = record.git_dir.unwrap_or_default();
    if !record.lane.cwd.join(".git").exists() {
        let _repository = job.host.lock_repository(&git_dir);
        worktrees::register(&job.git()?.on(&git_dir), &record.lane.cwd, Start::Detached(&manifest.start))?;
    }
    if let Some(slot) = former.slot {
        job.allocator.allocate(job.lane, Need::Former { slot, ports: former.ports.clone() })?;
    }
    fault::checkpoint("undo:registered");
    Ok(())
}

fn survey(lane: &Destroyable, saved: &Saved) -> Result<Survey> {
    let (files, kept) = (saved.claims(lane.path())?, saved.paths(KEPT)?.into_iter().collect());
    let purpose = Purpose::Rewind { commit: &saved.manifest.start, files: &files, kept: &kept };
    Survey::take(lane.record(), lane.checkout(), purpose)
}

/// The slug and branch as they were. A branch that is no longer the lane's is used only if it is free and has not moved.
fn names(job: &Job, lane: &Destroyable, manifest: &Manifest) -> Result<(Slug, String, bool)> {
    let (former, checkout) = (&manifest.record, lane.checkout());
    // A lane that was saved while it was being brought back had no branch yet.
    let wanted = former.lane.branch.clone().or(lane.lane().branch.clone()).unwrap_or(former.lane.slug.to_string());
    let is_others =
        |it: &Record| it.lane.id != job.lane && it.git_dir == former.git_dir && it.lane.slug == former.lane.slug;
    let slug: &Slug = if lane.lane().branch.is_none() || job.host.records()?.iter().any(is_others) {
        &lane.lane().slug
    } else {
        &former.lane.slug
    };
    let refs = Refs::read(&checkout.repo, &[refs::family(&wanted)])?;
    let is_movable = lane.lane().branch.as_ref() == Some(&wanted)
        && !base::is_protected(&wanted, former.lane.base_branch.as_deref());
    let numbered = (2..1000).map(|number| format!("{wanted}-{number}"));
    let flat = Slug::from_title(&wanted);
    let unprefixed = flat.variants().take(1000).map(|name| name.to_string());
    for branch in std::iter::once(wanted.clone()).chain(numbered).chain(unprefixed) {
        let owns = match naming::check_branch(&refs, &checkout.worktrees, &branch, lane.path()) {
            Ok(false) => branch != wanted || former.owns_branch || former.lane.branch.is_none(),
            Ok(true) if branch == wanted && is_movable => lane.record().owns_branch,
            Ok(true) if branch == wanted && refs.branch(&branch) == manifest.tip.as_deref() => false,
            _ => continue,
        };
        if branch != wanted {
            job.warn([format!(
                "{wanted} has moved on or is in use, so the lane is on {branch}, at {}",
                short(&manifest.start)
            )]);
        }
        return Ok((slug.clone(), branch, owns));
    }
    Err(Error::new(Code::BranchBusy, format!("no branch named after {wanted} is free"))
        .hint("delete one that you no longer need"))
}

/// The record stays claimed, so a daemon that dies before it is released lists it again.
fn act(job: &Job, lane: &Destroyable, survey: &Survey, saved: &Saved, plan: &Rewind) -> Result<()> {
    job.progress("restoring");
    let is_hook_due = || setup::has_steps(lane.lane(), &saved.folder.join(FILES));
    job.warn(restore::restore(&job.host, lane, survey, saved, plan, is_hook_due)?);
    let former = &saved.manifest.record.lane;
    // Caches were not saved, so `bootstrap` is due again. The data is back as it was.
    let mut setup = saved.manifest.record.setup.clone();
    setup.done.retain(|hook| *hook != Hook::Bootstrap);
    // An env file that stayed in place may have the keys of a newer `lane.env`.
    let newer = &lane.record().setup.lane_env;
    setup.lane_env.retain(|(key, _)| newer.iter().all(|(newer, _)| newer != key));
    setup.lane_env.splice(..0, newer.iter().cloned());
    setup.written.include(&lane.record().setup.written);
    job.write(|tables| {
        tables.set_setup(job.lane, &setup)?;
        tables.set_names(job.lane, plan)?;
        tables.set_stage(job.lane, former.stage.as_deref())?;
        tables.set_stages(job.lane, &saved.manifest.stages)?;
        tables.set_notes(job.lane, former.notes.as_deref())?;
        status::rest(tables, job.lane)?;
        if !is_hook_due() {
            tables.move_undo_record(saved.id, UndoState::Restoring, UndoState::Dropping)?;
        }
        tables.close_journal(job.lane)
    })?;
    job.host.publish_lane(job.lane).map(drop)
}

/// Nothing has been restored or discarded, so the record can be used again.
fn give_up(job: &Job, id: UndoId, is_revived: bool) {
    let lane = job.lane;
    let has_no_folder = job.record().is_ok_and(|record| !record.lane.cwd.exists());
    let released = job.write(|tables| {
        tables.move_undo_record(id, UndoState::Restoring, UndoState::Saved)?;
        match (is_revived, has_no_folder) {
            (true, true) => tables.delete_lane(lane),
            (true, false) => tables.set_status(lane, Status::Failed).and_then(|_| tables.close_journal(lane)),
            (false, _) => Ok(false),
        }
    });
    if let Err(failure) = released {
        tracing::error!("{failure}");
    }
}
