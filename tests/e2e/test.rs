//! `test`: its results, its queue, and what it may run.

use serde_json::json;

use crate::support::*;

#[test]
fn a_result_holds_for_the_content_that_it_ran_on() {
    let world = World::with_tests(SUITE);
    let lane = world.add("a");
    let tests = || world.row("a")["tests"].clone();
    assert_eq!(tests(), json!(null));
    write(lane.join("new"), "work");
    assert_eq!(results(&world.data(&["test", "a"])), ["a passed"]);
    world.commit(&lane, "The same content");
    assert_eq!(tests(), "passed");

    write(lane.join("bad"), "");
    assert_eq!(tests(), "stale");
    assert_eq!(world.json(&["test", "a"]).error("ETESTS", 1)["details"]["lines"], json!(["1 test failed"]));
    world.data(&["daemon", "restart"]);
    assert_eq!(tests(), "failed");
    std::fs::remove_file(lane.join("bad")).unwrap();
    assert_eq!(tests(), "passed");
    world.force("reset", &lane);
    assert_eq!(tests(), json!(null));
}

#[test]
fn a_run_during_which_the_files_changed_proves_nothing() {
    let world = World::with_tests(GATE);
    let lane = world.add("a");
    let run = world.background(&["test", "a"]);
    world.await_pid("arrived");
    write(lane.join("index.html"), "edited");
    world.open_gate();
    assert_mentions(&run.finish().data()["notices"], "stale");
    world.git(&lane, &["checkout", "."]);
    assert_eq!(world.row("a")["tests"], "stale");
}

#[test]
fn no_more_than_lane_jobs_run_at_once_and_in_the_order_asked() {
    let script =
        format!(r#"mkdir "$HOME/running" || exit; echo "$LANE_SLUG" >>"$HOME/runs"; {GATE}; rmdir "$HOME/running""#);
    let world = World::with_tests(&script);
    write(world.root.join("config.toml"), "LANE_JOBS = 1");
    ["a", "b", "c", "d", "e"].iter().for_each(|slug| drop(world.add(slug)));
    let events = world.background(&["events"]);
    let first = world.background(&["test", "c", "a", "d"]);
    world.await_pid("arrived");
    let [second, cancelled] = [("b", "3 other runs"), ("e", "4 other runs")].map(|(slug, place)| {
        let run = world.background(&["test", slug]);
        events.await_output(place);
        run
    });
    world.data(&["down", "e"]);
    cancelled.finish().error("EINTERRUPTED", 1);
    world.open_gate();
    assert_eq!(results(&first.finish().data()), ["c passed", "a passed", "d passed"]);
    second.finish().data();
    assert_eq!(read(world.home.join("runs")), "c\na\nd\nb\n");
}

#[test]
fn all_names_each_lane_and_fails_if_one_does() {
    let world = World::with_tests(SUITE);
    world.lane_with("a", "bad", "");
    world.add("b");
    write(world.home.join("notes/todo"), "");
    world.data(&["adopt", "../notes"]);
    let failure = world.json(&["test", "--all"]).error("ETESTS", 1);
    assert_eq!(results(&failure["details"]), ["a ETESTS", "b passed", "notes unchanged"]);
    let shown = world.ctl(&["test", "--all"]);
    assert!(shown.stdout.contains("| 1 test failed") && shown.stdout.contains("✓ lane 2 (b): passed"), "{shown:?}");
}

#[test]
fn it_runs_only_a_trusted_hook_and_never_grants_trust() {
    let world = World::with_tests(SUITE);
    let lane = world.add("a");
    write(lane.join(".ccam/profile/test.sh"), format!("{SUITE}\necho new"));
    for _ in 0..2 {
        world.json(&["test", "a"]).error("EUNTRUSTED", 3);
    }
    assert_eq!(world.test_runs(), 0);
}

#[test]
fn test_and_sync_install_again_exactly_when_the_inputs_have_changed() {
    let world = World::new().without_spares();
    write(world.repo.join("lock"), "1\n");
    let install = r#"mkdir -p node_modules; cat lock | tee node_modules/version >>"$HOME/installs""#;
    world.profile("INSTALL_INPUTS=lock", &[("install", install), ("test", "cmp lock node_modules/version")]);
    world.commit(&world.repo, "Add a profile");
    world.data(&["trust"]);
    let lane = world.add("a");
    world.data(&["test", "a"]);
    world.change(&world.repo, "lock", "2\n");
    world.data(&["sync", "a"]);
    assert_eq!(read(lane.join("node_modules/version")), "2\n");
    world.change(&world.repo, "other", "");
    world.data(&["sync", "a"]);
    write(lane.join("lock"), "3\n");
    world.data(&["test", "a"]);
    assert_eq!(read(world.home.join("installs")), "1\n2\n3\n");
}
