//! `down` ends all that a boot started, and nothing else.

use crate::support::*;

const ESCAPERS: &str = r#"
harness_spawn web sh -c '(trap "" TERM; exec python3 -m http.server "$WEB_PORT" --bind 127.0.0.1) & wait'
harness_spawn forker python3 -c '
import os, signal, sys
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open(os.environ["HOME"] + "/detached", "w").write(str(os.getpid()))
        # macOS cannot find an orphan that has left its session unless it can read its mark.
        if sys.platform == "darwin":
            signal.pause()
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

#[test]
fn a_pid_file_that_names_a_zombie_is_a_dead_service() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    world.data(&["up", "a"]);
    let mut zombie = world.program("true").spawn().unwrap();
    eventually("it has exited", || !is_alive(zombie.id().into()));
    write(world.slot_dir("run/worker.pid"), zombie.id().to_string());
    let runtime = world.data(&["runtime", "a"]);
    let worker = &runtime["services"][1];
    assert!(worker["pid"] == zombie.id() && worker["alive"] == false && runtime["healthy"] == false, "{runtime}");
    world.data(&["down", "a"]);
    assert!(!world.slot_dir("run/worker.pid").exists() && zombie.wait().unwrap().success());
}

#[test]
fn a_record_from_another_boot_is_dead_although_its_pid_and_start_time_match() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    let pid = world.data(&["up", "a"])["services"][0]["pid"].as_i64().unwrap();
    world.data(&["daemon", "stop"]);
    let (run, aside) = (world.slot_dir("run"), world.slot_dir("aside"));
    std::fs::rename(&run, &aside).unwrap();
    let mut record: serde_json::Value = serde_json::from_str(&read(aside.join("web.record.json"))).unwrap();
    for process in ["keeper", "process"] {
        record[process]["boot"] = "earlier".into();
    }
    record["mark"] = "earlier".into();
    write(run.join("web.record.json"), record.to_string());
    write(run.join("web.pid"), pid.to_string());
    let seen = world.data(&["show", "a"])["stack"].take();
    world.data(&["down", "a"]);
    let survived = is_alive(pid);
    std::fs::rename(aside.join("web.record.json"), run.join("web.record.json")).unwrap();
    assert_eq!((seen, survived), ("down".into(), true));
}

#[test]
fn a_second_down_interrupts_a_stop_hook_that_hangs() {
    let world = World::with_lane("", &[("boot", SERVE), ("stop", GATE)]);
    world.data(&["up", "a"]);
    let first = world.background(&["down", "a"]);
    let pid = world.await_pid("arrived");
    assert_eq!(world.data(&["down", "a"])["lanes"][0]["was_running"], true);
    assert_mentions(&first.finish().data()["lanes"][0]["notices"], "was interrupted");
    assert!(!is_alive(pid) && !is_listening(world.port_base + 1));
}

#[test]
fn two_downs_at_once_let_a_quick_stop_hook_finish() {
    let world = World::with_lane("", &[("boot", SERVE), ("stop", r#"sleep 0.2; echo ran >> "$HOME/stopped""#)]);
    world.data(&["up", "a"]);
    for down in [(); 2].map(|()| world.background(&["down", "a"])) {
        down.finish().data();
    }
    assert_eq!(read(world.home.join("stopped")), "ran\n");
}

#[test]
fn an_interrupted_hook_counts_as_running_although_no_stack_was_up() {
    for (hook, command) in [("bootstrap", &["add", "b"][..]), ("teardown", &["remove", "b", "--yes"])] {
        let world = World::new();
        world.profile("", &[("boot", SERVE), (hook, GATE)]);
        world.data(&["trust"]);
        if hook == "teardown" {
            world.data(&["add", "b", "--up"]);
        }
        let client = world.background(command);
        world.await_pid("arrived");
        assert_eq!(world.data(&["down", "b"])["lanes"][0]["was_running"], true, "{hook}");
        client.finish().error("EINTERRUPTED", 1);
        assert_eq!(world.data(&["down", "b"])["lanes"][0]["was_running"], false);
    }
}

#[test]
fn a_typo_in_the_settings_keeps_nobody_from_stopping_things() {
    for names_socket in [false, true] {
        let world = World::new();
        let (file, socket) = (world.root.join("config.toml"), world.home.join("own.sock"));
        let sound = if names_socket { format!("CCAM_SOCKET = {socket:?}\n") } else { String::new() };
        write(&file, &sound);
        world.profile("", &[("boot", SERVE), ("stop", r#"touch "$HOME/stopped""#)]);
        world.data(&["add", "a", "--up"]);
        write(&file, format!("junk\nLANE_BRANCH_PREFX = 'x/'\n{sound}LANE_BRANCH_PREFIX = lane/\n"));
        assert_eq!(world.data(&["daemon", "stop"])["was_running"], true);
        assert_eq!(world.data(&["list"])[0]["slug"], "a");
        world.json(&["add", "b"]).error("ECONFIG", 1);
        world.data(&["down", "--all"]);
        assert!(world.home.join("stopped").exists() && !is_listening(world.port_base + 1));
        assert_eq!(socket.exists(), names_socket);

        write(&file, format!("CCAM_SOKET = {socket:?}"));
        let doubtful = world.json(&["list"]);
        write(&file, sound);
        assert_mentions(&doubtful.error("ECONFIG", 1), "CCAM_SOKET");
    }
}
