//! `down` ends all that a boot started, and nothing else.

use crate::support::*;

const ESCAPERS: &str = r#"
harness_spawn web sh -c '(trap "" TERM; exec python3 -m http.server "$WEB_PORT" --bind 127.0.0.1) & wait'
harness_spawn forker python3 -c '
import os
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open(os.environ["HOME"] + "/detached", "w").write(str(os.getpid()))
        os.execve("/bin/sleep", ["sleep", "300"], {})
    os._exit(0)
os.execv("/bin/sleep", ["sleep", "300"])'
sleep 300 & echo $! >"$HOME/plain""#;

#[test]
fn down_ends_children_that_detach_or_ignore_sigterm_even_after_the_daemon_was_killed() {
    let world = World::with_lane("", &[("boot", ESCAPERS)]);
    let listener = world.data(&["up", "a"])["ports"][0]["pid"].as_i64().unwrap();
    let pids = [listener, world.await_pid("detached"), world.await_pid("plain")];
    world.kill_daemon();
    assert_eq!(pids.map(is_alive), [true; 3]);
    assert_eq!(world.data(&["down", "a"])["lanes"][0]["was_running"], true);
    assert_eq!(pids.map(is_alive), [false; 3]);
    assert!(!is_listening(world.port_base + 1) && !world.slot_dir("run/web.pid").exists());
    assert_eq!(world.data(&["down", "a"])["lanes"][0]["was_running"], false);
}

#[test]
fn a_server_started_by_hand_in_the_lane_is_a_stranger_even_if_a_pid_file_names_it() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    world.data(&["up", "a"]);
    world.data(&["down", "a"]);
    let stranger = world.stranger(world.port_base + 1, &world.root.join("app__a"));
    write(world.slot_dir("run/web.pid"), stranger.pid().to_string());
    let runtime = world.data(&["runtime", "a"]);
    assert_eq!(runtime["services"][0]["alive"], false);
    assert!(runtime["ports"][0]["owner"] == "stranger" && runtime["ports"][0]["pid"] == stranger.pid());
    world.data(&["down", "a"]);
    assert!(is_alive(stranger.pid()));
}

#[test]
fn down_interrupts_a_hook_that_hangs() {
    for (hook, command) in [("boot", &["up", "a"][..]), ("health", &["up", "a"]), ("test", &["hook", "test", "a"])] {
        let world = World::with_lane("", &[("boot", SERVE), (hook, GATE)]);
        let client = world.background(command);
        let pid = world.await_pid("arrived");
        world.data(&["down", "a"]);
        client.finish().error("EINTERRUPTED", 1);
        assert!(!is_alive(pid) && !is_listening(world.port_base + 1));
    }
}

#[test]
fn nothing_in_the_profile_can_keep_a_stack_up() {
    for (keys, stop) in [("", "exit 3"), ("HOOK_TIMEOUT=0.2", GATE), ("broken line", "true")] {
        let world = World::with_lane("", &[("boot", SERVE)]);
        world.data(&["up", "a"]);
        world.profile(keys, &[("stop", stop)]);
        assert_eq!(world.data(&["down", "a"])["lanes"][0]["notices"][0]["warning"], true);
        assert!(!is_listening(world.port_base + 1));
    }
}

#[test]
fn down_all_stops_every_lane_even_one_whose_folder_is_gone() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    world.data(&["up", "a"]);
    world.data(&["add", "b", "--up"]);
    std::fs::remove_dir_all(world.root.join("app__b")).unwrap();
    world.data(&["down", "--all"]);
    assert_eq!([1, 2].map(|slot| is_listening(world.port_base + slot)), [false; 2]);
}
