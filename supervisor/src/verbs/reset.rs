//! `reset`: puts the lane's branch at the current base with a clean tree. Once it is journalled it only goes forward.

use std::sync::Arc;

use ccam_protocol::{Action, Blocker, Code, Discarded, Error, Reply, Slug, Verb, advice, request};
use ccam_state::{Intent, Rewind, Setup};

use crate::consent::{self, Consent};
use crate::databases::{self, Copied};
use crate::failure::Result;
use crate::fault;
use crate::files::named;
use crate::git::refs::{self, Refs};
use crate::git::{base, index, submodules};
use crate::host::label;
use crate::job::Job;
use crate::lane::{checkout_hook, row, setup, stacking};
use crate::profile::trust;
use crate::repository::naming::{self, Taken};
use crate::stack::boot;
use crate::turns::{Reservation, Subject};
use crate::undo::record::{KEPT, Saved};
use crate::undo::save::Pending;
use crate::undo::snapshot::{Snapshot, not_saved};
use crate::undo::{amend, recovery};
use crate::worktree::rewind::{self, Head};
use crate::worktree::survey::{Purpose, Survey};
use crate::worktree::{self, Destroyable, footing, preflight};

pub fn run(job: &Job, request: request::Reset) -> Result<Reply> {
    let mut snapshot = Snapshot::new(job, "reset");
    let outcome = reset(job, request, &mut snapshot);
    let discarded = snapshot.finish(outcome)?;
    Ok(Reply::Discarded(Discarded { notices: job.take_notices(), ..discarded }.into()))
}

fn reset(job: &Job, request: request::Reset, snapshot: &mut Snapshot) -> Result<Discarded> {
    let expect = request.expect.as_deref();
    let consent = Consent { confirm: request.confirm, force: &request.force, expect, expect_work: None };
    let record = job.record()?;
    worktree::check_kind_and_root(&job.host, &record.lane)?;
    if record.lane.cwd.symlink_metadata().is_err() {
        consent::check(preflight::bare(Action::Reset, &record.lane), &Consent { expect: None, ..consent })?;
    }
    let lane = job.guard()?;
    let title = request.title.as_deref().map(row::title).transpose()?;
    let next = next_work(job, &lane, request.slug.as_deref(), title)?;
    let on_new_branch = next.is_some();
    let title = title.or(next.as_ref().map(|next| next.slug.as_str())).map(String::from);
    let (slug, branch, owns_branch) = match &next {
        Some(next) => (next.slug.clone(), next.branch.clone(), true),
        None => (lane.lane().slug.clone(), own_branch(&lane)?, lane.record().owns_branch),
    };
    let had_stack = job.host.stack(lane.lane()).is_some_and(|stack| !stack.is_empty());
    let (lane, survey) = consent::clear(job, lane, Purpose::Reset { on_new_branch }, &consent, snapshot)?;
    let base = survey.history.base.clone().ok_or_else(|| no_base(&lane))?;

    job.progress("saving for undo");
    let id = snapshot.before_discarding(&lane, &survey)?;
    job.data().save(id, request.force.lifts(Blocker::RedisUnreachable)).map_err(not_saved)?;
    let plan = Rewind {
        commit: base.commit.clone(),
        slug,
        title,
        branch,
        owns_branch,
        base: Some(footing::on(lane.record(), &base)),
        saved_in: Some(id),
        saved_objects: survey.objects(),
    };
    job.write(|tables| {
        databases::hand_over(tables, job.lane, id, true)?;
        Pending::publish(id, tables).and_then(|_| job.journal(tables, Intent::Reset { rewind: plan.clone() }))
    })?;
    fault::checkpoint("reset:journalled")?;
    job.data().put_away(Some(id), Copied::JustNow);
    let acted = amend::catch_up(&job.host, id, lane.path()).and_then(|()| act(job, &lane, &survey, &plan, snapshot));
    acted.map_err(|error| recovery::stopped_halfway(job, error, id))?;
    job.warn(footing::note(lane.record(), &base));
    job.note(format!("now at {}", base.describe()));
    job.warn(base.local_lead(&lane.checkout().repo)?);

    let done = advice!["the reset is done (", Verb::Undo.with(id), " takes it back)"];
    let runtime =
        boot::or_only_set_up(job, request.up, snapshot).map_err(|error| setup::lane_stays(lane.lane(), done, error))?;
    if had_stack && !request.up {
        job.note(format!("the stack was stopped; {} starts it, as `reset --up` would have", Verb::Up.of(job.lane)));
    }
    let lane = job.host.shown(job.lane)?;
    Ok(Discarded { action: Action::Reset, lane, counts: survey.counts(), undo: Some(id), runtime, notices: Vec::new() })
}

pub fn resume(job: &Job, plan: &Rewind) -> Result<()> {
    let lane = job.guard()?;
    // The base's rules may be in force already, and must not turn what was ignored into something to discard.
    let kept = plan.saved_in.map(|id| Saved::open(&job.host.root, id)?.paths(KEPT)).transpose()?.unwrap_or_default();
    let survey = Survey::take(
        lane.record(),
        lane.checkout(),
        Purpose::Rewind { commit: &plan.commit, files: &[], kept: &kept.into_iter().collect() },
    )?;
    recovery::save_newer_work(job, &lane, &survey, plan, None)?;
    let mut snapshot = Snapshot::new(job, "setup");
    let outcome = act(job, &lane, &survey, plan, &mut snapshot);
    snapshot.finish(outcome)
}

fn act(job: &Job, lane: &Destroyable, survey: &Survey, plan: &Rewind, snapshot: &mut Snapshot) -> Result<()> {
    job.progress("checking out");
    let (git, history) = (lane.checkout().git(), &survey.history);
    if let Some(record) = plan.saved_in {
        job.warn(stacking::release_children(job, lane, history.tip.as_deref(), record).err().map(|it| it.message));
    }
    rewind::discard(lane, survey)?;
    let head = rewind::check_out_surveyed(lane, survey, &plan.commit)?;
    rewind::move_branch(&*job.registry, lane, survey, plan, &plan.commit, &[])?;
    if head == Head::Detached || lane.checkout().worktree.branch.as_ref() != Some(&plan.branch) {
        rewind::attach_head(lane, &plan.branch)?;
    }
    job.refresh_index_later(&git, rewind::admin_dir(lane)?)?;
    job.warn(submodules::populate(&git, lane.lane().source_repo.as_deref()));
    fault::checkpoint("reset:done")?;
    job.write(|tables| {
        tables.set_names(job.lane, plan)?;
        let (repository, base) = (trust::repository_of(lane.lane()), lane.lane().base_branch.as_deref());
        let is_foreign = lane.record().setup.is_foreign && tables.is_foreign(repository, base.unwrap_or_default())?;
        tables.set_setup(
            job.lane,
            &Setup { done: Vec::new(), is_foreign, problem: None, ..lane.record().setup.clone() },
        )?;
        row::start_afresh(tables, job.lane)?;
        tables.disown_test_results(job.lane)?;
        tables.close_journal(job.lane)
    })?;
    job.host.publish_lane(job.lane)?;
    checkout_hook::run(job, &history.config, &lane.checkout().git_dir, history.head.as_deref(), &plan.commit, snapshot);

    // A path inside a submodule is a matter for that submodule's rules.
    let survivors: Vec<_> =
        survey.inventory.kept.iter().filter(|path| !survey.inventory.is_in_submodule(path)).collect();
    let still_ignored = index::ignored(&git, survivors.iter().map(|path| path.as_path())).unwrap_or_default();
    let exposed: Vec<_> = survivors.into_iter().filter(|path| !still_ignored.contains(*path)).collect();
    job.warn(
        (!exposed.is_empty()).then(|| format!("kept, but the base does not ignore: {}", named(exposed.into_iter()))),
    );
    Ok(())
}

fn own_branch(lane: &Destroyable) -> Result<String> {
    let branch = lane.lane().own_branch.clone().unwrap_or_default();
    if base::is_protected(&branch, lane.lane().base_branch.as_deref()) {
        return Err(Error::new(Code::Blocked, format!("{} is on {branch}, which is never moved", label(lane.lane())))
            .hint("start on a new branch with --slug"));
    }
    naming::check_branch(&Refs::default(), &lane.checkout().worktrees, &Taken::default(), &branch, lane.path())?;
    Ok(branch)
}

/// The slug and branch of the next piece of work, unless the lane keeps those that it has. As in `add`, a title's slug
/// is numbered if it is taken.
fn next_work(
    job: &Job,
    lane: &Destroyable,
    slug: Option<&str>,
    title: Option<&str>,
) -> Result<Option<Arc<Reservation>>> {
    let wanted = slug.map(|slug| Slug::try_from(slug.to_owned())).transpose()?.or(title.map(Slug::from_title));
    let Some(wanted) = wanted.filter(|wanted| *wanted != lane.lane().slug) else { return Ok(None) };
    let settings = job.requester.settings(&job.host.root)?;
    let prefix = settings.branch_prefix();
    refs::check_prefix(prefix)?;
    let patterns = [refs::family(prefix), naming::on_remotes(prefix, &wanted)];
    let turn = job.registry.take_turn(&lane.checkout().git_dir, Subject::Names)?;
    let taken = Taken::read(&job.host, &turn, &lane.checkout().git_dir, Some(job.lane))?;
    let refs = Refs::read(&lane.checkout().repo, &patterns)?;
    let is_free = |slug: &Slug| {
        let branch = format!("{prefix}{slug}");
        refs.branch(&branch).or(refs.variant_of(&branch)).is_none()
            && !taken.has_slug(slug)
            && taken.owner_of(&branch).is_none()
    };
    let chosen = wanted.variants().take_while(|_| slug.is_none()).find(is_free).unwrap_or(wanted.clone());
    let branch = format!("{prefix}{chosen}");
    naming::check_branch(&refs, &lane.checkout().worktrees, &taken, &branch, lane.path())?;
    if !is_free(&chosen) {
        return Err(Error::new(Code::Exists, format!("a lane called {chosen} or a branch {branch} exists already"))
            .hint("choose another --slug"));
    }
    job.warn(naming::shadowing(&refs, &branch));
    Ok(Some(turn.reserve(Reservation { lane: job.lane, slug: chosen, branch })))
}

fn no_base(lane: &Destroyable) -> Error {
    let base = lane.lane().base_branch.as_deref().unwrap_or_default();
    Error::new(Code::BadBase, format!("the base of {}, '{base}', no longer exists", label(lane.lane())))
        .hint(advice!["choose another with ", Verb::Set.of(lane.lane().id).with("--base").with("BRANCH")])
}
