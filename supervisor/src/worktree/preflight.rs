//! Puts a survey into words: the counts, and whatever blocks the verb or deserves a warning.

use std::path::Path;

use ccam_protocol::words::{count, short};
use ccam_protocol::{Action, Blocker, Counts, Finding, Hook, Kind, Preflight, Samples, Warning};
use ccam_state::{Position, Record, StoredLane};

use super::Checkout;
use super::inventory::Class;
use super::survey::{Purpose, Survey};
use crate::agents::{blocker, runs};
use crate::databases::{self, Sessions};
use crate::failure::{Context, Result};
use crate::files::named;
use crate::host::Host;
use crate::process::{self, Identity};
use crate::profile::trust::{self, Unasked};
use crate::requester::Requester;

const SAMPLES: usize = 5;

/// For a lane of which git knows nothing.
pub fn bare(action: Action, lane: &StoredLane) -> Preflight {
    let mut report = Preflight {
        action,
        lane: lane.id,
        slug: lane.slug.clone(),
        kind: lane.kind,
        branch: lane.own_branch.clone(),
        head: None,
        counts: Counts::default(),
        samples: Samples::default(),
        database: None,
        databases: Vec::new(),
        redis_db: None,
        redis_keys: None,
        blocked: Vec::new(),
        warnings: Vec::new(),
        findings: Vec::new(),
        stops: Vec::new(),
        drops: Vec::new(),
        not_undoable: Vec::new(),
        fingerprint: format!("{:016x}", lane.id.0),
    };
    if lane.kind == Kind::Adopted {
        block(&mut report, Blocker::Adopted, "its folder was yours before it was a lane".into());
    }
    if action == Action::Reset && !lane.cwd.exists() {
        block(&mut report, Blocker::Missing, format!("{} is gone", lane.cwd.display()));
    }
    report
}

pub struct Subject<'a> {
    pub record: &'a Record,
    pub checkout: &'a Checkout,
    pub survey: &'a Survey,
    pub purpose: Purpose<'a>,
}

pub fn report(host: &Host, requester: &Requester, subject: &Subject) -> Result<Preflight> {
    let mut report = without_warnings(host, requester, subject)?;
    add_warnings(&mut report, host, requester, subject).map(|()| report)
}

/// All that a verb needs to decide whether it may go ahead.
pub fn without_warnings(host: &Host, requester: &Requester, subject: &Subject) -> Result<Preflight> {
    let Subject { record, checkout, survey, purpose } = *subject;
    let (inventory, history) = (&survey.inventory, &survey.history);
    let action = if let Purpose::Remove = purpose { Action::Remove } else { Action::Reset };
    let of_class = |class| first(inventory.of_class(class).map(|file| file.path.as_path()));
    let mut report = Preflight {
        branch: checkout.head_branch(&record.lane),
        head: history.head.clone(),
        counts: survey.counts(),
        samples: Samples {
            dirty: first(inventory.changes.iter().map(|change| change.path.as_path())),
            untracked: of_class(Class::Untracked),
            unpushed: history
                .unpushed
                .iter()
                .take(SAMPLES)
                .map(|it| format!("{} {}", short(&it.id), it.subject))
                .collect(),
            ignored: of_class(Class::Ignored),
        },
        fingerprint: survey.fingerprint(record, checkout),
        ..bare(action, &record.lane)
    };
    blockers(&mut report, subject);
    if let Some(sessions) = blocker::others_at_work(host, requester, record.lane.id)? {
        block(&mut report, Blocker::AgentActive, sessions);
    }
    count_data(&mut report, host, requester, record)?;

    let services = host.stack(&record.lane).map(|stack| stack.services()).transpose().to("read the lane's services")?;
    report.stops.extend(services.into_iter().flatten().filter(|it| it.alive).map(|it| format!("service {}", it.name)));
    let runs = runs::alive_apart_from(host, &record.lane, requester);
    report.stops.extend(runs.iter().filter_map(|run| Some(format!("run {} (pid {})", run.name()?, run.pid))));
    if action == Action::Remove {
        match trust::unasked(host, &record.lane, Hook::Teardown) {
            Ok(Unasked::Absent) => {}
            Ok(Unasked::Runs { .. }) => report.not_undoable.push("what the teardown hook does".into()),
            Ok(Unasked::Skipped { reason }) | Err(ccam_protocol::Error { message: reason, .. }) => {
                warn(&mut report, Warning::TeardownSkipped, format!("teardown will not run, since {reason}"));
            }
        }
        let branch = record.lane.own_branch.as_ref().filter(|_| history.may_delete_branch && history.tip.is_some());
        report.drops.extend(branch.map(|branch| format!("branch {branch}")));
        report.drops.extend((!inventory.kept.is_empty()).then(|| format!("caches: {}", named(inventory.kept.iter()))));
    }
    if !inventory.special.is_empty() {
        report.not_undoable.push(format!("sockets and pipes: {}", named(inventory.special.iter())));
    }
    Ok(report)
}

fn count_data(report: &mut Preflight, host: &Host, requester: &Requester, record: &Record) -> Result<()> {
    let lane = report.lane;
    let (mut sql, redis) =
        host.store.read(|tables| Ok((tables.databases_of_lane(lane)?, tables.redis_of_lane(lane)?)))?;
    sql.retain(|database| database.position != Position::Absent);
    report.database = sql.iter().find(|it| it.role.is_main()).map(|it| it.name.clone());
    report.databases = sql.into_iter().map(|it| it.name).collect();
    report.drops.extend(report.databases.iter().map(|name| format!("database {name}, once the undo record expires")));
    if !record.setup.written.mongo.is_empty() {
        warn(report, Warning::DatabaseStays, databases::mongo_stays(&record.setup.written.mongo));
    }
    let mut sessions = Sessions::new(&requester.env);
    for held in redis {
        let keys = databases::count_keys(&mut sessions, &held);
        if held.role.is_main() {
            (report.redis_db, report.redis_keys) = (Some(held.number), keys.clone().ok());
        }
        match keys {
            Ok(keys) => report.drops.push(format!("{} in Redis database {}", count(keys, "key"), held.number)),
            Err(_) if report.blocked.contains(&Blocker::RedisUnreachable) => {}
            Err(error) => {
                let way_out = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
                block(report, Blocker::RedisUnreachable, format!("its Redis keys cannot be saved: {error}{way_out}"));
            }
        }
    }
    Ok(())
}

fn blockers(report: &mut Preflight, Subject { record, checkout, survey, purpose }: &Subject) {
    let branch = record.lane.own_branch.as_deref().unwrap_or("the lane");
    if let unpushed @ 1.. = report.counts.unpushed {
        let verb = if unpushed == 1 { "exists" } else { "exist" };
        block(report, Blocker::UnpushedCommits, format!("{} {verb} nowhere else", count(unpushed, "commit")));
    }
    if let Some(operation) = survey.operation {
        block(report, Blocker::OperationInProgress, format!("{operation} is in progress"));
    }
    if let nested @ [_, ..] = &survey.inventory.nested_repositories[..] {
        block(report, Blocker::NestedRepository, format!("another repository lies in {}", named(nested.iter())));
    }
    if !survey.submodule_commits.is_empty() {
        let names = named(survey.submodule_commits.iter().map(|(path, _)| path));
        block(report, Blocker::SubmoduleCommits, format!("submodule {names} has commits that exist nowhere else"));
    }
    if checkout.worktree.locked {
        block(report, Blocker::Locked, "the worktree is locked".into());
    }
    let is_borrowed = record.lane.kind == Kind::Managed && !record.owns_branch;
    if is_borrowed && matches!(purpose, Purpose::Reset { on_new_branch: false }) {
        block(report, Blocker::BorrowedBranch, format!("{branch} existed before the lane, and would be moved"));
    }
}

pub fn add_warnings(
    report: &mut Preflight,
    host: &Host,
    requester: &Requester,
    subject @ Subject { record, checkout, survey, purpose }: &Subject,
) -> Result<()> {
    let history = &survey.history;
    if !history.config.has_remote() {
        warn(report, Warning::NoRemote, "the repository has no remote".into());
    }
    if let Some(fact) = bystanders(host, requester, &record.lane) {
        warn(report, Warning::ProcessesInside, fact);
    }
    let Some(branch) = &checkout.counted_branch(&record.lane).map(String::from) else { return Ok(()) };
    if report.branch.as_ref() != Some(branch) {
        warn(report, Warning::OtherBranch, off_own_branch(subject, branch));
    }
    let current = report.branch.clone().filter(|current| current != branch);
    for name in std::iter::once(branch).chain(&current) {
        if history.has_stashes_of(checkout, name)? {
            warn(report, Warning::Stashes, format!("stashes made on {name} stay in `git stash list`"));
            break;
        }
    }
    let reuses_branch = matches!(purpose, Purpose::Reset { on_new_branch: false });
    if let Some(remote) = history.remote_branch(branch).filter(|_| reuses_branch) {
        warn(
            report,
            Warning::RemoteBranchExists,
            format!("{remote} keeps the old work; --slug starts on a new branch"),
        );
    }
    Ok(())
}

fn off_own_branch(Subject { checkout, survey, purpose, .. }: &Subject, own: &str) -> String {
    let head = match &checkout.worktree.branch {
        Some(current) => format!("{current} is checked out, and is neither moved nor deleted"),
        None => "HEAD is detached".into(),
    };
    match (purpose, &survey.history.tip) {
        (Purpose::Reset { on_new_branch: false }, _) => format!("{head}; the lane goes back to its own branch, {own}"),
        (_, Some(_)) => format!("{head}; the lane's own branch is {own}"),
        (_, None) => format!("{head}; the lane's own branch, {own}, no longer exists"),
    }
}

fn block(report: &mut Preflight, blocker: Blocker, message: String) {
    report.blocked.push(blocker);
    report.findings.push(Finding { name: blocker.to_string(), message });
}

fn warn(report: &mut Preflight, warning: Warning, message: String) {
    report.warnings.push(warning);
    report.findings.push(Finding { name: warning.to_string(), message });
}

fn first<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<String> {
    paths.take(SAMPLES).map(|path| path.to_string_lossy().into()).collect()
}

/// In words, the programs that stand in the lane and that no verb will stop.
pub fn bystanders(host: &Host, requester: &Requester, lane: &StoredLane) -> Option<String> {
    let mut inside = Some(process::processes_inside(&lane.cwd)).filter(|inside| !inside.is_empty())?;
    let family = requester.family();
    let runs = runs::alive_apart_from(host, lane, requester);
    let daemon = Identity::of(std::process::id().cast_signed());
    let is_accounted_for = |it: &Identity| runs.contains(it) || daemon.as_ref() == Some(it);
    // Life is checked last, since one that exits meanwhile has no ancestors to be known by.
    let is_bystander = |found: &Identity| {
        !family.contains(found)
            && !found.is_ours()
            && !found.ancestors().iter().chain([found]).any(is_accounted_for)
            && found.is_alive()
    };
    inside.retain(|occupant| Identity::of(occupant.pid).as_ref().is_some_and(is_bystander));
    let names: Vec<_> = inside.iter().take(SAMPLES).map(|it| format!("{} (pid {})", it.name, it.pid)).collect();
    (!names.is_empty()).then(|| format!("left running in the lane: {}", names.join(", ")))
}
