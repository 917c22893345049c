//! `clear`.

use crate::support::*;

#[test]
fn clear_empties_the_stage_and_notes_and_keeps_the_title() {
    let world = World::with_lane("", &[]);
    world.data(&["set", "a", "--title", "Better", "--stage", "review", "--notes", "nearly"]);
    let cleared = world.data(&["clear", "a"]);
    assert!(cleared["stage"].is_null() && cleared["notes"].is_null() && cleared["title"] == "Better");
}
