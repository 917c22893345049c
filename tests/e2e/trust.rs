//! `trust`, and the hooks that run unasked once it is given.

use crate::support::*;

/// Each hook appends its name to `~/ran`.
fn logging_profile(world: &World, keys: &str) {
    let hooks = ["bootstrap", "migrate", "seed", "boot", "stop", "teardown"]
        .map(|name| (name, format!("printf '{name} ' >> ~/ran")));
    world.profile("", &hooks.each_ref().map(|(name, script)| (*name, script.as_str())));
    write(world.repo.join(".ccam/profile/profile.env"), keys);
}

fn ran(world: &World) -> String {
    let ran = std::fs::read_to_string(world.home.join("ran")).unwrap_or_default();
    write(world.home.join("ran"), "");
    ran.trim_end().into()
}

#[test]
fn nothing_runs_unasked_until_it_is_trusted_and_up_makes_up_for_it() {
    let world = World::new();
    logging_profile(&world, "AUTO_MIGRATE=true");
    write(world.repo.join(".ccam/profile/lane.env"), "SLY=1");
    assert!(world.ctl(&["add", "One"]).stderr.contains("`ccamctl up 1`, which trusts it"));
    assert_eq!((ran(&world).as_str(), world.data(&["env", "one"]).get("SLY")), ("", None));

    for (verb, expected) in [
        (&["up", "one"][..], "bootstrap migrate seed boot"),
        (&["up", "one"], "stop boot"),
        (&["reset", "one", "--yes"], "stop bootstrap migrate seed"),
        (&["remove", "one", "--yes"], "teardown"),
        (&["undo", "one"], "bootstrap"),
        (&["add", "Two"], "bootstrap migrate seed"),
        (&["up", "two"], "boot"),
    ] {
        world.ctl(verb).succeeded();
        assert_eq!(ran(&world), expected, "{verb:?}");
    }

    write(world.repo.join(".ccam/profile/lib/helper.sh"), "a change");
    world.ctl(&["remove", "two", "--yes"]).succeeded();
    assert_eq!(ran(&world), "");
    world.ctl(&["trust"]).succeeded();
    world.ctl(&["trust", "--revoke"]).succeeded();
    world.add("Three");
    assert_eq!(ran(&world), "");
}

#[test]
fn trust_in_one_repository_is_not_trust_in_another() {
    let world = World::new();
    logging_profile(&world, "");
    world.commit(&world.repo, "Profile");
    world.ctl(&["trust"]).succeeded();
    world.git(&world.home, &["clone", "--quiet", "app", "other"]);
    world.ctl(&["add", "One", "--repo", "../other"]).succeeded();
    assert_eq!(ran(&world), "");
}

#[test]
fn without_a_database_of_its_own_a_lane_is_not_migrated() {
    let world = World::new();
    logging_profile(&world, "");
    world.ctl(&["trust"]).succeeded();
    assert!(world.ctl(&["add", "One"]).stderr.contains("AUTO_MIGRATE"));
    assert_eq!(ran(&world), "bootstrap");
}
