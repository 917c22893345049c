//! How long undo records live, and what dropping one leaves.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

fn assert_no_record_is_left(world: &World) {
    assert!(world.records().is_empty());
    assert_eq!(world.root.join(".state/undo").read_dir().unwrap().count(), 0);
}

#[test]
fn a_record_is_private_has_a_size_and_goes_early_only_after_confirming() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join(".env"), "x".repeat(100_000));
    world.force("remove", &lane);
    let record = &world.records()[0];
    assert!(record["bytes"].as_u64().unwrap() >= 100_000);
    assert_eq!(std::fs::metadata(record["path"].as_str().unwrap()).unwrap().mode() & 0o077, 0);
    assert_eq!(world.data(&["gc"])["records"], 0);
    world.json(&["gc", "--all"]).error("ECONFIRM", 3);
    assert_eq!(world.data(&["gc", "--all", "--yes"])["records"], 1);
    assert_no_record_is_left(&world);
}

#[test]
fn records_expire_after_the_days_that_are_set() {
    let world = World::new();
    let lane = world.add("fix");
    for days in [8, 6] {
        let id = world.force("reset", &lane);
        world.ctl(&["daemon", "stop"]).succeeded();
        let age = "UPDATE undo_records SET summary = json_set(summary, '$.created_at', unixepoch() - ? * 86400) \
                   WHERE 'u' || id = ?";
        rusqlite::Connection::open(world.root.join(".state/lanes.db")).unwrap().execute(age, (days, id)).unwrap();
    }
    eventually("the daemon has dropped the older one", || world.records().len() == 1);
    assert_eq!(world.records()[0]["id"], "u2");
    write(world.root.join("config.toml"), "LANE_UNDO_DAYS = 5\n");
    world.data(&["gc"]);
    assert_no_record_is_left(&world);
}

#[test]
fn records_and_spares_expire_while_the_daemon_is_idle() {
    let world = World::new();
    let lane = world.add("fix");
    eventually("a spare is ready", || world.data(&["daemon", "status"])["spares"] == 1);
    world.force("reset", &lane);
    world.ctl(&["daemon", "stop"]).succeeded();
    let age = "UPDATE undo_records SET summary = json_set(summary, '$.created_at', unixepoch() - 7 * 86400 + 2); \
               UPDATE spares SET ready = json_set(ready, '$.created_at', unixepoch() - 7 * 86400 + 3)";
    rusqlite::Connection::open(world.root.join(".state/lanes.db")).unwrap().execute_batch(age).unwrap();
    world.data(&["daemon", "start"]);
    for folder in [".state/undo", ".state/spares"] {
        eventually(&format!("{folder} is empty"), || world.root.join(folder).read_dir().unwrap().count() == 0);
    }
}

#[test]
fn a_record_can_be_read_by_hand_as_the_manual_says() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    world.force("remove", &lane);
    world.prune();
    let folder = world.root.join(".state/undo/u1");
    let manifest: serde_json::Value = serde_json::from_str(&read(folder.join("record.json"))).unwrap();
    assert_eq!(read(folder.join("files/.env")), "SECRET=1");
    Outcome::of(world.program("sh").args(["-c", "git unpack-objects <\"$0/packs/1.pack\""]).arg(&folder)).succeeded();
    assert_eq!(world.git(&world.repo, &["log", "-1", "--format=%s", manifest["head"].as_str().unwrap()]), "Work");
    let mut staged = world.program("git");
    staged.env("GIT_INDEX_FILE", folder.join("git/index")).args(["show", ":index.html"]);
    assert_eq!(Outcome::of(&mut staged).succeeded(), "staged");
}
