//! What the daemon answers when a request succeeds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::notice::Notice;
use crate::{
    Action, Check, Code, Counts, Details, Diff, Error, Hook, Lane, LaneId, Listed, Outcomes, Preflight, ProfileChecked,
    ProfileMade, PurgePreflight, Purged, Runtime, Session, Slug, Timestamp, UndoId, Vacuumed, Verdict,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// `add`, `undo`.
    Prepared(Box<Prepared>),
    /// `add` with `dry_run`.
    Plan(Plan),
    /// `adopt`, `set`, `clear`.
    Lane(Box<Lane>),
    Forgotten {
        lane: Box<Lane>,
        notices: Vec<Notice>,
    },
    Show(Box<Listed>),
    List(Vec<Listed>),
    Path {
        path: PathBuf,
    },
    Preflight(Box<Preflight>),
    /// `reset`, `remove`.
    Discarded(Box<Discarded>),
    Diff(Diff),
    /// `test`, `sync`, `merge`, `remove` with `merged`, and the `undo` of an `add` with `take`.
    Outcomes(Outcomes),
    /// `undo` with `list`, newest first.
    Records(Vec<UndoRecord>),
    /// What `repair` did, and as warnings what it could not.
    Repaired {
        notices: Vec<Notice>,
    },
    Gc(Collected),
    /// `up`, `runtime`.
    Runtime(Box<Runtime>),
    /// `up` and `hook` with `no_wait`.
    Accepted {
        lane: LaneId,
    },
    Down {
        lanes: Vec<Stopped>,
    },
    Logs(Logs),
    Hook(HookRan),
    /// In JSON, the variables alone.
    Env {
        variables: BTreeMap<String, String>,
        notices: Vec<Notice>,
    },
    Launch(Launch),
    Trusted(Trusted),
    ProfileMade(ProfileMade),
    ProfileChecked(ProfileChecked),
    /// Newest first.
    Sessions(Vec<Session>),
    /// `preflight` for `purge`.
    PurgePreflight(PurgePreflight),
    Purged(Purged),
    Vacuumed(Vacuumed),
    Doctor(Vec<crate::Check>),
    Subscribed {},
    Daemon(DaemonStatus),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prepared {
    pub lane: Lane,
    /// The commit that is checked out, once there is one.
    pub head: Option<String>,
    /// Whether a checkout that was made ahead of time could be used.
    pub from_spare: bool,
    /// The stack, if it was brought up.
    pub runtime: Option<Runtime>,
    /// Newer work that `undo` had to save first.
    pub saved: Option<UndoId>,
    /// Why the set-up was skipped.
    pub review: Option<crate::Review>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub slug: Slug,
    pub path: PathBuf,
    pub branch: String,
    pub branch_exists: bool,
    pub base: String,
    pub commit: String,
    pub estimated_bytes: u64,
    pub free_bytes: u64,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discarded {
    pub action: Action,
    /// After a reset; before a remove.
    pub lane: Lane,
    pub counts: Counts,
    /// Absent only for a lane that never had a checkout.
    pub undo: Option<UndoId>,
    /// The stack, if a reset brought it up.
    pub runtime: Option<Runtime>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UndoRecord {
    pub id: UndoId,
    pub lane: LaneId,
    pub slug: Slug,
    pub title: String,
    /// The verb that saved it: `reset`, `remove`, `sync`, `merge`, `take`, or `undo` for newer work that was in the
    /// way.
    pub action: String,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub counts: Counts,
    pub bytes: u64,
    pub path: PathBuf,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Collected {
    pub records: u64,
    pub spares: u64,
    pub templates: u64,
    pub bytes: u64,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stopped {
    pub lane: LaneId,
    pub slug: Slug,
    pub was_running: bool,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub service: String,
    pub line: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logs {
    /// The logs that were read.
    pub services: Vec<String>,
    /// Every log that the lane has.
    pub available: Vec<String>,
    pub lines: Vec<LogLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookRan {
    pub lane: LaneId,
    pub hook: Hook,
    pub log: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DaemonStatus {
    pub pid: u32,
    pub socket: PathBuf,
    pub root: PathBuf,
    pub version: String,
    pub protocol: u32,
    pub started_at: Timestamp,
    pub lanes: u64,
    /// The checkouts that are ready.
    pub spares: u64,
    /// The installs that are ready for one lane each.
    pub spare_installs: u64,
    /// What those take on the disk, with the installs that they are copied from.
    pub spare_bytes: u64,
    /// The migrated databases that lanes start from.
    pub templates: u64,
    pub template_bytes: u64,
}

/// Where and with what to start the command of a `run`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub cwd: PathBuf,
    /// The caller's variables that locate a repository, or that are another lane's.
    pub unset: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trusted {
    pub repository: PathBuf,
    pub profile: Option<PathBuf>,
    pub trusted: bool,
    pub notices: Vec<Notice>,
}

impl Check {
    pub fn broken(name: &str, error: Error) -> Self {
        let fix = error.hint.map(|hint| hint.to_string());
        Self { name: name.into(), verdict: Verdict::Broken, message: error.message, fix }
    }

    /// The checks, or an error that carries them if any found something broken.
    pub fn conclude(checks: Vec<Self>) -> Result<Reply, Error> {
        let mut broken: Vec<_> =
            checks.iter().filter(|it| it.verdict == Verdict::Broken).map(|it| it.name.as_str()).collect();
        broken.dedup();
        if broken.is_empty() {
            return Ok(Reply::Doctor(checks));
        }
        let error = Error::new(Code::Broken, format!("broken: {}", broken.join(", ")));
        Err(error.hint("each finding gives its fix").details(Details::Checks { checks }))
    }
}
