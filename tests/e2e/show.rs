//! `show`.

use crate::support::*;

#[test]
fn a_name_that_fits_several_lanes_lists_them() {
    let world = World::new();
    world.git(&world.home, &["clone", "--quiet", "app", "other"]);
    world.add("a");
    world.data(&["add", "a", "--repo", "../other"]);
    assert_eq!(world.json(&["show", "a"]).error("EAMBIGUOUS", 1)["details"]["lanes"][1]["id"], 2);
    let said = world.ctl(&["show", "a"]).stderr;
    assert!(said.contains("app__a") && said.contains("other__a"), "{said}");
    assert!(said.contains("app/a or other/a"), "{said}");
    assert_eq!([&world.data(&["show", "app/a"])["id"], &world.data(&["show", "other/a"])["id"]], [1, 2]);
}

#[test]
fn only_live_agents_are_shown() {
    let world = World::new();
    let lane = world.add("a");
    let agent = world.agent("one", &lane);
    agent.says(&["SessionStart", "UserPromptSubmit"]);
    let said = world.ctl(&["show", "a"]).succeeded();
    assert!(said.contains("claude  running") && !said.contains("own branch"), "{said}");
    agent.says(&["SessionEnd"]);
    assert_eq!(world.data(&["show", "a"])["agents"], serde_json::json!([]));
}
