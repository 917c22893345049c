//! What a trial has learnt of one of its lanes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ccam_protocol::{Advice, Code, Details, Error, Hook, Ports, Problem, ProblemKind, Verb};

use crate::lane::log_tail;
use crate::profile::pattern;

pub const SEARCHED_LINES: usize = 2000;
const LAST_LINES: usize = 16;
const FIRST_ERRORS: usize = 6;

pub const DECLARE_IT: &str =
    "add a name for that port to PORTS and give the program its variable in boot.sh, or turn that listener off";

#[derive(Default)]
pub struct Sheet {
    pub top: PathBuf,
    pub ports: Ports,
    pub problems: Vec<Problem>,
    /// A step failed, so the later ones cannot be tried.
    pub is_stuck: bool,
    pub is_migrated: bool,
    /// After a start that failed.
    pub is_every_service_alive: bool,
    /// The name of each port that answered HTTP, and the status.
    pub pages: Vec<(String, u16)>,
    /// The databases that the profile shares on purpose, by name or by key.
    pub shared: Vec<String>,
    pub seen: Seen,
}

/// What the lane's processes were seen to use.
#[derive(Default)]
pub struct Seen {
    /// Every port that they have listened on.
    pub listening: BTreeSet<u16>,
    /// The ports of this machine that they connected to, apart from the servers of the lane's databases.
    pub reached: BTreeSet<u16>,
    /// Those that were reached after the set-up, when no package is being fetched.
    pub reached_by_app: BTreeSet<u16>,
    /// The databases that they used and that are not the lane's, each with its server.
    pub other_databases: BTreeSet<(String, String)>,
    pub paths: BTreeSet<PathBuf>,
    /// Those written after the set-up.
    pub written: BTreeSet<PathBuf>,
    /// The undeclared ports that the running stack holds, each with its program.
    pub side_ports: Vec<(u16, String)>,
}

pub fn error(kind: ProblemKind, message: impl Into<String>, fix: impl Into<String>) -> Problem {
    Problem { error: true, message: message.into(), kind: Some(kind), fix: Some(fix.into()), ..Problem::default() }
}

pub fn warning(kind: ProblemKind, message: impl Into<String>, fix: impl Into<String>) -> Problem {
    Problem { error: false, ..error(kind, message, fix) }
}

/// A trial's lanes are gone by the time that the user reads of them, so no message may name one.
pub fn without_lane(text: &str) -> String {
    let text = pattern(r"lane \d+ \(trial-\w+\)").replace_all(text, "a trial lane");
    pattern(r"(ccamctl \w+) \d+").replace_all(&text, "$1 LANE").into()
}

/// The log's end, after the first errors that came before it. Many tools print their usage after the cause.
pub fn telling_lines(log: &Path) -> Vec<String> {
    let mut lines = log_tail::end_of(log, SEARCHED_LINES);
    let end = lines.split_off(lines.len().saturating_sub(LAST_LINES));
    lines.retain(|line| line.to_lowercase().contains("error"));
    lines.truncate(FIRST_ERRORS);
    lines.extend((!lines.is_empty()).then(|| "…".into()));
    [lines, end].concat()
}

impl Sheet {
    /// The services are running, and a declared port was never opened.
    fn has_silent_port(&self) -> bool {
        self.is_every_service_alive && self.ports.values().any(|port| !self.seen.listening.contains(port))
    }

    pub fn listens_elsewhere(&self) -> bool {
        self.has_silent_port() && self.seen.listening.iter().any(|port| !self.ports.values().any(|it| it == port))
    }

    /// `hook` is the one that was running, if any.
    pub fn fail(&mut self, failure: Error, hook: Option<Hook>) {
        let file = hook.or((failure.code == Code::Unhealthy).then_some(Hook::Boot)).map(|hook| format!("{hook}.sh"));
        // The lane's logs go with it.
        let leads_to_log = |hint: &&Advice| hint.named_log().is_some() || hint.steps().any(|it| it.verb == Verb::Logs);
        let hint = failure.hint.as_ref().filter(|hint| !leads_to_log(hint));
        let fix = match (hint, failure.code) {
            (Some(hint), _) => without_lane(&hint.to_string()),
            (None, Code::Unhealthy) if self.has_silent_port() => {
                "mend what the log shows; each service must listen on its port's variable within HEALTH_TIMEOUT".into()
            }
            (None, _) => "mend what the log shows".into(),
        };
        let log = match failure.details.as_deref() {
            Some(Details::Log { log, .. }) => telling_lines(log),
            _ => Vec::new(),
        };
        let kind = if failure.code == Code::Shared { ProblemKind::SharedDatabase } else { ProblemKind::Failed };
        self.problems.push(Problem { file, log, ..error(kind, without_lane(&failure.message), fix) });
        self.is_stuck = true;
    }
}
