//! The daemon: one for each root, started on demand, and no danger to the stacks.

use std::collections::HashSet;

use crate::support::*;

#[test]
fn many_clients_start_one_daemon_even_over_a_stale_socket() {
    let world = World::new();
    world.json(&["daemon", "status"]).error("ENODAEMON", 4);
    for _ in 0..2 {
        let clients: Vec<_> = (0..16).map(|_| world.background(&["daemon", "start"])).collect();
        let pids: HashSet<_> = clients.into_iter().map(|client| client.finish().data()["pid"].as_i64()).collect();
        assert_eq!(pids.len(), 1);
        world.kill_daemon();
    }
}

#[test]
fn a_long_root_with_spaces_works_and_is_an_installation_of_its_own() {
    let (mut world, other) = (World::new(), World::with_lane("", &[]));
    world.root = world.home.join("it's a long root ".repeat(12));
    world.profile("", &[("boot", SERVE)]);
    assert_eq!(world.data(&["add", "b", "--up"])["runtime"]["healthy"], true);
    assert_eq!(world.data(&["list"])[0]["slug"], "b");
    other.json(&["show", "b"]).error("ENOLANE", 1);
}

#[test]
fn stacks_keep_their_pids_through_a_stop_and_a_restart() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    let runtime = world.data(&["up", "a"]);
    for action in ["restart", "stop"] {
        let pid = world.daemon_pid();
        world.data(&["daemon", action]);
        eventually("the old daemon is gone", || !is_alive(pid));
        assert_eq!(http_get(world.port_base + 1, "/"), "hello\n");
        assert_eq!(world.data(&["runtime", "a"]), runtime);
    }
}

#[test]
fn the_secrets_of_whoever_starts_the_daemon_are_kept_nowhere() {
    let world = World::new();
    world.profile("", &[("boot", SERVE), ("test", "env")]);
    Outcome::of(world.command(&["add", "a", "--up"]).env("TOKEN", "hunter2")).succeeded();
    assert!(!world.ctl(&["hook", "test", "a"]).succeeded().contains("hunter2"));
    let pid = world.daemon_pid().to_string();
    let environment = Outcome::of(world.program("ps").args(["eww", "-p", &pid])).succeeded();
    assert!(environment.contains("LANES_ROOT=") && !environment.contains("hunter2"), "{environment}");
    assert_eq!(Outcome::of(world.program("grep").args(["-r", "hunter2"]).arg(&world.root)).status, 1);
}

#[test]
fn a_lane_actor_that_panics_is_restarted_and_the_others_do_not_notice() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    world.data(&["up", "a"]);
    let other = world.data(&["add", "b", "--up"])["runtime"].take();
    world.restart_with_fault("panic@actor:order");
    let pid = world.daemon_pid();
    assert_mentions(&world.json(&["down", "a"]).error("EINTERNAL", 1)["hint"], "try again");
    assert_eq!(world.data(&["runtime", "b"]), other);
    assert_eq!(world.data(&["show", "a"])["stack"], "up");
    assert_eq!(world.data(&["down", "a"])["lanes"][0]["was_running"], true);
    assert_eq!(world.daemon_pid(), pid);
}

#[test]
fn a_panic_in_an_actor_ends_its_hook_so_that_reads_do_not_wait_for_it() {
    let world = World::with_lane("", &[("test", GATE)]);
    world.restart_with_fault("panic@2");
    let hook = world.background(&["hook", "test", "a"]);
    world.await_pid("arrived");
    world.json(&["down", "a"]).error("EINTERNAL", 1);
    world.background(&["list"]).finish().data();
    hook.finish().error("EINTERRUPTED", 1);
}

#[test]
fn a_hook_that_a_killed_daemon_left_running_is_ended() {
    let world = World::with_lane("", &[("boot", GATE)]);
    let client = world.background(&["up", "a"]);
    let hook = world.await_pid("arrived");
    world.kill_daemon();
    client.finish().error("ENODAEMON", 4);
    assert_eq!(world.data(&["runtime", "a"])["healthy"], false);
    assert!(!is_alive(hook));
}

/// Speaks protocol 0, and exits on SIGTERM.
const OLDER_DAEMON: &str = "
import os, socket, struct, sys
server, held = socket.socket(socket.AF_UNIX), []
server.bind(sys.argv[1])
server.listen()
print('serving', flush=True)
while True:
    held.append(server.accept()[0])
    held[-1].send(b'CCAM' + struct.pack('>II', 0, os.getpid()))";

#[test]
fn a_newer_ccamctl_replaces_an_older_daemon_and_stacks_keep_their_pids() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    let (runtime, socket) = (world.data(&["up", "a"]), world.root.join(".state/ccamd.sock"));
    world.kill_daemon();
    std::fs::remove_file(&socket).unwrap();
    let older = Background::start(world.program("python3").args(["-c", OLDER_DAEMON]).arg(socket));
    older.await_output("serving");
    assert_mentions(&world.json(&["daemon", "status"]).error("EPROTOCOL", 1)["hint"], "daemon restart");
    assert!(is_alive(older.pid()));
    assert_eq!(world.data(&["runtime", "a"]), runtime);
    assert!(!is_alive(older.pid()));
}

#[test]
fn the_log_of_a_running_daemon_is_rotated_when_it_is_full() {
    let world = World::with_lane("", &[]);
    let log = world.root.join(".state/ccamd.log");
    for _ in 0..2 {
        std::fs::File::options().write(true).open(&log).unwrap().set_len(4 << 20).unwrap();
        world.json(&["hook", "test", "a"]).error("ENOHOOK", 1);
        assert_eq!(log.with_added_extension("1").metadata().unwrap().len(), 4 << 20);
        assert!(read(&log).lines().count() == 1 && read(&log).contains("did not succeed"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_daemon_and_its_keepers_are_never_woken() {
    let world = World::with_lane("RESTART=on-failure", &[("boot", SERVE)]);
    let service = world.data(&["up", "a"])["services"][0]["pid"].as_i64().unwrap();
    let mut follower = Script::connect(&world);
    follower.ask(r#"{"op":"logs","lane":1,"follow":true}"#);
    let daemon = world.daemon_pid();
    let keeper = proc_status(service, "PPid");
    let switches = || -> Vec<_> {
        let threads =
            [daemon, keeper].into_iter().flat_map(|pid| std::fs::read_dir(format!("/proc/{pid}/task")).unwrap());
        let counts = |status: String| status.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>();
        threads.flatten().map(|thread| std::fs::read_to_string(thread.path().join("status")).map(counts).ok()).collect()
    };
    // Spare threads take a moment to retire. Whatever polled would spoil every try.
    eventually("nothing runs for three seconds", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(3));
        before == switches()
    });
}

#[test]
fn a_daemon_whose_program_an_upgrade_has_moved_says_to_restart_it() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let old = world.home.join("ccamd");
    Outcome::of(world.program("cp").arg(env!("CARGO_BIN_EXE_ccamd")).arg(&old)).succeeded();
    Outcome::of(world.program(&old).arg("--detach")).succeeded();
    world.add("a");
    std::fs::remove_file(old).unwrap();
    assert!(world.ctl(&["up", "a"]).stderr.contains("run `ccamctl daemon restart`"));
    world.data(&["daemon", "restart"]);
    assert_eq!(world.data(&["up", "a"])["healthy"], true);
}

#[test]
#[cfg(target_os = "linux")]
fn a_sandbox_that_hides_the_daemons_pid_can_ask_but_not_stop_it() {
    let world = World::new();
    let sandboxed =
        |args: &[&str]| world.program("unshare").args(["--map-current-user", "--pid", "--fork"]).args(args).output();
    if !is_met_or_left_out(
        sandboxed(&["true"]).is_ok_and(|output| output.status.success()),
        "the sandbox test",
        "user namespaces",
    ) {
        return;
    }
    world.add("Work");
    let ctl = |args: &[&str]| Outcome::from(sandboxed(&[&["ccamctl", "--json"], args].concat()).unwrap());
    assert_eq!(ctl(&["set", "work", "--stage", "review"]).data()["stage"], "review");
    assert_mentions(&ctl(&["daemon", "stop"]).error("ENODAEMON", 4)["message"], "cannot prove");
}
