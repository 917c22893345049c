//! `events`: one JSON object a line.

use serde_json::json;

use crate::support::*;

fn subscribe(world: &World, args: &[&str]) -> Background {
    let events = world.background(args);
    eventually("the subscriber hears", || {
        world.data(&["clear", "a"]);
        !events.stdout().is_empty()
    });
    events
}

#[test]
fn a_subscriber_hears_of_changes_and_hook_output_in_its_lane_alone() {
    let world = World::with_lane("", &[("test", "echo \"from $LANE_SLUG\"")]);
    let (all, one) = (subscribe(&world, &["events"]), subscribe(&world, &["events", "a"]));
    world.data(&["add", "b", "--no-wait"]);
    world.data(&["hook", "test", "b"]);
    world.data(&["hook", "test", "a"]);
    world.data(&["remove", "a", "--yes"]);
    [&all, &one].iter().for_each(|events| events.await_output("lane_removed"));
    let output = json!({"event": "lane_hook_output", "lane": 1, "hook": "test", "line": "from a"});
    assert!(one.json_lines().contains(&output) && !one.stdout().contains("from b"));
    let updates = all.json_lines().into_iter().filter(|event| event["lane"]["slug"] == "b");
    assert_eq!(
        updates.map(|event| event["lane"]["status"].clone()).take(2).collect::<Vec<_>>(),
        ["provisioning", "idle"]
    );
}

#[test]
fn a_restarted_daemon_announces_the_exit_of_a_service_that_it_adopted() {
    let world = World::with_lane("", &[("boot", &format!("{SERVE}\nharness_spawn worker sh -c '{GATE}; exit 9'"))]);
    world.data(&["up", "a"]);
    world.kill_daemon();
    let events = subscribe(&world, &["events"]);
    world.open_gate();
    events.await_output("unhealthy");
    let exit = json!({"event": "service_exit", "lane": 1, "service": "worker", "exit_status": 9});
    assert!(events.json_lines().contains(&exit));
}
