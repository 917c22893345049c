//! `hook`: one script, its arguments, its output and its time limit.

use crate::support::*;

#[test]
fn a_hook_runs_in_the_lane_with_its_arguments_as_text_and_no_stdin() {
    let world = World::with_lane("", &[("test", r#"cat; pwd; printf '[%s]\n' "$@""#)]);
    let printed = world.ctl(&["hook", "test", "a", "--", "two words", "$(id)", "--json", ""]).succeeded();
    assert_eq!(printed, format!("{}/app__a\n[two words]\n[$(id)]\n[--json]\n[]", world.root.display()));
    assert_eq!(world.ctl(&["logs", "a", "--service", "test"]).succeeded(), printed);
    assert_eq!(world.data(&["hook", "test", "a"])["hook"], "test");
}

#[test]
fn only_the_listed_hooks_can_be_run() {
    let world = World::with_lane("", &[("deploy", "true")]);
    for name in ["deploy", "../profile/deploy", "seed"] {
        world.json(&["hook", name, "a"]).error("ENOHOOK", 1);
    }
}

#[test]
fn a_failure_is_kept_until_that_hook_succeeds() {
    let world = World::with_lane("", &[("test", r#"echo why >&2; exit "$1""#)]);
    assert_eq!(world.json(&["hook", "test", "a", "--", "4"]).error("EHOOK", 1)["details"]["lines"][0], "why");
    assert_mentions(&world.data(&["runtime", "a"])["last_error"], "status 4");
    world.data(&["hook", "test", "a", "--", "0"]);
    assert!(world.data(&["runtime", "a"])["last_error"].is_null());
}

#[test]
fn a_child_that_holds_the_hooks_stdout_does_not_keep_it_running() {
    let world = World::with_lane("", &[("test", r#"sleep 300 & echo $! >"$HOME/child""#)]);
    world.background(&["hook", "test", "a"]).finish().data();
    let child = world.await_pid("child");
    assert!(is_alive(child));
    world.data(&["down", "a"]);
    assert!(!is_alive(child));
}

#[test]
fn a_hook_that_never_ends_times_out() {
    let world = World::with_lane("HOOK_TIMEOUT=1", &[("test", GATE)]);
    assert_mentions(&world.json(&["hook", "test", "a"]).error("EHOOK", 1), "HOOK_TIMEOUT");
    assert!(!is_alive(world.await_pid("arrived")));
}

#[test]
fn a_slow_hook_delays_no_read_and_no_other_lane() {
    let world = World::with_lane("", &[("boot", SERVE), ("test", GATE)]);
    let slow = world.background(&["hook", "test", "a"]);
    world.await_pid("arrived");
    for verb in ["show", "path", "runtime", "logs", "env", "clear"] {
        world.background(&[verb, "a"]).finish().data();
    }
    for command in [&["list", "--git"][..], &["preflight", "remove", "a"], &["add", "b", "--up"], &["down", "b"]] {
        world.background(command).finish().data();
    }
    world.open_gate();
    slow.finish().data();
}

#[test]
fn a_hook_can_read_and_label_its_own_lane_but_not_wait_for_it() {
    let world = World::with_lane("", &[("test", "ccamctl set --stage testing && ccamctl up")]);
    assert_mentions(&world.background(&["hook", "test", "a"]).finish().error("EHOOK", 1), "its own hook");
    assert_eq!(world.data(&["show", "a"])["stage"], "testing");
}
