//! `agent-hook`: it never fails its agent, and loses no event.

use std::os::unix::fs::PermissionsExt;
use std::sync::Barrier;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn any_input_and_any_arguments_exit_0_in_silence() {
    let world = World::new();
    let agent = world.agent("s1", &world.repo);
    assert_eq!(agent.send("SessionStart", json!({})), "");
    assert!(!world.root.exists());

    world.data(&["adopt"]);
    let huge = "SECRET ".repeat(1_500_000);
    let unknown =
        agent.payload("SomethingNew", json!({ "tool_name": "mcp__x", "tool_input": { "command": "SECRET" } }));
    let odd = agent.payload("PreToolUse", json!({ "tool_name": "Bash", "tool_input": 7 }));
    let big = agent.payload("PostToolUse", json!({ "tool_name": "Write", "tool_input": { "content": huge } }));
    for input in ["", "{", "[]", "{}", &huge, &"[".repeat(100_000), &unknown, &odd, &big] {
        let outcome = feed(agent.hook().args(["--stale", "--agent"]), input);
        assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (0, "", ""));
    }
    assert_eq!(world.data(&["sessions"])[0]["events"], 3);
    assert!(world.state_holding("SECRET").is_empty());
}

#[test]
fn it_needs_no_daemon_starts_none_and_bounds_what_piles_up() {
    let world = World::new();
    let agent = world.agent("s1", &world.add("Work"));
    let daemon = Pid::from_raw(world.daemon_pid() as i32);
    kill(daemon, Signal::SIGSTOP).unwrap();
    let sent = feed(&mut agent.hook(), agent.payload("SessionStart", json!({})));
    kill(daemon, Signal::SIGCONT).unwrap();
    assert_eq!(sent.succeeded(), "");

    world.ctl(&["daemon", "stop"]).succeeded();
    agent.send("UserPromptSubmit", json!({ "prompt": "SECRET" }));
    world.json(&["daemon", "status"]).error("ENODAEMON", 4);
    let spool = std::fs::File::options().write(true).open(world.root.join(".state/hooks.spool")).unwrap();
    assert_eq!(spool.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(world.state_holding("SECRET").is_empty());
    spool.set_len(32 << 20).unwrap();
    agent.says(&["PreToolUse", "PermissionRequest"]);
    spool.set_len(40 << 20).unwrap();
    agent.says(&["Stop"]);
    assert_eq!(world.data(&["list"])[0]["status"], "waiting");
    assert_eq!(world.data(&["sessions", "work"])[0]["events"], 3);
}

#[test]
fn twenty_agents_lose_and_repeat_nothing_while_the_daemon_is_killed() {
    let world = World::new();
    let (lane, start) = (world.add("Work"), Barrier::new(21));
    let agents: Vec<_> = (0..20).map(|n| world.agent(&format!("s{n}"), &lane)).collect();
    std::thread::scope(|scope| {
        let send = |agent: &Agent| (start.wait(), agent.says(&["PreToolUse"; 25]));
        let senders: Vec<_> = agents.iter().map(|agent| scope.spawn(move || send(agent))).collect();
        start.wait();
        while {
            world.kill_daemon();
            world.data(&["list"]);
            !senders.iter().all(|sender| sender.is_finished())
        } {}
    });
    let sessions = world.data(&["sessions", "work"]);
    let counts: Vec<_> = sessions.as_array().unwrap().iter().map(|it| it["events"].as_u64().unwrap()).collect();
    assert_eq!(counts, [25; 20]);
}

#[test]
fn a_spool_that_is_read_twice_and_backwards_gives_the_same_history() {
    let world = World::new();
    let agent = world.agent("s1", &world.add("Work"));
    world.kill_daemon();
    agent.says(&["UserPromptSubmit", "PreToolUse", "PermissionRequest"]);
    let spool = world.root.join(".state/hooks.spool");
    let lines = read(&spool);
    std::fs::remove_file(&spool).unwrap();
    for line in lines.lines().rev().chain(lines.lines()) {
        write(&spool, line);
        world.data(&["list"]);
    }
    let session = world.data(&["sessions", "work"])[0].take();
    assert_eq!(json!([session["events"], session["status"]]), json!([3, "waiting"]));
}

#[test]
fn a_starting_session_is_told_its_lane_and_its_shell_gets_the_variables() {
    let world = World::new();
    world.profile("", &[]);
    let (agent, file) = (world.agent("s1", &world.add("Work")), world.home.join("env.sh"));
    write(&file, "export THEIRS=kept");
    let output = feed(agent.hook().env("CLAUDE_ENV_FILE", &file), agent.payload("SessionStart", json!({})));
    let (output, port) = (serde_json::from_str::<Value>(&output.succeeded()).unwrap(), world.port("work", "web"));
    assert_eq!(output["hookSpecificOutput"]["hookEventName"], "SessionStart");
    assert_mentions(&output["hookSpecificOutput"]["additionalContext"], format!("http://work.localhost:{port}"));
    let shell = Outcome::of(world.program("sh").args(["-c", r#". "$0"; echo "$THEIRS $WEB_PORT""#]).arg(file));
    assert_eq!(shell.succeeded(), format!("kept {port}"));
    assert_eq!(world.agent("s2", &world.repo).send("SessionStart", json!({})), "");
}
