//! The steps that reset and remove share before they save: count, check, stop the stack, and count again.

use std::sync::OnceLock;
use std::time::Duration;

use ccam_protocol::{Advice, Blocker, Code, Details, Error, Force, Preflight, Verb, advice};
use ccam_state::StoredLane;

use crate::failure::Result;
use crate::git::{Config, base};
use crate::host::label;
use crate::job::Job;
use crate::repository::fetch;
use crate::stack::stop;
use crate::undo::snapshot::Snapshot;
use crate::watcher::Tree;
use crate::worktree::Destroyable;
use crate::worktree::preflight::{self, Subject};
use crate::worktree::survey::{Fetch, Purpose, Survey};
use crate::{fault, turns};

pub const HOW_TO_CONFIRM: &str = "send `confirm: true`";

/// A reset looks at the lane while it fetches. If the fetch outlasts that by more than this, the look is taken again.
const FRESH: Duration = Duration::from_millis(15);

pub struct Consent<'a> {
    pub confirm: bool,
    pub force: &'a Force,
    pub expect: Option<&'a str>,
    /// In place of a fingerprint, after a verb that has moved the base: the digest of the lane's work.
    pub expect_work: Option<&'a str>,
}

/// A refusal by the first count stops nothing.
pub fn clear(
    job: &Job,
    lane: Destroyable,
    purpose: Purpose,
    consent: &Consent,
    snapshot: &mut Snapshot,
) -> Result<(Destroyable, Survey)> {
    let fetches = consent.confirm && matches!(purpose, Purpose::Reset { .. });
    let dropped = OnceLock::new();
    let fetch = |config: &Config| {
        let _turn = job.registry.take_turn(&lane.checkout().git_dir, turns::Subject::Fetch);
        let upstream = base::upstream(config, lane.lane().base_branch.as_deref().unwrap_or_default());
        let fetched =
            fetch::fetch(&job.host, &lane.checkout().git(), &lane.checkout().git_dir, config, &upstream, true);
        job.warn(fetched.warning);
        dropped.get_or_init(|| fetched.dropped);
    };
    let counted = count(job, &lane, purpose, consent, fetches.then_some(&fetch));
    let (lane, survey) = match counted {
        Ok(survey) if !fetches || survey.scanned_at.elapsed() < FRESH => Ok((lane.clone(), survey)),
        Err(refusal) if !fetches => Err(refusal),
        // What was refused may have passed by now, as a git command does.
        Ok(_) | Err(_) => recount(job, purpose, consent),
    }
    .map_err(|refusal| after_fetch(refusal, dropped.into_inner().unwrap_or_default(), lane.lane()))?;
    fault::checkpoint("consent:counted")?;
    if !stop::stop_everything(job, snapshot)? {
        return Ok((lane, survey));
    }
    recount(job, purpose, consent)
        .map_err(|error| Error { message: format!("{error} (found after its stack was stopped)"), ..error })
}

/// A branch that the fetch dropped may be all that held the lane's commits when preflight counted them.
fn after_fetch(refusal: Error, mut dropped: Vec<String>, lane: &StoredLane) -> Error {
    if dropped.is_empty() {
        return refusal;
    }
    dropped.sort_by_key(|change| !lane.own_branch.as_ref().is_some_and(|own| change.ends_with(own)));
    let dropped = crate::files::named(dropped.iter());
    Error { message: format!("{refusal}; to match the remote, its fetch {dropped}"), ..refusal }
}

fn recount(job: &Job, purpose: Purpose, consent: &Consent) -> Result<(Destroyable, Survey)> {
    let lane = job.guard()?;
    count(job, &lane, purpose, consent, None).map(|survey| (lane, survey))
}

fn count(job: &Job, lane: &Destroyable, purpose: Purpose, consent: &Consent, fetch: Option<Fetch>) -> Result<Survey> {
    lane.check_holds_no_other_lane(&job.host)?;
    job.progress(if fetch.is_some() { "fetching" } else { "counting" });
    let (record, checkout) = (lane.record(), lane.checkout());
    let tree = Tree::Counted(job.lane);
    let watch = consent.confirm.then(|| job.host.watcher.begin(&tree, lane.path()));
    let watched = tree.clone();
    job.afterwards(move |host| {
        host.watcher.forget(&watched);
        Ok(())
    });
    let watch = watch.as_ref().map(|watch| watch as _);
    let survey = Survey::take_with(record, checkout, purpose, watch, fetch)?;
    if !matches!(purpose, Purpose::Remove) && survey.counts().ignored > 0 {
        // What is in a reset's way lies in folders that were not watched.
        job.host.watcher.forget(&tree);
    }
    if consent.expect_work.is_some_and(|expected| expected != survey.inventory.work_digest(&checkout.worktree)) {
        return Err(stale(&format!("cannot remove {}", label(&record.lane))));
    }
    let subject = Subject { record, checkout, survey: &survey, purpose };
    let mut report = preflight::without_warnings(&job.host, &job.requester, &subject)?;
    // Only a refusal shows them.
    if objection(&report, consent).is_some() {
        preflight::add_warnings(&mut report, &job.host, &job.requester, &subject)?;
    }
    check(report, consent).map(|()| survey)
}

pub fn check(report: Preflight, consent: &Consent) -> Result<()> {
    objection(&report, consent).map_or(Ok(()), |error| Err(error.details(Details::Preflight(report.into()))))
}

fn objection(report: &Preflight, consent: &Consent) -> Option<Error> {
    let attempt = format!("cannot {} lane {} ({})", report.action, report.lane, report.slug);
    let standing: Vec<Blocker> = report.blocked.iter().copied().filter(|it| !consent.force.lifts(*it)).collect();
    let error = if consent.expect.is_some_and(|expected| expected != report.fingerprint) {
        stale(&attempt)
    } else if let Some(&first) = standing.first() {
        let names: Vec<_> = standing.iter().map(Blocker::to_string).collect();
        let facts: Vec<_> =
            report.findings.iter().filter(|it| names.contains(&it.name)).map(|it| it.message.as_str()).collect();
        let all: Vec<_> = report.blocked.iter().map(Blocker::to_string).collect();
        let forcing = if first.is_final() {
            Advice::default()
        } else {
            advice![format!(", or add --force={} to go ahead; the work is saved for ", all.join(",")), Verb::Undo]
        };
        Error::new(
            if first == Blocker::UnpushedCommits { Code::Unpushed } else { Code::Blocked },
            format!("{attempt}: {}", facts.join("; ")),
        )
        .hint(advice![way_out(first), forcing])
    } else if !consent.confirm {
        unconfirmed(&attempt)
    } else {
        return None;
    };
    Some(error)
}

pub fn stale(attempt: &str) -> Error {
    Error::new(Code::Stale, format!("{attempt}: it has changed since it was counted"))
        .hint("look at the new counts, and try again")
}

pub fn unconfirmed(attempt: &str) -> Error {
    Error::new(Code::Confirm, format!("{attempt} without confirmation")).hint(HOW_TO_CONFIRM)
}

pub fn way_out(blocker: Blocker) -> Advice {
    let first = match blocker {
        Blocker::Adopted => return advice![Verb::Forget, " drops the lane and touches no file"],
        Blocker::Missing => return advice![Verb::Repair, " makes the folder again"],
        Blocker::UnpushedCommits => "push or merge first",
        Blocker::OperationInProgress => "finish or abort it first",
        Blocker::NestedRepository => "move it out of the lane first",
        Blocker::SubmoduleCommits => "push them from the submodule first",
        Blocker::Locked => "run `git worktree unlock` first",
        Blocker::AgentActive => "end that session first",
        Blocker::RedisUnreachable => "fix that first (forcing leaves the keys on the server, unsaved)",
        Blocker::SkipTeardown => "fix the hook first",
        Blocker::BorrowedBranch => "start on a new branch with --slug",
    };
    first.into()
}
