//! `kill -9` during add, reset, remove and undo: the next daemon finishes the verb or rolls it back, and no work is lost.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Add,
    Reset,
    ResetToSlug,
    Remove,
    UndoReset,
    UndoRemove,
}

const VERBS: [Verb; 6] = [Verb::Add, Verb::Reset, Verb::ResetToSlug, Verb::Remove, Verb::UndoReset, Verb::UndoRemove];

/// A world in which the verb is about to run.
struct Scene {
    world: World,
    verb: Verb,
    lane: PathBuf,
    work: Option<Snapshot>,
}

impl Scene {
    fn new(verb: Verb) -> Self {
        Self::in_world(World::new(), verb, |_| ())
    }

    /// `more_work` is done in the lane too.
    fn in_world(world: World, verb: Verb, more_work: impl Fn(&World)) -> Self {
        let lane = world.root.join("app__fix");
        let work = (verb != Verb::Add).then(|| {
            world.work_in(&world.add("fix"));
            more_work(&world);
            world.snapshot(&lane)
        });
        match verb {
            Verb::UndoReset => drop(world.force("reset", &lane)),
            Verb::UndoRemove => drop(world.force("remove", &lane)),
            _ => {}
        }
        // Or the next daemon would pass a checkpoint as it empties the trash.
        if verb == Verb::UndoRemove {
            world.data(&["gc"]);
        }
        Self { world, verb, lane, work }
    }

    fn args(&self) -> &'static [&'static str] {
        match self.verb {
            Verb::Add => &["add", "fix"],
            Verb::Reset => &["reset", "1", "--yes", "--force"],
            Verb::ResetToSlug => &["reset", "1", "--yes", "--force", "--slug", "next"],
            Verb::Remove => &["remove", "1", "--yes", "--force"],
            Verb::UndoReset | Verb::UndoRemove => &["undo", "u1"],
        }
    }

    /// False if the verb has fewer steps.
    fn meet_fault(&self, fault: &str) -> bool {
        self.world.restart_with_fault(fault);
        self.world.ctl(self.args());
        read(self.world.root.join(".state/ccamd.log")).contains("injected fault")
    }

    fn assert_nothing_is_lost_or_stray(&self) {
        let Self { world, lane, .. } = self;
        let lanes = world.data(&["list"]);
        if let Some(work) = &self.work {
            if let Some(record) = world.records().first() {
                assert_eq!(record["id"], "u1", "a record was made for no newer work");
                // The verb was finished or never begun, or else the lane says that it is half done.
                let is_told = lanes[0]["problem"].is_string() || lanes[0]["status"] == "failed";
                assert!(is_told || !lane.exists() || world.git(lane, &["status", "--porcelain"]).is_empty());
                world.prune();
                world.data(&["undo", "u1", "--yes"]);
            }
            assert_eq!(&world.snapshot(lane), work);
        } else if lanes[0]["status"] == "idle" || lane.exists() {
            assert_eq!(world.git(lane, &["status"]), "On branch feat/fix\nnothing to commit, working tree clean");
        }
        self.assert_nothing_is_stray();
    }

    fn assert_nothing_is_stray(&self) {
        let world = &self.world;
        if world.data(&["list"])[0].is_object() {
            world.data(&["remove", "1", "--yes", "--force"]);
        }
        world.data(&["gc", "--all", "--yes"]);
        assert_eq!(world.git(&world.repo, &["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
        for folder in
            [world.repo.join(".git/worktrees"), world.root.join(".state/undo"), world.root.join(".state/trash")]
        {
            assert_eq!(names_in(&folder), [""; 0], "in {}", folder.display());
        }
        assert_eq!(names_in(&world.root), [".state"]);
    }

    /// Every text that the lane holds now, or that some undo brings back.
    fn recoverable(&self) -> BTreeSet<String> {
        let Self { world, lane, .. } = self;
        let mut found = BTreeSet::new();
        let mut look = || {
            if lane.exists() {
                found.extend(world.snapshot(lane).files.values().map(|it| it.split_once(' ').unwrap().1.to_owned()));
                let staged = world.git(lane, &["grep", "--cached", "-h", "."]);
                found.extend(staged.lines().map(String::from));
            }
        };
        let records = world.records();
        world.prune();
        look();
        for record in records {
            world.data(&["undo", record["id"].as_str().unwrap(), "--yes"]);
            look();
        }
        found
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn at_every_step(verb: Verb, check: impl Fn(&Scene)) {
    for step in 1.. {
        eprintln!("{verb:?}, step {step}");
        let scene = Scene::new(verb);
        if !scene.meet_fault(&format!("kill@{step}")) {
            assert!(step > 3, "the verb has lost its checkpoints");
            return;
        }
        check(&scene);
    }
}

/// Each kind on its own, since any one of them has the whole lane saved.
fn with_work_after_the_crash(verb: Verb, work: fn(&World, &Path)) {
    at_every_step(verb, |scene| {
        if scene.lane.join(".git").exists() {
            work(&scene.world, &scene.lane);
            let found = scene.recoverable();
            let earlier = ["committed", "staged", "untracked", "SECRET=1"].into_iter().filter(|_| scene.work.is_some());
            assert!(earlier.chain(["later"]).all(|text| found.contains(text)), "{found:?}");
        }
    });
}

fn edit(_: &World, lane: &Path) {
    write(lane.join("index.html"), "later");
}

fn stage_and_delete(world: &World, lane: &Path) {
    write(lane.join("later"), "later");
    world.git(lane, &["add", "later"]);
    std::fs::remove_file(lane.join("later")).unwrap();
}

fn commit(world: &World, lane: &Path) {
    write(lane.join("later"), "later");
    world.git(lane, &["add", "later"]);
    world.git(lane, &["commit", "--quiet", "--message", "Later", "later"]);
}

#[test]
fn every_verb_survives_a_kill_at_every_step() {
    VERBS.into_iter().for_each(|verb| at_every_step(verb, Scene::assert_nothing_is_lost_or_stray));
}

#[test]
fn every_verb_survives_an_error_at_every_step() {
    for verb in VERBS {
        for step in 1.. {
            eprintln!("{verb:?}, step {step}");
            let scene = Scene::new(verb);
            if !scene.meet_fault(&format!("fail@{step}")) {
                break;
            }
            scene.assert_nothing_is_lost_or_stray();
        }
    }
}

#[test]
fn an_edit_made_before_the_restart_is_not_lost() {
    VERBS.into_iter().for_each(|verb| with_work_after_the_crash(verb, edit));
}

#[test]
fn content_staged_before_the_restart_is_not_lost() {
    VERBS.into_iter().for_each(|verb| with_work_after_the_crash(verb, stage_and_delete));
}

#[test]
fn a_commit_made_before_the_restart_is_not_lost() {
    VERBS.into_iter().for_each(|verb| with_work_after_the_crash(verb, commit));
}

/// Dies once the lane lies in the trash.
fn half_removed() -> Scene {
    let scene = Scene::new(Verb::Remove);
    scene.world.ctl(&["daemon", "stop"]).succeeded();
    Outcome::of(scene.world.command(scene.args()).env("CCAM_FAULT", "kill@remove:trashed"));
    assert!(!scene.lane.exists());
    scene
}

#[test]
fn work_by_a_shell_that_followed_the_lane_into_the_trash_is_not_lost() {
    let scene = half_removed();
    write(scene.world.root.join(".state/trash/1/later"), "later");
    scene.world.data(&["undo"]);
    assert_eq!(read(scene.lane.join("later")), "later");
}

#[test]
fn a_folder_that_an_editor_made_at_the_old_path_is_left_alone() {
    let scene = half_removed();
    write(scene.lane.join("autosave"), "later");
    assert_eq!(scene.world.records().len(), 1);
    scene.world.json(&["remove", "1", "--yes", "--force"]).error("ENOTWORKTREE", 3);
    std::fs::rename(&scene.lane, scene.world.home.join("aside")).unwrap();
    scene.world.data(&["remove", "1", "--yes", "--force"]);
    scene.world.data(&["undo", "u1"]);
    assert_eq!(Some(scene.world.snapshot(&scene.lane)), scene.work);
}

/// A lane with a row in PostgreSQL, a key in Redis and a running stack, and hooks that destroy some of its work.
fn with_hooks_and_databases(verb: Verb, postgres: &Postgres, redis: &Redis) -> Scene {
    let world = World::new();
    let hooks = [
        ("bootstrap", "echo EXAMPLE=1 >.env"),
        ("stop", "rm -f new/notes.txt"),
        ("teardown", "echo gone >index.html"),
        ("boot", "true"),
        ("health", "true"),
    ];
    world.profile(&format!("DATABASE='{}'\nREDIS='{}'", postgres.socket_url(), redis.url()), &hooks);
    world.data(&["trust"]);
    Scene::in_world(world, verb, |world| {
        world.data(&["up", "1"]);
        postgres.sql(&world.variable("1", "DB_NAME"), "CREATE TABLE precious ()");
        redis.ask(world.variable("1", "REDIS_DB").parse().unwrap(), "SET precious yes");
    })
}

fn assert_undo_has_work_and_data(scene: &Scene, postgres: &Postgres, redis: &Redis) {
    let Scene { world, lane, work: Some(work), .. } = scene else { return };
    world.data(&["list"]);
    // A kill during the `bootstrap` of an `undo` leaves a record of its own. The others hold what an `undo` displaced.
    let has_the_work =
        |record: &&serde_json::Value| ["reset", "remove", "setup"].iter().any(|it| record["action"] == *it);
    if let Some(record) = world.records().iter().rfind(has_the_work) {
        world.prune();
        world.data(&["undo", record["id"].as_str().unwrap(), "--yes"]);
    }
    assert_eq!(&world.snapshot(lane), work);
    world.data(&["up", "1"]);
    assert_eq!(postgres.tables(&world.variable("1", "DB_NAME")), "precious");
    assert_eq!(redis.ask(world.variable("1", "REDIS_DB").parse().unwrap(), "GET precious"), "yes");
}

/// Every other round of six has hooks and databases.
#[test]
#[ignore = "takes about half an hour"]
fn soak_of_a_thousand_kills_at_random_moments() {
    let (Some(postgres), Some(redis)) = (Postgres::start(), Redis::start("")) else { return };
    let scene =
        |verb, is_plain| if is_plain { Scene::new(verb) } else { with_hooks_and_databases(verb, &postgres, &redis) };
    let kinds = [true, false].into_iter().flat_map(|is_plain| VERBS.map(|verb| (verb, is_plain)));
    let timed = |(verb, is_plain)| {
        let scene: Scene = scene(verb, is_plain);
        let started = Instant::now();
        scene.world.ctl(scene.args()).succeeded();
        let took = started.elapsed();
        scene.assert_nothing_is_stray();
        (verb, is_plain, took)
    };
    let kinds = Vec::from_iter(kinds.map(timed));
    let (mut random, mut cut_short) = (fastrand::Rng::with_seed(1), 0);
    for (round, (verb, is_plain, usual)) in kinds.into_iter().cycle().take(1000).enumerate() {
        let (scene, delay) = (scene(verb, is_plain), usual.mul_f64(random.f64()));
        println!("round {round}: {verb:?} after {delay:?}");
        scene.world.ctl(&["daemon", "start"]).succeeded();
        let daemon = scene.world.daemon_pid();
        let mut client = scene.world.command(scene.args()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(delay);
        kill(Pid::from_raw(daemon as i32), Signal::SIGKILL).unwrap();
        cut_short += usize::from(!client.wait().unwrap().success());
        eventually("the daemon is dead", || !is_alive(daemon));
        if is_plain {
            scene.assert_nothing_is_lost_or_stray();
        } else {
            assert_undo_has_work_and_data(&scene, &postgres, &redis);
            scene.assert_nothing_is_stray();
            assert_eq!(postgres.databases(), [""; 0]);
        }
    }
    println!("1000 kills, of which {cut_short} cut a verb short: nothing lost, nothing stray");
}
