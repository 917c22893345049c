//! A hook's payload, reduced as it is read to what may be stored. Prompts and output are skipped, never held.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use ccam_protocol::{Agent, Report, Root, Signal, ToolUse};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::program;

const MAX_NAME: usize = 256;
const MAX_PATH: usize = 4096;
/// Tools whose whole job is to wait for the person.
const ASKING_TOOLS: [&str; 3] = ["AskUserQuestion", "ExitPlanMode", "request_user_input"];

#[derive(Deserialize)]
pub struct Payload {
    pub hook_event_name: String,
    pub session_id: String,
    pub cwd: PathBuf,
    /// Of the worktree to make.
    pub name: Option<String>,
    pub worktree_path: Option<String>,
    agent_id: Option<String>,
    turn_id: Option<IgnoredAny>,
    transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
    source: Option<String>,
    notification_type: Option<String>,
    background_tasks: Option<Vec<IgnoredAny>>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    /// Each tool has its own shape, so one that we do not expect must not cost the event.
    tool_input: Option<Box<RawValue>>,
}

impl Payload {
    pub fn read(input: impl Read) -> serde_json::Result<Self> {
        serde_json::from_reader(BufReader::with_capacity(64 << 10, input))
    }

    /// For a hook whose command does not say whose it is.
    pub fn likely_agent(&self) -> Agent {
        let transcript = self.transcript_path.as_deref().and_then(Path::file_name).unwrap_or_default();
        let is_codex = self.turn_id.is_some() || transcript.as_encoded_bytes().starts_with(b"rollout-");
        if is_codex { Agent::Codex } else { Agent::Claude }
    }

    pub fn into_report(self, agent: Agent, pid: Option<i32>, at_ns: i64) -> Option<Report> {
        let (signal, tool) = (self.signal(), self.tool());
        let transcripts = [self.transcript_path, self.agent_transcript_path].into_iter().flatten();
        Some(Report {
            at_ns,
            hook_pid: std::process::id(),
            agent,
            session: name(self.session_id)?,
            subagent: self.agent_id.and_then(name),
            pid,
            cwd: Root::real_path(&Some(self.cwd).filter(|path| is_path(path))?),
            event: name(self.hook_event_name)?,
            signal,
            tool,
            call: self.tool_use_id.and_then(name),
            transcripts: transcripts.filter(|path| is_path(path)).collect(),
        })
    }

    fn signal(&self) -> Signal {
        match self.hook_event_name.as_str() {
            // It comes in the middle of a turn.
            "SessionStart" if self.source.as_deref() == Some("compact") => Signal::Present,
            "SessionStart" => Signal::Started,
            // Codex sends it when it starts a subagent, too.
            "UserPromptSubmit" if self.agent_id.is_some() => Signal::Working,
            "UserPromptSubmit" => Signal::Prompted,
            "PreToolUse" if self.tool_name.as_deref().is_some_and(|it| ASKING_TOOLS.contains(&it)) => Signal::Asking,
            "PreToolUse" | "PostToolUse" | "PostToolUseFailure" => Signal::Working,
            "PermissionRequest" => Signal::Asking,
            "Notification" => match self.notification_type.as_deref() {
                None | Some("permission_prompt" | "elicitation_dialog") => Signal::Asking,
                // The only word that comes after the person has interrupted a turn.
                Some("idle_prompt") => Signal::Resting,
                Some(_) => Signal::Present,
            },
            "SubagentStop" => Signal::SubagentDone,
            "Stop" if self.background_tasks.as_ref().is_some_and(|tasks| !tasks.is_empty()) => Signal::Working,
            "Stop" | "StopFailure" | "Interrupt" => Signal::Resting,
            "SessionEnd" => Signal::Ended,
            _ => Signal::Present,
        }
    }

    fn tool(&self) -> Option<ToolUse> {
        #[derive(Deserialize)]
        struct Input {
            command: Option<String>,
            #[serde(alias = "notebook_path")]
            file_path: Option<String>,
        }
        let name = self.tool_name.clone().and_then(name)?;
        let input = || serde_json::from_str::<Input>(self.tool_input.as_ref()?.get()).ok();
        // Another tool's `command` or `file_path` could hold anything.
        let target = match name.as_str() {
            "Bash" => input().and_then(|input| program::name(&input.command?)),
            "Read" | "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => input().and_then(|input| input.file_path),
            "apply_patch" => input().and_then(|input| first_patched(&input.command?)),
            _ => None,
        };
        Some(ToolUse { name, target: target.filter(|target| target.len() <= MAX_PATH) })
    }
}

fn first_patched(patch: &str) -> Option<String> {
    let headings = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];
    patch.lines().find_map(|line| headings.iter().find_map(|heading| line.strip_prefix(heading))).map(Into::into)
}

fn name(text: String) -> Option<String> {
    (1..=MAX_NAME).contains(&text.len()).then_some(text)
}

fn is_path(path: &Path) -> bool {
    path.is_absolute() && path.as_os_str().len() <= MAX_PATH
}
