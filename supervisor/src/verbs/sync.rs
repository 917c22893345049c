//! `sync`: puts a lane's commits and uncommitted work on top of its base. All of it is worked out in memory first, so a
//! lane that would conflict is not touched.

use std::path::PathBuf;

use ccam_protocol::words::{count, short};
use ccam_protocol::{Code, Details, Ending, Error, Outcome, Reply, UndoId, Verb, WorkState, advice};
use ccam_state::{Effect, Intent, Syncing, Trees, UndoState};

use crate::agents::blocker;
use crate::failure::Result;
use crate::git::base::{self, Base};
use crate::git::refs::{self, head_ref};
use crate::git::standing::Standing;
use crate::git::{replay, submodules, trees};
use crate::host::label;
use crate::job::Job;
use crate::lane::setup;
use crate::merge::in_files;
use crate::undo::recovery;
use crate::undo::save::Pending;
use crate::undo::snapshot::Snapshot;
use crate::worktree::content::{self, IndexCopy, LargeFiles};
use crate::worktree::inventory::Class;
use crate::worktree::survey::{Purpose, Survey};
use crate::worktree::{Destroyable, carry, footing};
use crate::{fault, review};

/// Its base has been fetched.
pub fn run(job: &Job) -> Result<Reply> {
    let mut snapshot = Snapshot::new(job, "sync");
    let outcome = sync(job, &mut snapshot);
    snapshot.finish(outcome).map(|outcome| job.reply_with(outcome))
}

fn sync(job: &Job, snapshot: &mut Snapshot) -> Result<Outcome> {
    job.usable_lane()?;
    let lane = job.guard()?;
    let (record, checkout) = (lane.record(), lane.checkout());
    let outcome = |ending, message: String| Outcome::new(job.lane, &record.lane.slug, ending, message);
    let survey = Survey::take(record, checkout, Purpose::Reset { on_new_branch: false })?;
    let (base, standing) = examine(job, &lane, &survey)?;

    job.warn(base.missed_on_remote(&checkout.repo)?.filter(|_| record.footing.parent.is_none()));
    let busy_agent = blocker::sessions(&job.host, &job.requester, job.lane)?.busy();
    if standing.is_up_to_date() {
        let (name, footing) = footing::on(record, &base);
        // The base's tip may be a commit of this very lane, which must stay its own if the base is wound back. Only a
        // parent is rewritten as a matter of course.
        if footing.parent.is_some() && standing.ahead > 0 || footing::is_replacement(record, &base) {
            job.write(|tables| tables.set_base(job.lane, &name, &footing))?;
            job.warn(footing::note(record, &base));
        }
        if busy_agent.is_none() {
            setup::reinstall(job, snapshot)?;
        }
        return Ok(outcome(Ending::Unchanged, format!("up to date with {}", base.found_as)));
    }
    if let Some(fact) = busy_agent {
        return Err(refusal(&lane, Code::Blocked, &fact).hint("wait until its turn has ended"));
    }

    job.progress("rebasing");
    let (new_head, how) = new_commits(&lane, &survey, &base, &standing)?;
    if standing.own.is_empty() || new_head == base.commit {
        let progress = review::one(&job.host, &job.requester, record)?.and_then(|it| it.progress);
        if progress.is_some_and(|it| it.work == WorkState::Merged) {
            let message = format!("merged already; {} takes it away", Verb::Remove.with("--merged"));
            return Ok(outcome(Ending::Unchanged, message));
        }
    }
    let how =
        standing.describe_dropped(&checkout.repo)?.into_iter().fold(how, |how, dropped| format!("{how}, {dropped}"));
    let syncing = plan(&lane, &survey, &base, &standing, new_head)?;
    snapshot.note_effect(Effect::Rewritten { head: syncing.new_head.clone() });
    let id = snapshot.before_changing(&lane, &survey)?;
    job.write(|tables| {
        Pending::publish(id, tables)?;
        job.journal(tables, Intent::Sync { record: id, syncing: syncing.clone() })
    })?;
    fault::checkpoint("sync:journalled")?;
    if let Err(changed) = check_unchanged(job, &survey.inventory.work_digest(&checkout.worktree)) {
        job.write(|tables| {
            tables.move_undo_record(id, UndoState::Saved, UndoState::Dropping)?;
            tables.close_journal(job.lane)
        })?;
        return Err(changed);
    }
    resume(job, id, &syncing)?;
    job.warn(footing::note(record, &base));
    let done = advice!["the sync is done (", Verb::Undo.with(id), " takes it back)"];
    setup::reinstall(job, snapshot).map_err(|error| setup::lane_stays(&record.lane, done, error))?;
    Ok(Outcome { undo: Some(id), ..outcome(Ending::Synced, how) })
}

/// Git would refuse to overwrite an edit too, but only once the sync can no longer be called off.
fn check_unchanged(job: &Job, work_digest: &str) -> Result<()> {
    let lane = job.guard()?;
    if content::scan(lane.checkout())?.work_digest(&lane.checkout().worktree) == work_digest {
        return Ok(());
    }
    Err(refusal(&lane, Code::Stale, "it changed just now").hint("sync it again"))
}

fn refusal(lane: &Destroyable, code: Code, fact: &str) -> Error {
    Error::new(code, format!("cannot sync {}: {fact}", label(lane.lane())))
}

fn examine(job: &Job, lane: &Destroyable, survey: &Survey) -> Result<(Base, Standing)> {
    let (record, checkout) = (lane.record(), lane.checkout());
    let is_unmerged = survey.inventory.changes.iter().any(|change| change.is_unmerged());
    if let Some(operation) = survey.operation.or(is_unmerged.then_some("resolving a conflict")) {
        return Err(
            refusal(lane, Code::Blocked, &format!("{operation} is in progress")).hint("finish or abort it first")
        );
    }
    let own = record.lane.own_branch.as_deref().unwrap_or_default();
    if checkout.worktree.branch.as_deref() != Some(own) {
        return Err(refusal(lane, Code::Blocked, &format!("its own branch, {own}, is not checked out"))
            .hint(format!("run `git switch {own}` in it, or rebase the other branch with git")));
    } else if base::is_protected(own, record.lane.base_branch.as_deref()) {
        return Err(
            refusal(lane, Code::Blocked, &format!("it is on {own}, which is never moved")).hint("use `git pull` in it")
        );
    }
    let no_base = || {
        refusal(lane, Code::BadBase, "it has no base that shares its history")
            .hint(advice!["choose one with ", Verb::Set.of(job.lane).with("--base").with("BRANCH")])
    };
    let (base, head) = survey.history.base.clone().zip(survey.history.head.as_ref()).ok_or_else(no_base)?;
    let standing = Standing::of(&checkout.repo, head, &base.commit, footing::past(record, &base))?;
    Ok((base, standing.ok_or_else(no_base)?))
}

/// The new tip, and in words how it came about.
fn new_commits(lane: &Destroyable, survey: &Survey, base: &Base, standing: &Standing) -> Result<(String, String)> {
    let (git, config) = (lane.checkout().git(), &survey.history.config);
    let branch = lane.lane().own_branch.as_deref().unwrap_or_default();
    let (found_as, place) = (&base.found_as, base.describe());
    let was_pushed = was_pushed(lane, survey, standing)?.then_some("its branch was pushed");
    let reason_to_merge = was_pushed.or(standing.has_merge_commits().then_some("it holds merge commits"));
    let (replayed, how, by_hand) = match reason_to_merge {
        Some(reason) => (
            replay::merge(&git, config, standing, &format!("Merge {found_as} into {branch}\n"))?,
            format!("merged {place} in, since {reason}"),
            format!("git merge {found_as}"),
        ),
        None => (
            replay::rebase(&git, config, standing)?,
            match standing.own.len() {
                0 => format!("moved to {place}"),
                commits => format!("rebased {} on {place}", count(commits, "commit")),
            },
            rebase_by_hand(base, standing),
        ),
    };
    let hint = format!("in the lane, run `{by_hand}`, and resolve the conflict");
    Ok((replayed.map_err(|files| conflict(lane, "it", base, &files).hint(hint))?, how))
}

/// A plain `git rebase` would take the commits of a former base along.
fn rebase_by_hand(base: &Base, standing: &Standing) -> String {
    format!("git rebase --autostash --onto {} {}", base.found_as, short(&standing.fork))
}

/// Whether the remote's branch has commits of the lane's that the base lacks, so that a rebase would need a forced
/// push.
fn was_pushed(lane: &Destroyable, Survey { history, .. }: &Survey, standing: &Standing) -> Result<bool> {
    let (git, branch) = (&lane.checkout().repo, lane.lane().own_branch.as_deref().unwrap_or_default());
    let upstream = base::upstream(&history.config, branch).tracking_ref;
    let namesake = history.remote_branch(branch).map(|name| format!("refs/remotes/{name}"));
    let count = |more: &[String]| {
        git.run(["rev-list", "--count", "--ignore-missing", &standing.head, "--not", &standing.base])
            .args(more)
            .arg("--")
            .text()
    };
    Ok(history.config.has_remote() && count(&Vec::from_iter(namesake.into_iter().chain([upstream])))? != count(&[])?)
}

fn conflict(lane: &Destroyable, what: &str, base: &Base, files: &[PathBuf]) -> Error {
    refusal(lane, Code::Conflict, &format!("{what} conflicts with {}{}", base.found_as, in_files(files)))
        .details(Details::Conflict { files: trees::names(files) })
}

/// Carries what is staged, and then all the files, over to the new tip.
fn plan(lane: &Destroyable, survey: &Survey, base: &Base, standing: &Standing, new_head: String) -> Result<Syncing> {
    let old_head = standing.head.as_str();
    let (git, work) = (lane.checkout().git(), content::uncommitted(&survey.inventory));
    let (mut from, mut to) = (Trees::clean(old_head), Trees::clean(&new_head));
    if work.dirty + work.untracked > 0 {
        let copy = IndexCopy::of(&git, lane.checkout())?;
        from = Trees { index: copy.tree()?, files: copy.add(&work, LargeFiles::StoodInFor)?.tree()? };
        let new_tip = trees::stand_in(&git, &new_head, [old_head])?;
        let carried = |tree: &str| {
            let merged = trees::merge(&git, &new_tip, &trees::stand_in(&git, tree, [old_head])?)?;
            let hint =
                format!("in the lane, commit it, run `{}`, and resolve the conflict", rebase_by_hand(base, standing));
            merged.map_err(|files| conflict(lane, "its uncommitted work", base, &files).hint(hint))
        };
        to = Trees { files: carried(&from.files)?, index: carried(&from.index)? };
    }

    let changes = trees::changes(&git, &from.files, &to.files)?;
    carry::check_way_is_clear(lane.path(), &changes)?;
    let edits = survey.inventory.files.iter().filter(|file| !matches!(file.class, Class::Unlisted | Class::Spared));
    let mut edits = edits.map(|file| &file.path).chain(survey.inventory.changes.iter().map(|change| &change.path));
    if changes.iter().any(|change| change.is_submodule)
        && (!survey.submodule_commits.is_empty() || edits.any(|path| survey.inventory.is_in_submodule(path)))
    {
        return Err(refusal(lane, Code::Blocked, "the base moves a submodule, and a submodule has work of its own")
            .hint("commit and push that work first"));
    }
    let (base, footing) = footing::on(lane.record(), base);
    Ok(Syncing { old_head: old_head.into(), new_head, from, to, base, footing })
}

/// Every step is safe to repeat, and keeps what was written in the lane meanwhile.
pub fn resume(job: &Job, record: UndoId, syncing: &Syncing) -> Result<()> {
    act(job, syncing).map_err(|error| recovery::stopped_halfway(job, error, record))
}

fn act(job: &Job, Syncing { old_head, new_head, from, to, base, footing }: &Syncing) -> Result<()> {
    let lane = job.guard()?;
    let (git, branch) = (lane.checkout().git(), lane.lane().own_branch.as_deref().unwrap_or_default());
    let tip = refs::commit_of(&git, &head_ref(branch))?.unwrap_or_default();
    if tip == *old_head && lane.checkout().worktree.branch.as_deref() == Some(branch) {
        carry::in_lane(&lane, from, to, LargeFiles::StoodInFor)?;
        refs::move_branch(&git, branch, Some(old_head), new_head, &format!("ccam sync: onto {base}"))?;
        fault::checkpoint("sync:moved")?;
    } else if !refs::holds(&git, &tip, new_head)? {
        return Err(refusal(&lane, Code::Stale, "it has got another commit meanwhile"));
    }
    if trees::changes(&git, &from.files, &to.files)?.iter().any(|change| change.is_submodule) {
        job.warn(submodules::populate(&git, lane.lane().source_repo.as_deref()));
    }
    job.write(|tables| tables.set_base(job.lane, base, footing).and_then(|_| tables.close_journal(job.lane)))?;
    job.host.publish_lane(job.lane).map(drop)
}
