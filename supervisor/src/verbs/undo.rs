//! `undo`: takes back a reset, a removal, a sync or a merge. Newer work that is in the way is saved in a record of its
//! own first.

use std::collections::HashSet;
use std::sync::Arc;

use ccam_protocol::words::{count, short};
use ccam_protocol::{
    Advice, Blocker, Code, Counts, Details, Error, Force, Prepared, Reply, Slug, Status, UndoId, UndoRecord, Verb,
    advice, request,
};
use ccam_state::{Effect, Entry, Intent, Landing, Record, Rewind, Setup, StoredLane, Summary, UndoState};

use crate::agents::{blocker, status};
use crate::consent::HOW_TO_CONFIRM;
use crate::databases::Copied;
use crate::failure::Result;
use crate::fault;
use crate::git::refs::{self, Refs};
use crate::git::worktrees::{self, Start, Worktrees};
use crate::git::{Git, base};
use crate::host::{Host, label};
use crate::job::{Admission, Job, Need};
use crate::lane::{addresses, select, setup, stacking};
use crate::merge::base_branch::BaseBranch;
use crate::merge::landing::{self, WayBack};
use crate::repository::naming::{self, Taken};
use crate::requester::Requester;
use crate::stack::stop;
use crate::turns::{Repositories, Reservation, Subject};
use crate::undo::record::{self, KEPT, LATER, Manifest, Saved};
use crate::undo::save::Pending;
use crate::undo::snapshot::{Snapshot, not_saved};
use crate::undo::{amend, objects, recovery, restore};
use crate::worktree::survey::{History, Purpose, Survey};
use crate::worktree::{Destroyable, rewind};

/// The action of a record that holds what `bootstrap` made of restored work.
const AFTER_BOOTSTRAP: &str = "bootstrap";
/// The action of a record that has been restored, and stays only for the newer files in it.
const RESTORED: &str = "restored";

/// Any other record is restored only by its id.
fn is_a_step_to_take_back(record: &UndoRecord) -> bool {
    ![AFTER_BOOTSTRAP, RESTORED].contains(&record.action.as_str())
}

fn see_list() -> Advice {
    advice![Verb::Undo.with("--list"), " shows the records"]
}

/// The record with that id, or the latest of the lane with that slug; without a name, the newest of all.
pub fn choose(host: &Host, name: Option<&str>) -> Result<UndoRecord> {
    let records = record::list(host)?;
    let none = |fact: String| Error::new(Code::NoRecord, fact).hint(see_list());
    let Some(name) = name else {
        return records.into_iter().find(is_a_step_to_take_back).ok_or_else(|| none("there is nothing to undo".into()));
    };
    if let Some(exact) = records.iter().find(|it| it.id.to_string() == name) {
        return Ok(exact.clone());
    }
    // After `reset --slug`, a record has the lane's former slug.
    let is_now_called = |lane| host.record(lane).is_ok_and(|it| it.lane.slug.as_str() == name);
    let records: Vec<_> = records
        .into_iter()
        .filter(|it| (it.slug.as_str() == name || is_now_called(it.lane)) && is_a_step_to_take_back(it))
        .collect();
    match records.first() {
        None => Err(none(format!("no undo record is called '{name}'"))),
        Some(latest) if records.iter().all(|it| it.lane == latest.lane) => Ok(latest.clone()),
        Some(latest) => {
            Err(Error::new(Code::Ambiguous, format!("{} could be meant", count(records.len(), "undo record")))
                .hint(advice!["name one, as in ", Verb::Undo.with(latest.id)])
                .details(Details::Records { records }))
        }
    }
}

/// Whether the user must agree first, and if so, the refusal that says to what.
/// `lane` is the record's, if it still exists.
pub fn check_consent(
    host: &Host,
    requester: &Requester,
    request: &request::Undo,
    record: &UndoRecord,
    lane: Option<&Destroyable>,
) -> Result<()> {
    if request.confirm {
        return Ok(());
    }
    let here = select::lane(host, requester, None).ok().filter(|here| request.record.is_none() && *here != record.lane);
    let mut reasons = Vec::from_iter(here.map(|here| format!("you are in lane {here}")));
    let effect = effect_of(host, record.id)?;
    if let Some((base, landing)) = merge_of(host, record.id)?
        && let WayBack::Open { commits, .. } = landing::way_back(&Git::find(&requester.env)?, &base, &landing)?
    {
        reasons.push(format!("it takes {} off {}", count(commits, "commit"), base.name));
    }
    if let Some(lane) = lane {
        let copies = if let Some(Effect::Rewritten { head }) = &effect { Some(head.as_str()) } else { None };
        let displaced = displaced_commits(lane, &Saved::open(&host.root, record.id)?.manifest, copies)?;
        reasons.extend((displaced > 0).then(|| format!("it would displace {}", count(displaced, "unpushed commit"))));
    }
    if reasons.is_empty() {
        return Ok(());
    }
    let UndoRecord { id, action, lane, slug, .. } = record;
    let fact = format!("{id} takes back a {action} of lane {lane} ({slug}), and {}", reasons.join(", and "));
    Err(Error::new(Code::Confirm, fact)
        .hint(HOW_TO_CONFIRM)
        .details(Details::Records { records: vec![record.clone()] }))
}

pub fn effect_of(host: &Host, id: UndoId) -> Result<Option<Effect>> {
    Ok(host.store.read(|tables| tables.undo_record(id))?.and_then(|(_, summary)| summary.effect))
}

/// The merge that saved the record, if one did.
fn merge_of(host: &Host, id: UndoId) -> Result<Option<(BaseBranch, Landing)>> {
    let Some(Effect::Merged(landing)) = effect_of(host, id)? else { return Ok(None) };
    Ok(Some((BaseBranch::of(&Saved::open(&host.root, id)?.manifest.record, &landing.base), landing)))
}

/// Takes the lane's commits off its base if the record is a merge's. Once they are the lane's alone, the lanes that
/// were stacked on it are so again.
fn restore_relations(job: &Job, id: UndoId, branch: &str) -> Result<()> {
    let Some((base, landing)) = merge_of(&job.host, id)? else { return stacking::restack_children(job, id, branch) };
    match landing::take_back(&*job.registry, &job.git()?, &base, &landing) {
        Ok(None) => stacking::restack_children(job, id, branch),
        Ok(Some((note, taken_off))) => {
            job.note(note);
            fault::checkpoint("undo:taken-back")?;
            stacking::restack_children(job, id, branch)?;
            stacking::disown(job, &base.name, &taken_off)
        }
        Err(refusal) => {
            job.warn([refusal.in_one_line()]);
            Ok(())
        }
    }
}

/// What lies behind `copies` is what a sync made of the record's commits.
fn displaced_commits(lane: &Destroyable, manifest: &Manifest, copies: Option<&str>) -> Result<usize> {
    let checkout = lane.checkout();
    let tips = checkout.worktree.head.iter().cloned().chain(checkout.counted_branch(lane.lane()).map(refs::head_ref));
    // The record's commits may be only in its own pack by now, and then hold none of the lane's.
    let newer = checkout.repo.run(["rev-list", "--ignore-missing"]).args(tips);
    let newer = newer.args(["--not", "--remotes", &manifest.start]).args(&manifest.tip).args(copies).text()?;
    let newer: HashSet<_> = newer.lines().collect();
    if newer.is_empty() {
        return Ok(0);
    }
    let history = History::read(lane.record(), checkout, Purpose::Reset { on_new_branch: false }, None)?;
    Ok(history.unpushed.iter().filter(|commit| newer.contains(commit.id.as_str())).count())
}

/// For a lane that still exists, whose files are about to change under whoever works there.
fn check_no_agent(job: &Job, force: &Force) -> Result<()> {
    match blocker::others_at_work(&job.host, &job.requester, job.lane)?.filter(|_| !force.lifts(Blocker::AgentActive)) {
        None => Ok(()),
        Some(fact) => Err(Error::new(Code::Blocked, format!("cannot undo in {}: {fact}", label(&job.record()?.lane)))
            .hint("end that session first, or add --force to go ahead; its work is saved first")),
    }
}

/// For a lane that was removed. If its name has been taken since, it comes back beside the newcomer.
pub fn admission(
    host: &Host,
    requester: &Requester,
    repositories: &dyn Repositories,
    id: UndoId,
) -> Result<Admission<()>> {
    let former = Saved::open(&host.root, id)?.manifest.record;
    let git_dir = former.git_dir.clone().unwrap_or_default();
    let worktrees = Worktrees::read(&Git::find(&requester.env)?.on(&git_dir)).map_err(|error| {
        error.hint(advice![
            "if the repository has moved, run ",
            Verb::Repair,
            format!(" in it; the saved files are in {}", record::folder(&host.root, id).display())
        ])
    })?;
    let entry = Entry { intent: Intent::Revive { record: id }, env: requester.journalled_env() };
    let turn = repositories.take_turn(&git_dir, Subject::Names)?;
    Ok(Box::new(move |host| {
        let lane = &former.lane;
        if host.record(lane.id).is_ok() {
            return Err(Error::new(Code::Busy, format!("lane {} has just been brought back", lane.id)).hint(see_list()));
        }
        let taken = Taken::read(host, &turn, &git_dir, None)?;
        let (slug, mut cwd) = taken.first_free(&host.root, &worktrees, lane.slug.variants())?;
        // After `reset --slug` the folder is not named after the slug.
        if slug == lane.slug && lane.cwd.starts_with(host.root.path()) && taken.is_free_folder(&worktrees, &lane.cwd)? {
            cwd = lane.cwd.clone();
        }
        let lane = StoredLane { slug, cwd, own_branch: None, status: Status::Provisioning, ..lane.clone() };
        let setup = Setup { installed: None, ..former.setup.clone() };
        let record = Record { lane, owns_branch: false, setup, ..former.clone() };
        let lane = host.store.write(|tables| {
            let lane = tables.insert_lane(Some(former.lane.id), &record)?;
            tables.journal(lane, &entry).map(|_| lane)
        })?;
        Ok((lane, ()))
    }))
}

/// `request` is absent for a lane that was removed, whose caller has been asked all there is to ask.
pub fn run(job: &Job, id: UndoId, request: Option<&request::Undo>) -> Result<Reply> {
    let is_revived = job.record()?.lane.is_being_brought_back();
    let guarded = request.and_then(|_| job.guard().ok()).filter(|_| !is_revived);
    let claim = || {
        let record = record::list(&job.host)?.into_iter().find(|record| record.id == id);
        if let Some((request, record)) = request.zip(record) {
            check_no_agent(job, &request.force)?;
            check_consent(&job.host, &job.requester, request, &record, guarded.as_ref())?;
        }
        if let Some((base, landing)) = merge_of(&job.host, id)? {
            landing::check_way_back(&job.git()?, &base, &landing)?;
        }
        if job.write(|tables| tables.move_undo_record(id, UndoState::Saved, UndoState::Restoring))? {
            return Ok(());
        }
        Err(Error::new(Code::NoRecord, format!("undo record {id} has just been used or dropped")).hint(see_list()))
    };
    let summary = job.host.store.read(|tables| tables.undo_record(id))?.map(|(_, summary)| summary);
    let is_after_bootstrap = summary.as_ref().is_some_and(|it| it.action == AFTER_BOOTSTRAP);
    claim().inspect_err(|_| give_up(job, id, is_revived))?;
    let (head, saved) = restore(job, id, is_revived, guarded, Snapshot::new(job, "undo"))?;
    let lane = job.record()?.lane;
    // The lane's `teardown` deleted its containers' data.
    if is_revived
        && addresses::resolve_leniently(job)
            .is_ok_and(|(it, _)| it.plan.is_some_and(|plan| plan.has_database_in_stack()))
    {
        job.host.update_setup(job.lane, |setup| setup.done.clear())?;
    }
    let ready = if is_after_bootstrap { setup::without_hooks(job) } else { set_up(job) };
    ready.map_err(|error| setup::lane_stays(&lane, "the work is restored", error))?;
    summary.map(|summary| point_further_back(job, id, &summary)).transpose()?;
    let (lane, notices) = (job.host.shown(job.lane)?, job.take_notices());
    Ok(Reply::Prepared(Prepared { lane, head, from_spare: false, runtime: None, saved, review: None, notices }.into()))
}

/// For a record that was likely not the one that the user was after.
fn point_further_back(job: &Job, id: UndoId, summary: &Summary) -> Result<()> {
    if summary.action == "undo" {
        job.note(format!(
            "that took back an undo; to go further back, name a record from {}",
            Verb::Undo.with("--list")
        ));
    } else if summary.counts == Counts::default() {
        let has_earlier_work = |it: &UndoRecord| {
            it.lane == job.lane && it.id < id && it.counts != Counts::default() && is_a_step_to_take_back(it)
        };
        if let Some(earlier) = record::list(&job.host)?.into_iter().find(has_earlier_work) {
            job.note(format!("{id} held no files or commits; {} has earlier ones", Verb::Undo.with(earlier.id)));
        }
    }
    Ok(())
}

/// Restores a record that has been claimed. Returns its HEAD, and the record of what was in the way.
fn restore(
    job: &Job,
    id: UndoId,
    is_revived: bool,
    guarded: Option<Destroyable>,
    mut snapshot: Snapshot,
) -> Result<(Option<String>, Option<UndoId>)> {
    let prepared = prepare(job, id, is_revived, guarded, &mut snapshot);
    let (lane, survey, saved, plan) = snapshot.finish(prepared).inspect_err(|_| give_up(job, id, is_revived))?;
    fault::checkpoint("undo:journalled")?;
    let mut data = job.data();
    data.put_away(plan.saved_in, Copied::JustNow);
    data.take_back();
    drop(data);
    let caught_up = plan.saved_in.map_or(Ok(()), |newer| amend::catch_up(&job.host, newer, lane.path()));
    let acted = caught_up.and_then(|()| act(job, &lane, &survey, &saved, &plan));
    acted.map_err(|error| recovery::stopped_halfway(job, error, id))?;
    Ok((saved.manifest.head, plan.saved_in))
}

/// Caches were not saved, so the lane is installed again. If that changes the restored work, it is restored once more.
fn set_up(job: &Job) -> Result<()> {
    let mut snapshot = Snapshot::new(job, "setup");
    let outcome = setup::unasked(job, &mut snapshot);
    let Some((id, change)) = snapshot.harm() else { return snapshot.finish(outcome) };
    job.write(|tables| tables.move_undo_record(id, UndoState::Held, UndoState::Restoring))?;
    let done = job.record()?.setup.done;
    let (_, displaced) = restore(job, id, false, None, Snapshot::new(job, AFTER_BOOTSTRAP))?;
    job.host.update_setup(job.lane, |setup| setup.done.clone_from(&done))?;
    let other =
        displaced.map(|other| format!("; {} gives the changed version", Verb::Undo.with(other))).unwrap_or_default();
    job.warn([format!("{change} while bootstrap ran, so your work was restored again{other}")]);
    outcome.and(setup::without_hooks(job))
}

/// After a crash, before the plan was journalled.
pub fn revive(job: &Job, id: UndoId) -> Result<()> {
    job.write(|tables| tables.move_undo_record(id, UndoState::Restoring, UndoState::Saved))?;
    run(job, id, None).map(drop)
}

pub fn resume(job: &Job, id: UndoId, plan: &Rewind) -> Result<()> {
    let (lane, saved) = (job.guard()?, Saved::open(&job.host.root, id)?);
    objects::restore(&job.git()?, &lane.checkout().git_dir, &saved.folder)?;
    let survey = survey(&lane, &saved)?;
    recovery::save_newer_work(job, &lane, &survey, plan, Some(&saved))?;
    act(job, &lane, &survey, &saved, plan)
}

fn prepare(
    job: &Job,
    id: UndoId,
    is_revived: bool,
    guarded: Option<Destroyable>,
    snapshot: &mut Snapshot,
) -> Result<(Destroyable, Survey, Saved, Rewind)> {
    let saved = Saved::open(&job.host.root, id)?;
    objects::restore(&job.git()?, &job.record()?.git_dir.unwrap_or_default(), &saved.folder)?;
    if is_revived {
        register(job, &saved.manifest)?;
    }
    let lane = guarded.map_or_else(|| job.guard(), Ok)?;
    rewind::admin_dir(&lane)?;
    lane.check_holds_no_other_lane(&job.host)?;
    let (names, owns_branch) = names(job, &lane, &saved.manifest)?;
    let lane = if stop::stop_everything(job, snapshot)? { job.guard()? } else { lane };
    let survey = survey(&lane, &saved)?;
    // A worktree that was only just registered has no index, and so seems to have deleted every file.
    let has_newer_work = if is_revived {
        !survey.inventory.files.is_empty() || survey.objects().iter().any(|object| *object != saved.manifest.start)
    } else {
        !survey.is_pristine() || snapshot.harm().is_some()
    };
    let data = job.data().plan_return(id)?;
    let saved_in =
        (has_newer_work || data.displaces).then(|| snapshot.before_discarding(&lane, &survey)).transpose()?;
    if let Some(newer) = saved_in {
        job.data().save_displaced(&data, newer).map_err(not_saved)?;
    }
    let plan = Rewind {
        commit: saved.manifest.start.clone(),
        slug: names.slug.clone(),
        title: Some(saved.manifest.record.lane.title.clone()),
        branch: names.branch.clone(),
        owns_branch,
        base: saved.manifest.record.lane.base_branch.clone().map(|base| (base, saved.manifest.record.footing.clone())),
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
    fault::checkpoint("undo:admitted")?;
    let (record, former) = (job.record()?, &manifest.record.lane);
    let git_dir = record.git_dir.unwrap_or_default();
    if !record.lane.cwd.join(".git").exists() {
        let _turn = job.registry.take_turn(&git_dir, Subject::Refs)?;
        worktrees::register(&job.git()?.on(&git_dir), &record.lane.cwd, Start::Detached(&manifest.start))?;
    }
    if let Some(slot) = former.slot {
        job.registry.allocate(job.lane, Need::Former { slot, ports: former.ports.clone() })?;
    }
    fault::checkpoint("undo:registered")?;
    Ok(())
}

fn survey(lane: &Destroyable, saved: &Saved) -> Result<Survey> {
    let (files, kept) = (saved.claims(lane.path())?, saved.paths(KEPT)?.into_iter().collect());
    let purpose = Purpose::Rewind { commit: &saved.manifest.start, files: &files, kept: &kept };
    Survey::take(lane.record(), lane.checkout(), purpose)
}

/// The slug and branch as they were. A branch that is no longer the lane's is used only if it is free and has not
/// moved.
fn names(job: &Job, lane: &Destroyable, manifest: &Manifest) -> Result<(Arc<Reservation>, bool)> {
    let (former, checkout) = (&manifest.record, lane.checkout());
    // A lane that was saved while it was being brought back had no branch yet.
    let wanted =
        former.lane.own_branch.clone().or(lane.lane().own_branch.clone()).unwrap_or(former.lane.slug.to_string());
    let turn = job.registry.take_turn(&checkout.git_dir, Subject::Names)?;
    let taken = Taken::read(&job.host, &turn, &checkout.git_dir, Some(job.lane))?;
    let keeps_slug = lane.lane().is_being_brought_back() || taken.has_slug(&former.lane.slug);
    let slug = if keeps_slug { &lane.lane().slug } else { &former.lane.slug };
    let refs = Refs::read(&checkout.repo, &[refs::family(&wanted)])?;
    let is_movable = lane.lane().own_branch.as_ref() == Some(&wanted)
        && !base::is_protected(&wanted, former.lane.base_branch.as_deref());
    let numbered = (2..1000).map(|number| format!("{wanted}-{number}"));
    let flat = Slug::from_title(&wanted);
    let unprefixed = flat.variants().take(1000).map(|name| name.to_string());
    for branch in std::iter::once(wanted.clone()).chain(numbered).chain(unprefixed) {
        let owns = match naming::check_branch(&refs, &checkout.worktrees, &taken, &branch, lane.path()) {
            Ok(false) => branch != wanted || former.owns_branch || former.lane.is_being_brought_back(),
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
        return Ok((turn.reserve(Reservation { lane: job.lane, slug: slug.clone(), branch }), owns));
    }
    Err(Error::new(Code::BranchBusy, format!("no branch named after {wanted} is free"))
        .hint("delete one that you no longer need"))
}

fn act(job: &Job, lane: &Destroyable, survey: &Survey, saved: &Saved, plan: &Rewind) -> Result<()> {
    job.progress("restoring");
    job.warn(restore::restore(&*job.registry, lane, survey, saved, plan)?);
    restore_relations(job, saved.id, &plan.branch)?;
    let effect = effect_of(&job.host, saved.id)?;
    let former = &saved.manifest.record.lane;
    // Caches were not saved, so `install` and `bootstrap` are due again. The data is back as it was.
    let mut setup = saved.manifest.record.setup.clone();
    setup.done.retain(|hook| !hook.prepares_files());
    setup.installed.clone_from(&lane.record().setup.installed);
    setup.problem = None;
    (setup.is_for_trial, setup.is_for_merge) = (false, false);
    // An env file that stayed in place may have the keys of a newer `lane.env`.
    let newer = &lane.record().setup.lane_env;
    setup.lane_env.retain(|(key, _)| newer.iter().all(|(newer, _)| newer != key));
    setup.lane_env.splice(..0, newer.iter().cloned());
    setup.written.include(&lane.record().setup.written);
    job.write(|tables| {
        tables.set_setup(job.lane, &setup)?;
        tables.set_names(job.lane, plan)?;
        if let (Some((base, footing)), Some(Effect::Merged(landing))) = (&plan.base, &effect) {
            tables.set_base(job.lane, base, &landing.footing_of(footing, saved.manifest.head.as_deref()))?;
        }
        tables.set_stage(job.lane, former.stage.as_deref())?;
        tables.set_stages(job.lane, &saved.manifest.stages)?;
        tables.set_notes(job.lane, former.notes.as_deref())?;
        status::rest(tables, job.lane)?;
        let to = if saved.has_later_files() { UndoState::Saved } else { UndoState::Dropping };
        if let Some((_, summary)) = tables.undo_record(saved.id)?.filter(|_| to == UndoState::Saved) {
            tables.describe_undo_record(saved.id, &Summary { action: RESTORED.into(), ..summary })?;
        }
        tables.move_undo_record(saved.id, UndoState::Restoring, to)?;
        tables.close_journal(job.lane)
    })?;
    if saved.has_later_files() {
        job.note(format!("record {} stays, for the newer files in {}", saved.id, saved.folder.join(LATER).display()));
    }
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
