//! Whatever hangs, fails or is lost says so, and has a way out.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::*;

/// Makes every checkout of `index.html` wait at the gate, once `~/armed` exists.
fn with_hanging_filter(world: &World) {
    write_script(world.home.join("smudge"), &format!("if [ -e ~/armed ]; then {GATE}; fi; exec cat"));
    world.git(&world.repo, &["config", "filter.slow.smudge", world.home.join("smudge").to_str().unwrap()]);
    write(world.repo.join(".git/info/attributes"), "index.html filter=slow\n");
}

#[test]
fn a_recovery_that_fails_is_shown_with_the_way_out() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    let before = world.snapshot(&lane);
    world.restart_with_fault("kill@reset:journalled");
    world.ctl(&["reset", "fix", "--yes", "--force"]);
    let lock = world.repo.join(".git/refs/heads/feat/fix.lock");
    write(&lock, "");
    for verb in [&["list"][..], &["show", "fix"], &["doctor"]] {
        let said = world.ctl(verb);
        assert!(["fix.lock", "ccamctl undo u1"].iter().all(|it| format!("{said:?}").contains(it)), "{said:?}");
    }
    std::fs::remove_file(lock).unwrap();
    world.data(&["undo", "u1"]);
    assert!(world.snapshot(&lane) == before && world.data(&["show", "fix"])["problem"].is_null());
}

#[test]
fn a_recovery_that_waits_for_git_holds_up_only_its_own_lane() {
    let world = World::new();
    with_hanging_filter(&world);
    write(world.add("a").join("index.html"), "edited");
    write(world.home.join("armed"), "");
    let _reset = world.background(&["reset", "a", "--yes"]);
    world.await_pid("arrived");
    std::fs::remove_file(world.home.join("armed")).unwrap();
    world.kill_daemon();
    assert_mentions(&world.data(&["list"])[0]["problem"], "waiting for git");
    world.add("b");
    world.open_gate();
    assert!(world.data(&["show", "a"])["problem"].is_null());
}

#[test]
fn a_filter_that_hangs_is_named_and_down_ends_it() {
    let world = World::new();
    with_hanging_filter(&world);
    write(world.home.join("armed"), "");
    let add = Background::start(&mut world.command(&["add", "a"]));
    let filter = world.await_pid("arrived");
    eventually("it says what it waits for", || add.stderr().contains("waiting for git"));
    world.data(&["down", "a"]);
    assert!(add.finish().stderr.contains("was interrupted"));
    eventually("the filter has ended", || !is_alive(filter));
}

#[test]
fn a_suspended_daemon_is_named_by_a_waiting_command_and_by_doctor() {
    let world = World::new();
    world.data(&["list"]);
    let daemon = Pid::from_raw(world.daemon_pid() as i32);
    kill(daemon, Signal::SIGSTOP).unwrap();
    let list = Background::start(&mut world.command(&["list"]));
    let doctor = world.ctl(&["doctor"]);
    let has_said = std::panic::catch_unwind(|| eventually("it says so", || !list.stderr().is_empty()));
    kill(daemon, Signal::SIGCONT).unwrap();
    assert!(has_said.is_ok());
    for said in [doctor.stderr, list.finish().stderr] {
        assert!(said.contains("does not answer") && said.contains("kill -CONT"), "{said}");
    }
}

#[test]
fn down_all_finds_the_stacks_of_a_store_that_was_deleted() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    let server = world.data(&["up", "a"])["services"][0]["pid"].as_i64().unwrap();
    world.ctl(&["daemon", "stop"]).succeeded();
    for ending in ["", "-wal", "-shm"] {
        let _ = std::fs::remove_file(world.root.join(format!(".state/lanes.db{ending}")));
    }
    assert_eq!(world.data(&["down", "--all"])["lanes"][0]["was_running"], true);
    assert!(!is_alive(server));
}

#[test]
fn a_shared_server_that_boot_happened_to_start_outlives_down() {
    if !is_installed_or_left_out("tmux", "the test of a shared server") {
        return;
    }
    let boot = r#"tmux -S ~/tmux new-session -d 'echo $$ >~/window; exec sleep 600'; sleep 600 & echo $! >~/own"#;
    let world = World::with_lane("", &[("boot", boot), ("health", "true")]);
    world.data(&["up", "a"]);
    let pids = ["window", "own"].map(|name| world.await_pid(name));
    world.data(&["down", "a"]);
    let are_alive = pids.map(is_alive);
    Outcome::of(world.program("tmux").arg("-S").arg(world.home.join("tmux")).arg("kill-server"));
    assert_eq!(are_alive, [true, false]);
}

#[test]
fn an_unlocked_git_crypt_repository_gives_a_decrypted_lane() {
    if !is_installed_or_left_out("git-crypt", "the test of git-crypt") {
        return;
    }
    let world = World::new();
    world.git(&world.repo, &["crypt", "init"]);
    write(world.repo.join(".gitattributes"), "secret filter=git-crypt diff=git-crypt\n");
    write(world.repo.join("secret"), "plain");
    world.commit(&world.repo, "Secret");
    let lane = world.add("fix");
    assert_eq!(read(lane.join("secret")), "plain");
    world.round_trip("remove", &lane);
}

#[test]
fn hooks_in_an_ignored_folder_run_in_the_lane_too() {
    let world = World::new();
    write(world.repo.join(".husky/_/.gitignore"), "*");
    write_script(world.repo.join(".husky/_/pre-commit"), "exit 1");
    world.git(&world.repo, &["config", "core.hooksPath", ".husky/_"]);
    let mut commit = world.program("git");
    commit.current_dir(world.add("fix")).args(["commit", "--allow-empty", "--message", "Unchecked"]);
    assert_eq!(Outcome::of(&mut commit).status, 1);
    assert_eq!(world.git(&world.root.join("app__fix"), &["status", "--porcelain"]), "");
}

/// Git before 2.54 ignores these settings.
#[test]
fn a_failing_checkout_hook_in_gits_configuration_does_not_stop_undo() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    world.git(&world.repo, &["config", "hook.lint.event", "post-checkout"]);
    world.git(&world.repo, &["config", "hook.lint.command", "false"]);
    world.round_trip("remove", &lane);
}

#[test]
fn secrets_stay_out_of_the_process_list_and_the_store_and_the_callers_limits_hold() {
    let world = World::new();
    world.profile(
        "",
        &[
            ("boot", "umask >~/limits; ulimit -n >>~/limits; harness_spawn web env TOKEN=hunter2 sleep 600"),
            ("health", "true"),
        ],
    );
    write(world.repo.join(".ccam/profile/lane.env"), "DB_PASSWORD=$hunter2");
    world.data(&["trust"]);
    Outcome::of(world.program("sh").args(["-c", "umask 077; ulimit -Sn 777; ccamctl add a --up"])).succeeded();
    assert_eq!(read(world.home.join("limits")), "0077\n777\n");
    assert!(world.snapshot(&world.root.join("app__a")).files.values().all(|file| file.starts_with("100600")));
    let record: serde_json::Value = serde_json::from_str(&read(world.slot_dir("run/web.record.json"))).unwrap();
    let keeper = Outcome::of(world.program("ps").args(["-o", "args=", "-p", &record["keeper"]["pid"].to_string()]));
    assert_eq!(keeper.succeeded(), "ccam-keeper service web");
    world.assert_no_password_is_stored();
}

#[test]
fn a_request_of_very_many_values_is_refused() {
    let world = World::new();
    let refused = Script::connect(&world).ask(json!({"op": "hook", "name": "test", "args": vec!["a"; 200_000]}));
    assert_mentions(&refused["error"]["message"], "more than 10000 values");
}

#[test]
fn logs_are_followed_where_no_event_reports_a_write() {
    let world = World::with_lane(
        "",
        &[("boot", &format!("harness_spawn web sh -c 'echo one; {GATE}; echo two'")), ("health", "true")],
    );
    world.data(&["up", "a"]);
    world.restart_with_fault("fail@logs:watching");
    let follower = Background::start(&mut world.command(&["logs", "a", "--follow"]));
    follower.await_output("one");
    world.open_gate();
    follower.await_output("two");
}

#[test]
fn a_clean_filter_that_hangs_is_named_by_a_read_and_down_ends_the_verb_that_waits_for_it() {
    let world = World::new();
    write(world.add("a").join("index.html"), "edits\n");
    with_hanging_filter(&world);
    world.git(&world.repo, &["config", "filter.slow.clean", world.home.join("smudge").to_str().unwrap()]);
    write(world.home.join("armed"), "");
    let [list, remove] = [["list", "--git"].as_slice(), &["remove", "a", "--yes"]].map(|args| {
        let client = Background::start(&mut world.command(args));
        eventually("it says what it waits for", || client.stderr().contains("waiting for git"));
        client
    });
    world.data(&["down", "a"]);
    assert!(remove.finish().stderr.contains("was interrupted"));
    world.open_gate();
    list.finish().succeeded();
}
