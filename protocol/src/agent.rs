//! Coding agents: what their hooks report, and the history that is kept of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use crate::{Action, LaneId, Slug, Status, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    /// The variable that names the session to the commands that the agent runs.
    pub fn session_variable(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE_CODE_SESSION_ID",
            Self::Codex => "CODEX_THREAD_ID",
        }
    }
}

/// One session's time in one lane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// The agent's own name for it.
    pub id: String,
    pub lane: LaneId,
    pub agent: Agent,
    pub live: bool,
    /// `running`, `waiting` or `idle`; always `idle` once it is not live.
    pub status: Status,
    /// Known only while it is live.
    pub pid: Option<i32>,
    pub started_at: Timestamp,
    pub last_event_at: Timestamp,
    /// The time of its last event, once it is not live.
    pub ended_at: Option<Timestamp>,
    pub events: u64,
    pub last_tool: Option<ToolUse>,
    /// By model, subagents included.
    pub tokens: BTreeMap<String, Tokens>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub name: String,
    /// A file's path, or a command's program name.
    pub target: Option<String>,
}

/// No token is in two of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    pub fn total(&self) -> u64 {
        self.input + self.output + self.cache_read + self.cache_write
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input += more.input;
        self.output += more.output;
        self.cache_read += more.cache_read;
        self.cache_write += more.cache_write;
    }
}

/// A stage that a lane has passed through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub stage: String,
    pub entered_at: Timestamp,
}

/// What a purge deletes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryCounts {
    pub sessions: u64,
    pub events: u64,
    /// One for each message of a model.
    pub token_rows: u64,
    pub bytes_estimate: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PurgePreflight {
    pub action: Action,
    pub lane: LaneId,
    pub slug: Slug,
    pub counts: HistoryCounts,
    pub active_session_skipped: bool,
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Purged {
    pub lane: LaneId,
    pub slug: Slug,
    pub counts: HistoryCounts,
    pub active_session_skipped: bool,
    /// What `vacuum` would give back to the disk.
    pub reclaimable_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vacuumed {
    pub bytes_before: u64,
    pub bytes_after: u64,
}

/// All that is kept of a hook's payload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// With `hook_pid`, the event's id.
    pub at_ns: i64,
    pub hook_pid: u32,
    pub agent: Agent,
    pub session: String,
    pub subagent: Option<String>,
    pub pid: Option<i32>,
    pub cwd: PathBuf,
    /// The hook's name, such as `PreToolUse`.
    pub event: String,
    pub signal: Signal,
    pub tool: Option<ToolUse>,
    /// The agent's id for the tool call.
    pub call: Option<String>,
    pub transcripts: Vec<PathBuf>,
}

impl Report {
    pub fn at(&self) -> Timestamp {
        self.at_ns / 1_000_000_000
    }
}

/// What an event says of its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Started,
    Prompted,
    Working,
    /// It needs the person.
    Asking,
    SubagentDone,
    /// The turn is over.
    Resting,
    Ended,
    /// Only that it is still there.
    Present,
}
