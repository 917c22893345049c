//! `purge`, and when a lane's history goes by itself.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::*;

fn history(world: &World) -> Connection {
    Connection::open(world.root.join(".state/history.db")).unwrap()
}

fn rows(world: &World) -> [u64; 3] {
    let count = |table| history(world).query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
    ["sessions", "events", "tokens"].map(|table| count(table).unwrap())
}

fn counted(report: &Value) -> Value {
    json!(["sessions", "events", "token_rows", "active_session_skipped"].map(|key| &report[key]))
}

fn work(agent: &Agent) {
    append_lines(&agent.transcript, &[1, 2].map(|n| message(&format!("{}{n}", agent.session), "opus", [1; 4])));
    agent.says(&["UserPromptSubmit", "Stop"]);
}

#[test]
fn purge_deletes_what_preflight_counted_and_spares_the_live_and_other_lanes() {
    let world = World::new();
    world.data(&["adopt"]);
    let (ended, mut killed) = (world.agent("finished", &world.repo), world.agent("killed", &world.repo));
    let (live, other) = (world.agent("live", &world.repo), world.agent("other", &world.add("Other")));
    [&ended, &killed, &live, &other].into_iter().for_each(work);
    ended.says(&["SessionEnd"]);
    other.says(&["SessionEnd"]);
    let early = world.data(&["preflight", "purge"]);
    killed.process.take();

    let report = world.data(&["preflight", "purge"]);
    assert_eq!(counted(&report), json!([2, 5, 4, true]));
    assert_eq!(world.json(&["purge"]).error("ECONFIRM", 3)["details"], report);
    assert!(world.ctl(&["purge"]).stderr.trim_end().ends_with("hint: add --yes"));
    world.json(&["purge", "--yes", "--expect", early["fingerprint"].as_str().unwrap()]).error("ESTALE", 3);
    assert_eq!(rows(&world), [4, 10, 8]);

    live.says(&["PreToolUse"]);
    let purged = world.data(&["purge", "--yes", "--force", "--expect", report["fingerprint"].as_str().unwrap()]);
    assert_eq!((counted(&purged), rows(&world)), (counted(&report), [2, 6, 4]));
    assert_eq!(world.data(&["sessions"])[0]["id"], "live");
    assert!(world.state_holding("finished1").is_empty());
}

#[test]
fn history_stays_for_undo_and_goes_with_the_record_or_with_forget() {
    let world = World::new();
    world.data(&["adopt"]);
    for agent in [world.agent("managed", &world.add("Work")), world.agent("adopted", &world.repo)] {
        work(&agent);
    }
    world.data(&["remove", "work", "--yes"]);
    world.data(&["gc"]);
    world.data(&["undo", "--yes"]);
    assert_eq!(world.data(&["sessions", "work"])[0]["events"], 2);
    world.data(&["remove", "work", "--yes"]);
    world.data(&["gc", "--all", "--yes"]);
    assert_eq!(rows(&world), [1, 2, 2]);
    world.data(&["forget"]);
    eventually("the history has gone", || rows(&world) == [0; 3]);
}

#[test]
fn a_damaged_history_stops_no_lane_and_a_new_one_gets_the_waiting_events() {
    let world = World::new();
    let (agent, file) = (world.agent("s1", &world.add("Work")), world.root.join(".state/history.db"));
    write(&file, "not a database".repeat(99));
    agent.says(&["UserPromptSubmit"]);
    assert_eq!(world.data(&["list"])[0]["status"], "running");
    world.json(&["reset", "work", "--yes"]).error("EBLOCKED", 3);
    assert_mentions(&world.json(&["sessions", "work"]).error("ESTATE", 1)["hint"], "move it aside");
    std::fs::remove_file(file).unwrap();
    assert_eq!(world.data(&["sessions", "work"])[0]["events"], 1);
}
