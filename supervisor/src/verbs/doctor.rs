//! `doctor`: the checks that need the daemon. It changes nothing.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use ccam_protocol::words::count;
use ccam_protocol::{Check, Code, Kind, Reply, Status, Verb, Verdict, advice};
use ccam_state::{Record, UndoState};

use super::profile::{self, Here};
use crate::databases::{self, Sessions};
use crate::failure::Result;
use crate::files::{self, named};
use crate::git::Git;
use crate::host::{Host, Ours, label, observed, way_to_drop};
use crate::parallel;
use crate::profile::Profile;
use crate::requester::Requester;
use crate::undo::record;
use crate::worktree::Destroyable;

const OLDEST_GIT: [u32; 2] = [2, 39];
const LOW_DISK: u64 = 1 << 30;

pub fn run(host: &Host, requester: &Requester) -> Result<Reply> {
    let records = host.records()?;
    let one = |name: &str, check: Result<Check>| check.unwrap_or_else(|error| Check::broken(name, error));
    let mut checks = vec![one("git", git_version(requester)), one("settings", settings(host))];
    checks.extend(profile_here(host, requester));
    checks.push(one("disk", disk(host, &records)));
    let left = leftovers(host, requester, records)?;
    checks.extend(if left.is_empty() { vec![Check::ok("leftovers", "none")] } else { left });
    Check::conclude(checks)
}

fn git_version(requester: &Requester) -> Result<Check> {
    let said = Git::find(&requester.env)?.run(["version"]).text()?;
    let version = said.trim_start_matches("git version ");
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers[..] < OLDEST_GIT[..] {
        let [major, minor] = OLDEST_GIT;
        return Ok(Check::found(
            "git",
            Verdict::Broken,
            format!("{version} is too old"),
            format!("install git {major}.{minor} or later"),
        ));
    }
    Ok(Check::ok("git", version))
}

fn settings(host: &Host) -> Result<Check> {
    let settings = host.settings()?;
    let (slots, days, spares) = (settings.max_slots()?, settings.undo_days()?, settings.spares()?);
    Ok(Check::ok(
        "settings",
        format!(
            "{}, undo for {}, {} for each repository",
            count(slots, "slot"),
            count(days, "day"),
            count(spares, "spare")
        ),
    ))
}

fn profile_here(host: &Host, requester: &Requester) -> Vec<Check> {
    let see = advice![Verb::ProfileCheck, " lists them"];
    let (dir, trusted, problems) = match profile::check(host, requester, None) {
        Ok(found) => (found.dir, found.trusted, found.problems.len()),
        Err(error) if error.code == Code::BadProfile => {
            return vec![Check::found("profile", Verdict::Broken, error.message, see)];
        }
        _ => {
            return vec![Check::found(
                "profile",
                Verdict::Absent,
                "none here",
                advice![Verb::ProfileInit, " in a repository writes one"],
            )];
        }
    };
    let profile = match problems {
        0 => Check::ok("profile", dir.display().to_string()),
        _ => Check::found(
            "profile",
            Verdict::Warning,
            format!("{} has {}", dir.display(), count(problems, "warning")),
            see,
        ),
    };
    // An untrusted profile does not get to choose whom we connect to.
    let plan = || Here::find(requester, None)?.plan(requester, Some(&Profile::read(dir)?));
    let servers = trusted
        .then(plan)
        .and_then(Result::ok)
        .map(|plan| databases::check_servers(&mut Sessions::new(&requester.env), &plan));
    std::iter::once(profile).chain(servers.into_iter().flatten()).collect()
}

fn disk(host: &Host, records: &[Record]) -> Result<Check> {
    let managed: Vec<&Path> =
        records.iter().filter(|it| it.lane.kind == Kind::Managed).map(|it| it.lane.cwd.as_path()).collect();
    let lanes = ByteSize(parallel::map(&managed, |path| size_of(path)).into_iter().sum());
    let spares = ByteSize(size_of(&host.root.state_dir().join("spares")));
    let undo = ByteSize(record::list(host)?.iter().map(|record| record.bytes).sum());
    let free = files::free_bytes(host.root.path())?;
    let message = format!("lanes {lanes}, spares {spares}, undo records {undo}; {} free", ByteSize(free));
    if free < LOW_DISK {
        return Ok(Check::found(
            "disk",
            Verdict::Warning,
            message,
            advice!["remove a lane, or drop records and spares with ", Verb::Gc.with("--all")],
        ));
    }
    Ok(Check::ok("disk", message))
}

fn size_of(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).same_file_system(true).into_iter().flatten();
    entries.filter_map(|entry| entry.path().symlink_metadata().ok()).map(|found| found.blocks() * 512).sum()
}

fn leftovers(host: &Host, requester: &Requester, records: Vec<Record>) -> Result<Vec<Check>> {
    let left = |message: String, fix: ccam_protocol::Advice| Check::found("leftovers", Verdict::Warning, message, fix);
    let git = Git::find(&requester.env).ok();
    let trouble = |record: &Record| {
        let lane = observed(record.clone());
        if let Some(problem) = &record.setup.problem {
            let (fact, fix) = problem.rsplit_once("; ").unwrap_or((problem, ""));
            return Some(Check::found("lanes", Verdict::Broken, format!("in {}, {fact}", label(&lane)), fix));
        }
        match (lane.status, lane.kind) {
            (Status::Missing, Kind::Managed) => {
                let fix = advice![Verb::Repair.of(lane.id), ", or ", Verb::Remove.of(lane.id)];
                Some(left(format!("{} is missing", label(&lane)), fix))
            }
            (Status::Failed | Status::Missing, _) => {
                Some(left(format!("{} is {}", label(&lane), lane.status), way_to_drop(&lane).into()))
            }
            (Status::Provisioning, _) | (_, Kind::Adopted) => None,
            (_, Kind::Managed) => {
                Destroyable::check(host, git.as_ref()?, record.clone()).err().map(|error| Check::broken("lanes", error))
            }
        }
    };
    let mut checks: Vec<Check> = parallel::map(&records, trouble).into_iter().flatten().collect();

    let mut known: HashSet<PathBuf> =
        records.into_iter().map(|record| record.lane.cwd).chain([host.root.state_dir()]).collect();
    for state in [UndoState::Saving, UndoState::Held, UndoState::Saved, UndoState::Restoring, UndoState::Dropping] {
        known.extend(
            host.store
                .read(|tables| tables.undo_records(state))?
                .into_iter()
                .map(|(id, _)| record::folder(&host.root, id)),
        );
    }
    let spares = host.store.read(|tables| tables.spares())?;
    known.extend(spares.iter().filter_map(|(id, _)| Some(Ours::workshop(&host.root, *id).ok()?.path().into())));
    let unknown = |folder: PathBuf| -> Vec<PathBuf> {
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.is_dir() && !known.contains(path)).collect()
    };
    for (folder, what, fix) in [
        (host.root.path().into(), "no lane owns", advice![Verb::Adopt, " it, or delete it yourself"]),
        (
            host.root.state_dir().join("undo"),
            "no undo record is listed for",
            "take what you need from it, and delete it yourself".into(),
        ),
        (
            host.root.state_dir().join("trash"),
            "still in the trash:",
            advice![Verb::Gc, " empties it, or says why it cannot"],
        ),
    ] {
        let found = unknown(folder);
        checks.extend((!found.is_empty()).then(|| left(format!("{what} {}", named(found.iter())), fix)));
    }
    Ok(checks)
}
