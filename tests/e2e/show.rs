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
}
