//! `agent-hook`, which an agent waits for after every tool call.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::Bench;
use crate::report::{self, Table};
use crate::rounds::{Pace, Samples};
use crate::sandbox::{Sandbox, settle, write};
use crate::source::Source;
use crate::timed::{Run, holds_within};

const LANE: &str = "agent";
const TIME_TO_RECORD: Duration = Duration::from_secs(30);

pub fn run(bench: &Bench) {
    let source = Source::small();
    let sides = ["up", "away"].map(|daemon| {
        let sandbox = Sandbox::cloning(&source);
        let lane = sandbox.add(LANE);
        (daemon, sandbox, lane)
    });
    let mut samples = Samples::new();
    for round in Pace::Quick.rounds(bench.runs) {
        for (daemon, sandbox, lane) in round.order(&sides) {
            if *daemon == "away" {
                sandbox.json(&["daemon", "stop"]);
            }
            settle([sandbox]);
            samples.record(round, "hook", *daemon, send(sandbox, lane, "session", "PostToolUse"));
        }
        let (_, sandbox, lane) = &sides[0];
        settle([sandbox]);
        samples.record(round, "hook", "large", send_output(sandbox, lane, "session", "PostToolUse", 10_000_000));
        settle([sandbox]);
        samples.record(round, "true", "floor", sandbox.program("true").run().took);
    }
    for ((_, sandbox, lane), each_round) in sides.iter().zip([2, 1]) {
        send(sandbox, lane, "session", "SessionEnd");
        await_finished_events(sandbox, LANE, each_round * Pace::Quick.rounds(bench.runs).count() + 1);
    }

    let mut table = Table::new("An agent's hook", &["Work", "Time"]);
    for (daemon, ..) in &sides {
        table.row(&format!("`agent-hook`, with the daemon {daemon}"), &[report::time(samples.median("hook", daemon))]);
    }
    table.row("`agent-hook`, with 10 MB of output", &[report::time(samples.median("hook", "large"))]);
    table.row("The floor: `true`", &[report::time(samples.median("true", "floor"))]);
    table.print("The payload is Claude Code's `PostToolUse`, with 4 KB of output unless the row says otherwise. Every event must be recorded.");
}

/// Gives `agent-hook` one payload, as Claude Code would.
pub fn send(sandbox: &Sandbox, lane: &Path, session: &str, event: &str) -> Duration {
    send_output(sandbox, lane, session, event, 4_000)
}

fn send_output(sandbox: &Sandbox, lane: &Path, session: &str, event: &str, bytes: usize) -> Duration {
    let mut payload = json!({
        "session_id": session,
        "transcript_path": sandbox.home.join("transcript.jsonl"),
        "cwd": lane,
        "hook_event_name": event,
    });
    if event == "PostToolUse" {
        payload["tool_name"] = json!("Bash");
        payload["tool_use_id"] = json!(format!("toolu_{:016x}", fastrand::u64(..)));
        payload["tool_input"] = json!({"command": "cargo test"});
        payload["tool_response"] = json!({"stdout": "test it ... ok\n".repeat(bytes / 15), "stderr": ""});
    }
    let file = sandbox.home.join("payload.json");
    write(&file, payload.to_string());
    let mut hook = sandbox.ctl(&["agent-hook"]);
    hook.current_dir(lane).env("CLAUDECODE", "1").env("CLAUDE_PID", std::process::id().to_string());
    hook.stdin(File::open(file).unwrap()).run().took
}

/// The hook exits 0 whatever happens, so only the daemon's count shows that it worked.
#[track_caller]
pub fn await_finished_events(sandbox: &Sandbox, lane: &str, events: usize) {
    let counted = || sandbox.json(&["preflight", "purge", lane]).data();
    assert!(holds_within(TIME_TO_RECORD, || counted()["events"] == events), "not {events} events: {}", counted());
}
