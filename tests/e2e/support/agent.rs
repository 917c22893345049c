//! A stand-in for a coding agent: a process to be its pid, and the payloads that it would send.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Background, Outcome, World};

pub struct Agent<'a> {
    world: &'a World,
    pub session: String,
    pub cwd: PathBuf,
    pub transcript: PathBuf,
    /// Taking it kills the agent; one that sends afterwards has no known pid.
    pub process: Option<Background>,
}

impl World {
    pub fn agent(&self, session: &str, cwd: &Path) -> Agent<'_> {
        let process = Some(Background::start(self.program("sleep").arg("600")));
        let transcript = self.home.join(format!("transcripts/{session}.jsonl"));
        Agent { world: self, session: session.into(), cwd: cwd.into(), transcript, process }
    }

    #[track_caller]
    pub fn status(&self, lane: &str) -> String {
        self.data(&["show", lane])["status"].as_str().unwrap().into()
    }

    /// The names of the files in `.state/` that hold this text.
    pub fn state_holding(&self, text: &str) -> Vec<PathBuf> {
        let files = walkdir::WalkDir::new(self.root.join(".state")).into_iter().flatten();
        let holds = |path: &PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).contains(text);
        files.filter(|it| it.file_type().is_file()).map(|it| it.into_path()).filter(holds).collect()
    }
}

impl Agent<'_> {
    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = json!(event);
        fields["session_id"] = json!(self.session);
        fields["cwd"] = json!(self.cwd);
        fields["transcript_path"] = json!(self.transcript);
        fields.to_string()
    }

    pub fn hook(&self) -> Command {
        let mut command = self.world.command(&["agent-hook"]);
        command.envs(self.process.iter().map(|process| ("CLAUDE_PID", process.pid().to_string())));
        command
    }

    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> String {
        let outcome = feed(&mut self.hook(), self.payload(event, fields));
        assert_eq!(outcome.stderr, "");
        outcome.succeeded()
    }

    #[track_caller]
    pub fn says(&self, events: &[&str]) {
        events.iter().for_each(|event| drop(self.send(event, json!({}))));
    }
}

/// Fails if the command does not take all of its input.
pub fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Outcome {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    child.wait_with_output().unwrap().into()
}

pub fn append_lines(path: &Path, lines: &[Value]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = std::fs::File::options().append(true).create(true).open(path).unwrap();
    lines.iter().for_each(|line| file.write_all(format!("{line}\n").as_bytes()).unwrap());
}

/// A line of a Claude Code transcript.
pub fn message(id: &str, model: &str, [input, output, read, written]: [u64; 4]) -> Value {
    let usage = json!({ "input_tokens": input, "output_tokens": output, "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written, "cache_creation": { "ephemeral_5m_input_tokens": written } });
    let content = json!([{ "type": "text", "text": "SECRET answer" }]);
    json!({ "type": "assistant", "message": { "id": id, "model": model, "content": content, "usage": usage } })
}

pub fn tokens([input, output, cache_read, cache_write]: [u64; 4]) -> Value {
    json!({ "input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write })
}

/// An agent's settings file.
pub fn settings(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(super::read(path).trim_start_matches('\u{feff}')).unwrap()
}
