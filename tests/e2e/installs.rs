//! Kept installs: a warm lane cannot be told from a cold one, and none is stale or shared.
//!
//! `tests/warm-lanes.sh` makes the same comparison with the real installers.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::*;

/// Like a real installer, it asks git, links to a cache, and writes its own path into a script, a link and a list.
const INSTALL: &str = r#"set -e
basename "$PWD" >>~/installs
git rev-parse --verify --quiet HEAD >/dev/null
rm -rf node_modules
mkdir -p node_modules/.bin node_modules/dep node_modules/empty
cp lock node_modules/dep/version
echo shared >>~/cache && ln ~/cache ~/cache.$$ && mv ~/cache.$$ node_modules/dep/linked && rm ~/cache
printf '#!/bin/sh\ncat "%s/node_modules/dep/version"\n' "$LANE_DIR" >node_modules/.bin/dep
chmod 555 node_modules/.bin/dep
ln -s "$PWD/index.html" node_modules/page
python3 -c 'import base64, hashlib; text = open("node_modules/.bin/dep", "rb").read()
print("dep,sha256=%s,%d" % (base64.urlsafe_b64encode(hashlib.sha256(text).digest()).decode().rstrip("="), len(text)))' \
  >node_modules/RECORD
"#;

/// Its profile is trusted, so the first install has begun.
fn world_with(install: &str) -> World {
    let world = untrusted_world(install);
    world.data(&["trust"]);
    world
}

fn untrusted_world(install: &str) -> World {
    let world = World::new();
    write(world.repo.join("lock"), "1\n");
    world.commit(&world.repo, "Lock");
    let hooks = [("install", install), ("bootstrap", "echo $LANE_SLUG >>~/bootstraps"), ("boot", SERVE)];
    world.profile("INSTALL_INPUTS='lock packages/*/lock'", &hooks);
    world
}

fn status(world: &World) -> Value {
    world.data(&["daemon", "start"])
}

#[track_caller]
fn await_spare(world: &World) {
    eventually("a spare install is ready", || status(world)["spare_installs"].as_u64() > Some(0));
}

fn runs(world: &World) -> Vec<String> {
    std::fs::read_to_string(world.home.join("installs")).unwrap_or_default().lines().map(Into::into).collect()
}

/// The lanes in which the hook has run.
fn runs_in_lanes(world: &World) -> Vec<String> {
    runs(world).iter().filter_map(|folder| folder.strip_prefix("app__")).map(Into::into).collect()
}

#[track_caller]
fn version(lane: &Path) -> String {
    Outcome::of(&mut std::process::Command::new(lane.join("node_modules/.bin/dep"))).succeeded()
}

/// That file in each kept install and each spare.
fn in_stock(world: &World, file: &str) -> Vec<PathBuf> {
    let spares = world.root.join(".state/spares").read_dir().unwrap();
    spares.map(|spare| spare.unwrap().path().join("tree").join(file)).filter(|file| file.exists()).collect()
}

#[test]
fn a_warm_lane_cannot_be_told_from_a_cold_one_and_shares_no_file() {
    let world = world_with(INSTALL);
    await_spare(&world);
    let size = status(&world)["spare_bytes"].as_u64().unwrap();
    let foreseen = world.data(&["add", "same", "--dry-run"])["estimated_bytes"].as_u64().unwrap();
    assert!(foreseen > 7 * 4096 && size > foreseen, "{foreseen} of {size}");
    let lane = world.add("same");
    let warm = world.snapshot(&lane);
    assert_eq!((version(&lane), runs_in_lanes(&world)), ("1".into(), vec![]));
    assert_eq!(lane.join("node_modules/dep/linked").metadata().unwrap().nlink(), 1);
    assert_eq!(read(world.home.join("bootstraps")), "same\n");

    write(lane.join("node_modules/dep/version"), "edited");
    assert_eq!(version(&world.add("other")), "1");
    world.data(&["undo", &world.force("remove", &lane)]);
    assert_eq!((world.snapshot(&lane), runs(&world).len()), (warm, 1));

    let warm = world.snapshot(&lane);
    world.force("remove", &lane);
    write(world.root.join("config.toml"), "LANE_SPARES = 0");
    assert_eq!(world.snapshot(&world.add("same")), warm);
    assert_eq!(runs_in_lanes(&world), ["same"]);
}

#[test]
fn a_lane_installs_again_exactly_when_an_input_the_hook_or_the_toolchain_has_changed() {
    let install = format!("{INSTALL}npm ci");
    let world = untrusted_world(&install);
    let set_npm = |version: &str| write_script(world.home.join("bin/npm"), &format!("echo {version}"));
    let run = |args: &[&str]| {
        let before = runs_in_lanes(&world).len();
        Outcome::of(world.command(&["--json"]).args(args).env("PATH", world.path_with_stand_ins())).data();
        runs_in_lanes(&world).len() - before
    };
    set_npm("11");
    run(&["trust"]);
    assert_eq!(run(&["add", "a"]), 0);
    let lane = world.root.join("app__a");
    write(lane.join("index.html"), "edited");
    assert_eq!([run(&["up", "a"]), run(&["reset", "a", "--yes"]), run(&["undo", "a"])], [0; 3]);

    write_script(lane.join("node_modules/.bin/npm"), "echo 1");
    let path = format!("{}/node_modules/.bin:{}", lane.display(), world.path_with_stand_ins());
    Outcome::of(world.command(&["up", "a"]).env("PATH", path)).succeeded();
    assert_eq!(runs(&world).len(), 1);

    let changes: [&dyn Fn(); 5] = [
        &|| write(lane.join("lock"), "2\n"),
        &|| write(lane.join("packages/new/lock"), ""),
        &|| set_npm("12.0"),
        &|| write(world.repo.join(".ccam/profile/install.sh"), format!("{install} --quiet")),
        &|| std::fs::remove_dir_all(lane.join("node_modules")).unwrap(),
    ];
    for (number, change) in changes.iter().enumerate() {
        let bootstraps = read(world.home.join("bootstraps")).lines().count();
        change();
        assert_eq!([run(&["up", "a"]), run(&["up", "a"])], [1, 0], "change {number}");
        assert_eq!(read(world.home.join("bootstraps")).lines().count(), bootstraps + 1);
    }
    assert_eq!(version(&lane), "2");
}

#[test]
fn a_new_lock_file_on_the_base_is_installed_once_more_and_a_reset_then_takes_that() {
    let world = world_with(INSTALL);
    let old = world.add("old");
    await_spare(&world);
    write(world.repo.join("lock"), "2\n");
    world.git(&world.repo, &["commit", "--quiet", "--message", "Upgrade", "lock"]);
    assert_eq!(version(&world.add("new")), "2");
    eventually("the new install is kept", || {
        in_stock(&world, "node_modules/dep/version").iter().any(|file| std::fs::read(file).is_ok_and(|it| it == b"2\n"))
    });
    world.data(&["reset", "old", "--yes"]);
    assert_eq!((version(&old), runs_in_lanes(&world)), ("2".into(), vec!["new".into()]));
    world.data(&["undo", "old"]);
    assert_eq!((version(&old), runs(&world).len()), ("1".into(), 3));
}

#[test]
fn other_settings_of_the_caller_get_an_install_of_their_own() {
    let world = world_with(&format!("{INSTALL}echo \"$NODE_ENV\" >node_modules/mode"));
    await_spare(&world);
    Outcome::of(world.command(&["add", "a"]).env("NODE_ENV", "production")).succeeded();
    assert_eq!(read(world.root.join("app__a/node_modules/mode")), "production\n");
}

#[test]
fn an_edited_spare_or_kept_install_reaches_no_lane() {
    let world = world_with(INSTALL);
    await_spare(&world);
    let files = in_stock(&world, "node_modules/dep/version");
    assert!(files.len() >= 2);
    files.iter().for_each(|file| write(file, "9\n"));
    assert_eq!((version(&world.add("a")), runs_in_lanes(&world)), ("1".into(), vec!["a".into()]));
}

#[test]
fn a_burst_waits_for_the_install_that_has_begun_and_runs_no_other() {
    let world = world_with(&format!("{GATE}\n{INSTALL}"));
    world.await_pid("arrived");
    let adds = ["a", "b", "c", "d", "e"].map(|name| (name, world.background(&["add", name])));
    eventually("all five are installing", || {
        world.data(&["list"]).as_array().unwrap().iter().filter(|lane| lane["stack"] == "installing").count() == 5
    });
    world.open_gate();
    for (name, add) in adds {
        add.finish().succeeded();
        assert_eq!(version(&world.root.join(format!("app__{name}"))), "1");
    }
    assert_eq!(runs(&world).len(), 1);
}

#[test]
fn an_add_takes_over_a_copy_that_is_half_made() {
    let world = untrusted_world(INSTALL);
    let pause = world.pause_at("install:half-copied");
    world.data(&["trust"]);
    pause.await_arrival();
    let inodes = Vec::from_iter(in_stock(&world, "node_modules").iter().map(|it| it.metadata().unwrap().ino()));
    let taking_over = world.pause_at("install:taking-over");
    let add = world.background(&["add", "a"]);
    taking_over.await_arrival();
    drop((pause, taking_over));
    add.finish().succeeded();
    let lane = world.root.join("app__a");
    assert!(inodes.contains(&lane.join("node_modules").metadata().unwrap().ino()));
    assert_eq!(version(&lane), "1");
}

#[test]
fn what_cannot_be_moved_safely_is_installed_in_each_lane_and_tried_only_once() {
    for (line, reason) in [
        (r#"printf '\0%s' "$PWD" >node_modules/addon.node"#, "node_modules/addon.node is a binary file"),
        ("echo $LANE_HOST >node_modules/host", "holds the lane's name or host"),
        ("echo more >>index.html", "it changes index.html"),
        ("[[ $PWD == */app__* ]]", "it failed with status 1 in the background"),
    ] {
        let world = world_with(&format!("{INSTALL}{line}"));
        for name in ["a", "b"] {
            assert_mentions(&world.data(&["add", name])["notices"], reason);
            assert_eq!(version(&world.root.join(format!("app__{name}"))), "1");
        }
        world.data(&["daemon", "stop"]);
        assert_eq!((runs(&world).len(), runs_in_lanes(&world).len()), (3, 2), "{line}");
    }
}

#[test]
fn in_the_background_the_hook_has_the_lowest_priority_and_no_way_to_the_users_database() {
    let world = untrusted_world("{ ps -o nice= -p $$; echo $DATABASE_URL; cat .env; } >~/seen; mkdir node_modules");
    let url = "postgres://127.0.0.1:1/mine";
    write(world.repo.join(".env"), format!("DATABASE_URL={url}\n"));
    write(world.repo.join(".worktreeinclude"), ".env\n");
    Outcome::of(world.command(&["trust"]).env("DATABASE_URL", url)).succeeded();
    await_spare(&world);
    let seen = read(world.home.join("seen"));
    assert!(seen.contains("DATABASE_URL=postgres") && !seen.contains("127.0.0.1"), "{seen}");
    assert!(cfg!(target_os = "macos") || seen.trim_start().starts_with("19\n"), "{seen}");
}

#[test]
fn on_a_terminal_a_long_step_leaves_its_time() {
    let world = World::new().without_spares();
    // A step is timed from half a second on, by the client, which may hear of its start late.
    world.profile("", &[("install", &format!("echo begun\n{GATE}\nsleep 0.5"))]);
    world.data(&["trust"]);
    let on_terminal = "import pty, sys; pty.spawn(sys.argv[1:])";
    let mut command = world.program("python3");
    let add = Background::start(command.args(["-c", on_terminal, "ccamctl", "add", "a"]).env("TERM", "xterm"));
    add.await_output("begun");
    world.open_gate();
    let screen = add.finish().stdout;
    let seconds = |line: &str| line.rsplit_once("install: ")?.1.split_once(" s")?.0.parse::<f64>().ok();
    assert!(screen.lines().filter_map(seconds).any(|seconds| seconds >= 0.5), "{screen}");
}

#[test]
fn nothing_runs_for_a_profile_that_is_not_trusted() {
    let world = untrusted_world(INSTALL);
    world.add("a");
    eventually("the spare checkout is ready", || status(&world)["spares"] == 1);
    world.data(&["daemon", "stop"]);
    assert_eq!(runs(&world), [""; 0]);
}

#[test]
fn an_install_in_the_background_ends_with_the_daemon_and_leaves_no_folder() {
    for is_killed in [false, true] {
        let world = world_with(GATE);
        let hook = world.await_pid("arrived");
        if is_killed {
            world.kill_daemon();
        }
        world.data(&["daemon", "restart"]);
        eventually("the hook has ended", || !is_alive(hook));
        eventually("only the state is left", || world.root.read_dir().unwrap().count() == 1);
    }
}

#[test]
fn a_kill_while_the_outputs_are_placed_is_made_good_by_up() {
    let world = untrusted_world(INSTALL);
    world.restart_with_fault("kill@install:placing");
    world.data(&["trust"]);
    await_spare(&world);
    world.json(&["add", "a"]).error("ENODAEMON", 4);
    world.data(&["up", "a"]);
    assert_eq!((version(&world.root.join("app__a")), runs(&world).len()), ("1".into(), 1));
    await_spare(&world);
    let size = status(&world)["spare_bytes"].as_u64();
    assert!(world.data(&["gc", "--all", "--yes"])["bytes"].as_u64() >= size);
    assert_eq!(in_stock(&world, "node_modules"), [] as [PathBuf; 0]);
}

#[test]
fn a_burst_with_nothing_kept_runs_the_hook_twice() {
    let world = untrusted_world(&format!("{GATE}\n{INSTALL}"));
    let adds = ["a", "b", "c", "d"].map(|name| world.background(&["add", name, "--trust"]));
    eventually("all four are installing", || {
        world.data(&["list"]).as_array().unwrap().iter().filter(|lane| lane["stack"] == "installing").count() == 4
    });
    world.open_gate();
    adds.into_iter().for_each(|add| drop(add.finish().data()));
    assert_eq!((runs(&world).len(), runs_in_lanes(&world).len()), (2, 1));
}

#[test]
fn a_hook_that_sets_up_gits_hooks_runs_in_the_first_lane_and_in_no_other() {
    let husky = "mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_";
    let world = untrusted_world(&format!("{INSTALL}{husky}"));
    write(world.repo.join(".husky/pre-commit"), "");
    world.commit(&world.repo, "Hooks");
    world.data(&["trust"]);
    world.add("a");
    assert_eq!(world.git(&world.repo, &["config", "core.hooksPath"]), ".husky/_");
    write(world.repo.join(".husky/_/.gitignore"), "*\n");
    assert!(world.add("b").join(".husky/_/.gitignore").exists());
    assert_eq!(runs_in_lanes(&world), ["a"]);
}

#[test]
fn a_hook_that_makes_nothing_in_the_checkout_or_has_no_inputs_runs_in_each_lane() {
    let world = world_with(r#"basename "$PWD" >>~/installs"#);
    world.add("a");
    world.profile("INSTALL_INPUTS=lokc", &[("install", INSTALL)]);
    assert_mentions(&world.data(&["add", "b", "--trust"])["notices"], "INSTALL_INPUTS names no file");
    world.add("c");
    assert_eq!(runs_in_lanes(&world), ["a", "b", "c"]);
}
