//! Whole sessions, replayed: status, tokens, stages and the `agent-active` blocker.

use serde_json::{Value, json};

use crate::support::*;

fn statuses(events: &Background) -> Vec<Value> {
    let updates = events.json_lines().into_iter().filter(|event| event["event"] == "lane_update");
    updates.map(|event| event["lane"]["status"].clone()).filter(|status| status != "provisioning").collect()
}

#[test]
fn a_claude_session_drives_the_status_and_each_message_counts_once() {
    let world = World::new();
    let agent = world.agent("s1", &world.add("Work"));
    let bash = json!({ "tool_name": "Bash", "tool_input": { "command": "KEY=SECRET npm test SECRET" },
        "tool_response": { "stdout": "SECRET" } });
    let edit = json!({ "tool_name": "Edit", "tool_input": { "file_path": "/a.rs", "new_string": "SECRET" } });
    let steps = [
        ("SessionStart", json!({ "source": "startup" }), "idle"),
        ("UserPromptSubmit", json!({ "prompt": "SECRET" }), "running"),
        ("PreToolUse", edit, "running"),
        ("PermissionRequest", bash.clone(), "waiting"),
        ("Notification", json!({ "notification_type": "permission_prompt", "message": "SECRET" }), "waiting"),
        ("PostToolUse", bash, "running"),
        ("SessionStart", json!({ "source": "compact" }), "running"),
        ("SubagentStop", json!({ "agent_id": "a1", "last_assistant_message": "SECRET" }), "running"),
        ("Stop", json!({ "background_tasks": [], "last_assistant_message": "SECRET" }), "idle"),
    ];
    let lines = [message("m1", "opus", [10, 1, 100, 7]), message("m1", "opus", [10, 40, 100, 7])];
    append_lines(&agent.transcript, &lines[..1]);
    for (event, fields, status) in steps {
        agent.send(event, fields);
        assert_eq!(world.status("work"), status, "{event}");
    }
    assert_eq!(world.data(&["sessions", "work"])[0]["tokens"], json!({ "opus": tokens([10, 1, 100, 7]) }));

    // The transcripts lag behind the last event.
    append_lines(&agent.transcript, &[lines[1].clone(), message("m2", "opus", [3, 5, 200, 0])]);
    append_lines(&agent.transcript, &[message("m3", "<synthetic>", [0; 4])]);
    let subagent = agent.transcript.with_extension("").join("subagents/agent-a1.jsonl");
    append_lines(&subagent, &[lines[0].clone(), message("m4", "haiku", [2, 9, 0, 30])]);
    let session = world.data(&["sessions", "work"])[0].take();
    assert_eq!(session["tokens"], json!({ "haiku": tokens([2, 9, 0, 30]), "opus": tokens([13, 45, 300, 7]) }));
    assert_eq!(session["last_tool"], json!({ "name": "Bash", "target": "npm" }));
    assert_eq!(json!([session["agent"], session["live"], session["events"]]), json!(["claude", true, 9]));
    assert!(world.ctl(&["sessions", "work"]).succeeded().contains("Bash npm"));

    agent.says(&["SessionEnd"]);
    let fork = world.agent("s2", &agent.cwd);
    append_lines(&fork.transcript, &[lines[1].clone(), message("m5", "opus", [1, 2, 3, 4])]);
    fork.says(&["UserPromptSubmit"]);
    let sessions = world.data(&["sessions", "work"]);
    assert_eq!(sessions[0]["tokens"], json!({ "opus": tokens([1, 2, 3, 4]) }));
    assert_eq!([&sessions[0]["live"], &sessions[1]["live"]], [true, false]);
    assert!(world.state_holding("SECRET").is_empty());
}

#[test]
fn a_codex_session_drives_the_status_and_each_response_counts_once() {
    let world = World::new();
    let mut agent = world.agent("t1", &world.add("Work"));
    agent.transcript = world.home.join("rollout-t1.jsonl");
    let turn = |id, model| json!({ "type": "turn_context", "payload": { "turn_id": id, "model": model } });
    let count = |total: u64, [input, cached, output]: [u64; 3]| {
        let last = json!({ "input_tokens": input, "cached_input_tokens": cached, "output_tokens": output });
        let info = json!({ "total_token_usage": { "total_tokens": total }, "last_token_usage": last });
        json!({ "type": "event_msg", "payload": { "type": "token_count", "info": info } })
    };
    let first_turn = [turn("1", "big"), count(110, [100, 40, 10]), count(330, [200, 150, 20])];
    append_lines(&agent.transcript, &first_turn);
    let patch = json!({ "tool_name": "apply_patch",
        "tool_input": { "command": "*** Begin Patch\n*** Update File: a.rs\n+SECRET\n*** End Patch" } });
    let child = world.home.join("rollout-t2.jsonl");
    append_lines(&child, &[&first_turn[..], &[turn("3", "small"), count(338, [5, 0, 3])]].concat());
    for (event, fields, status) in [
        ("SessionStart", json!({ "source": "startup", "model": "big" }), "idle"),
        ("UserPromptSubmit", json!({ "turn_id": "1", "prompt": "SECRET" }), "running"),
        ("PermissionRequest", patch.clone(), "waiting"),
        ("PostToolUse", patch, "running"),
        ("SubagentStop", json!({ "agent_id": "t2", "agent_transcript_path": child }), "running"),
        ("Interrupt", json!({ "turn_id": "1" }), "idle"),
    ] {
        agent.send(event, fields);
        assert_eq!(world.status("work"), status, "{event}");
    }
    append_lines(&agent.transcript, &[turn("2", "big"), count(330, [200, 150, 20]), count(337, [6, 0, 1])]);
    let session = world.data(&["sessions", "work"])[0].take();
    assert_eq!(session["tokens"], json!({ "big": tokens([116, 31, 190, 0]), "small": tokens([5, 3, 0, 0]) }));
    assert_eq!(session["last_tool"], json!({ "name": "apply_patch", "target": "a.rs" }));
    // The CLAUDE_PID around it is some other agent's.
    assert_eq!(json!([session["agent"], session["live"], session["pid"]]), json!(["codex", true, null]));
    assert!(world.state_holding("SECRET").is_empty());
}

#[test]
fn waiting_wins_and_a_killed_agent_is_noticed_unasked() {
    let world = World::new();
    let lane = world.add("Work");
    let (mut busy, mut asking) = (world.agent("busy", &lane), world.agent("asking", &lane));
    let events = world.background(&["events"]);
    eventually("it is subscribed", || {
        world.data(&["set", "work", "--notes", "x"]);
        !statuses(&events).is_empty()
    });
    let changes = || statuses(&events).into_iter().skip_while(|status| status == "idle").collect::<Vec<_>>();
    let becomes = |all: &[&str]| eventually(&format!("it has been {all:?}"), || changes() == all);
    busy.says(&["UserPromptSubmit", "PreToolUse"]);
    becomes(&["running"]);
    asking.says(&["PermissionRequest"]);
    busy.says(&["PostToolUse"]);
    becomes(&["running", "waiting"]);
    asking.process.take();
    becomes(&["running", "waiting", "running"]);

    world.kill_daemon();
    busy.process.take();
    assert_eq!(world.status("work"), "idle");
}

#[test]
fn a_session_follows_its_directory_and_leaves_nothing_of_what_it_does_outside() {
    let world = World::new();
    let (first, second) = (world.add("First"), world.add("Second"));
    let read = json!({ "tool_name": "Read", "tool_input": { "file_path": "/elsewhere" } });
    world.agent("stranger", &world.repo).send("PreToolUse", read.clone());
    let mut agent = world.agent("s1", &first);
    agent.says(&["UserPromptSubmit"]);
    agent.cwd = second;
    agent.says(&["PreToolUse"]);
    assert_eq!([world.status("first"), world.status("second")], ["idle", "running"]);
    agent.cwd = world.repo.clone();
    agent.send("PreToolUse", read);
    agent.says(&["SessionEnd"]);
    assert_eq!(["first", "second"].map(|lane| world.data(&["sessions", lane])[0]["live"].clone()), [false, false]);
    assert!(world.state_holding("elsewhere").is_empty() && world.state_holding("stranger").is_empty());
}

#[test]
fn another_live_session_blocks_reset_remove_and_undo_but_the_callers_own_does_not() {
    let world = World::new();
    let agent = world.agent("s1", &world.add("Work"));
    agent.says(&["UserPromptSubmit"]);
    for verb in ["reset", "remove"] {
        let error = world.json(&[verb, "work", "--yes"]).error("EBLOCKED", 3);
        assert_eq!(error["details"]["blocked"], json!(["agent-active"]));
    }
    world.data(&["reset", "work", "--yes", "--force=agent-active"]);
    assert_eq!(world.status("work"), "idle");
    world.json(&["undo"]).error("EBLOCKED", 3);
    world.data(&["undo", "--force"]);
    Outcome::of(world.command(&["reset", "work", "--yes"]).env("CLAUDE_CODE_SESSION_ID", "s1")).succeeded();
    agent.says(&["SessionEnd"]);

    let script = r#"printf %s "$1" | CLAUDE_PID=$$ ccamctl agent-hook; ccamctl remove --yes >&2 && echo alive"#;
    let prompt = world.agent("s2", &agent.cwd).payload("UserPromptSubmit", json!({}));
    assert_eq!(world.ctl(&["run", "work", "--", "sh", "-c", script, "sh", &prompt]).succeeded(), "alive");
    assert!(!agent.cwd.exists());
}

#[test]
fn stages_are_kept_cleared_and_restored() {
    let world = World::new();
    let agent = world.agent("s1", &world.add("Work"));
    let stages = || -> Vec<Value> {
        world.data(&["show", "work"])["stages"].as_array().unwrap().iter().map(|it| it["stage"].clone()).collect()
    };
    for stage in ["plan", "build", "build", "plan"] {
        world.data(&["set", "work", "--stage", stage]);
    }
    assert!(world.ctl(&["show", "work"]).succeeded().contains("build"));
    world.data(&["reset", "work", "--yes"]);
    assert!(stages().is_empty());
    world.data(&["undo"]);
    world.data(&["remove", "work", "--yes"]);
    world.data(&["undo", "work"]);
    assert_eq!(stages(), ["plan", "build", "plan"]);

    agent.says(&["UserPromptSubmit"]);
    world.data(&["clear", "work"]);
    agent.says(&["PreCompact"]);
    assert_eq!((stages().len(), &*world.status("work")), (0, "idle"));
}

#[test]
fn another_calls_events_leave_a_request_for_permission_waiting() {
    let world = World::new();
    let agent = world.agent("s1", &world.add("Work"));
    let call = |tool: &str, id: &str| json!({ "tool_name": tool, "tool_use_id": id });
    for (event, fields, status) in [
        ("PreToolUse", call("Bash", "p"), "running"),
        ("PermissionRequest", json!({ "tool_name": "Bash" }), "waiting"),
        ("PreToolUse", call("Read", "q"), "waiting"),
        ("Notification", json!({ "notification_type": "permission_prompt" }), "waiting"),
        ("PostToolUse", call("Read", "q"), "waiting"),
        ("PostToolUse", call("Bash", "p"), "running"),
        ("PermissionRequest", json!({ "tool_name": "Bash" }), "waiting"),
        ("Stop", json!({}), "idle"),
    ] {
        agent.send(event, fields);
        assert_eq!(world.status("work"), status, "{event}");
    }
}
