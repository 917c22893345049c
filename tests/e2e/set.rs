//! `set`.

use crate::support::*;

#[test]
fn set_changes_only_what_it_names_and_the_stack_changes_none_of_it() {
    let world = World::with_lane("", &[("boot", "exit 1")]);
    world.data(&["set", "a", "--stage", "review", "--notes", "- one\n- two"]);
    world.data(&["set", "a", "--title", "Better"]);
    world.json(&["up", "a"]).error("EHOOK", 1);
    world.kill_daemon();
    let lane = world.data(&["show", "a"]);
    assert_eq!(
        ["title", "stage", "notes", "status"].map(|key| &lane[key]),
        ["Better", "review", "- one\n- two", "idle"]
    );
}

#[test]
fn one_bad_field_changes_nothing() {
    let world = World::with_lane("", &[]);
    for title in [" ".into(), "x".repeat(1001)] {
        world.json(&["set", "a", "--stage", "review", "--title", &title]).error("EUSAGE", 2);
    }
    assert!(world.data(&["show", "a"])["stage"].is_null());
}
