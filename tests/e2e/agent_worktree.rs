//! `agent-worktree`, run as Claude Code runs it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::*;

/// An agent's environment has no `LANES_ROOT`.
fn claude_hook(world: &World, event: &str) -> Command {
    let handler = settings(world.home.join(".claude/settings.json"))["hooks"][event][0]["hooks"][0].take();
    let mut command = world.program(handler["command"].as_str().unwrap());
    command.args(handler["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap())).env_remove("LANES_ROOT");
    command
}

#[test]
fn the_worktree_hooks_make_and_remove_a_lane_through_the_guard_and_undo() {
    let world = World::new();
    world.data(&["agent", "install", "claude", "--worktrees"]);
    let mut agent = world.agent("s1", &world.repo);
    let create = agent.payload("WorktreeCreate", json!({ "name": "bold-oak" }));
    let lane = PathBuf::from(feed(&mut claude_hook(&world, "WorktreeCreate"), create).succeeded());
    assert_eq!(lane, world.root.join("app__bold-oak"));
    agent.cwd = lane.clone();
    feed(&mut claude_hook(&world, "PreToolUse"), agent.payload("PreToolUse", json!({}))).succeeded();
    assert_eq!(world.status("bold-oak"), "running");

    let remove = |by: &Agent, path: &Path| {
        feed(&mut claude_hook(&world, "WorktreeRemove"), by.payload("WorktreeRemove", json!({ "worktree_path": path })))
    };
    write(lane.join("inner/new.txt"), "work");
    assert_eq!(remove(&agent, &lane.join("inner")).status, 1);
    assert!(remove(&world.agent("s2", &lane), &lane).stderr.contains("agent-active"));
    world.commit(&lane, "Unpushed");
    assert!(remove(&agent, &lane).stderr.contains("nowhere else"));
    world.git(&lane, &["reset", "--quiet", "HEAD~"]);
    remove(&agent, &lane).succeeded();
    assert!(!lane.exists());
    world.data(&["undo"]);
    assert_eq!(read(lane.join("inner/new.txt")), "work");
}
