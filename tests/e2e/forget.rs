//! `forget`: the lane's record goes, and no file.

use crate::support::*;

#[test]
fn a_managed_lane_is_forgotten_only_if_the_guard_refuses_it() {
    let world = World::new();
    let lane = world.add("a");
    assert_mentions(&world.json(&["forget", "a"]).error("EBLOCKED", 3)["hint"], "remove");
    std::fs::remove_file(lane.join(".git")).unwrap();
    world.data(&["forget", "a"]);
    assert_eq!(read(lane.join("index.html")), "hello\n");
}
