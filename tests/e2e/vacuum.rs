//! `vacuum`.

use crate::support::*;

#[test]
fn vacuum_gives_back_what_purge_reports() {
    let world = World::new();
    let agent = world.agent("s1", &world.add("Work"));
    append_lines(&agent.transcript, &Vec::from_iter((0..5000).map(|n| message(&format!("m{n}"), "opus", [1; 4]))));
    agent.says(&["SessionEnd"]);
    let reclaimable = world.data(&["purge", "work", "--yes"])["reclaimable_bytes"].as_u64().unwrap();
    let size = || world.root.join(".state/history.db").metadata().unwrap().len();
    let before = size();
    assert!(world.ctl(&["vacuum"]).stderr.contains("locks"));
    assert!(reclaimable > 100_000 && before - size() >= reclaimable, "{reclaimable} {before}");
}
