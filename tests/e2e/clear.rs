//! `clear`.

use crate::support::*;

#[test]
fn clear_empties_the_stage_and_notes_and_keeps_the_title() {
    let world = World::with_lane("", &[]);
    world.data(&["set", "a", "--title", "Better", "--stage", "review", "--notes", "nearly"]);
    let cleared = world.data(&["clear", "a"]);
    assert!(cleared["stage"].is_null() && cleared["notes"].is_null() && cleared["title"] == "Better");
}

#[test]
fn clear_ends_no_session_even_if_its_pid_is_unknown() {
    let world = World::new();
    let mut agent = world.agent("unknown", &world.add("a"));
    agent.process = None;
    agent.says(&["PreToolUse"]);
    assert_eq!(world.data(&["clear", "a"])["status"], "idle");
    assert_eq!(world.data(&["preflight", "remove", "a"])["blocked"][0], "agent-active");
}
