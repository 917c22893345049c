//! Two things at once. Checkpoints and gates decide their order, and no test guesses at timing.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

/// Returns once the daemon has queued the verb behind the one that is running.
fn queue(world: &World, mut request: Value) -> Script {
    let mut script = Script::connect(world);
    request["progress"] = json!(true);
    assert_mentions(&script.ask(request), "waiting for the lane's");
    script
}

fn reply(mut script: Script) -> Value {
    std::iter::repeat_with(|| script.line()).find(|line| line["event"].is_null()).unwrap()
}

#[test]
fn a_name_that_a_reset_has_chosen_is_given_to_no_other_lane() {
    let world = World::new();
    world.add("a");
    let pause = world.pause_at("consent:counted");
    let reset = world.background(&["reset", "a", "--yes", "--title", "next"]);
    pause.await_arrival();
    assert_eq!(world.data(&["add", "next"])["branch"], "feat/next-2");
    drop(pause);
    assert_eq!(reset.finish().data()["branch"], "feat/next");
}

#[test]
fn a_branch_that_appears_during_an_add_is_not_unwound() {
    let world = World::new();
    let pause = world.pause_at("add:admitted");
    let add = world.background(&["add", "a"]);
    pause.await_arrival();
    world.git(&world.repo, &["branch", "feat/a"]);
    drop(pause);
    add.finish().error("EEXISTS", 1);
    world.data(&["remove", "a", "--yes"]);
    world.git(&world.repo, &["rev-parse", "--verify", "feat/a"]);
}

#[test]
fn a_down_early_in_a_reset_does_not_keep_the_stop_hook_from_running() {
    let world = World::with_lane("", &[("boot", SERVE), ("stop", "touch ~/stopped")]);
    world.data(&["up", "a"]);
    let pause = world.pause_at("consent:counted");
    let reset = world.background(&["reset", "a", "--yes"]);
    pause.await_arrival();
    let down = queue(&world, json!({"op": "down", "lane": "a"}));
    drop(pause);
    reset.finish().succeeded();
    assert!(reply(down)["ok"] == true && world.home.join("stopped").exists());
}

#[test]
fn a_forget_that_is_refused_interrupts_nothing() {
    let world = World::with_lane("", &[("test", GATE)]);
    let hook = world.background(&["hook", "test", "a"]);
    world.await_pid("arrived");
    world.json(&["forget", "a"]).error("EBLOCKED", 3);
    world.open_gate();
    hook.finish().succeeded();
}

#[test]
fn an_undo_that_had_to_wait_sees_the_agent_that_came_meanwhile() {
    let world = World::with_lane("", &[("test", GATE)]);
    world.data(&["reset", "a", "--yes"]);
    let _hook = world.background(&["hook", "test", "a"]);
    world.await_pid("arrived");
    let undo = queue(&world, json!({"op": "undo"}));
    let agent = world.agent("session", &world.root.join("app__a"));
    agent.send("SessionStart", json!({}));
    world.open_gate();
    assert_eq!(reply(undo)["error"]["code"], "EBLOCKED");
    assert_eq!(world.records().len(), 1);
}

/// Each verb, with `@` for its lane, and the checkpoints that it passes outside the repository's turns.
const VERBS: [(&[&str], &[&str]); 4] = [
    (&["add", "next", "--up"], &["add:examined", "add:admitted", "add:registered", "add:populated"]),
    (
        &["reset", "@", "--yes", "--force", "--title", "next", "--up"],
        &["consent:counted", "save:written", "reset:journalled", "rewind:checked-out", "reset:done"],
    ),
    (
        &["remove", "@", "--yes", "--force"],
        &["consent:counted", "save:begun", "remove:trashed", "remove:branch-deleted"],
    ),
    (&["undo", "u@", "--yes"], &["save:written", "undo:journalled", "restore:index", "restore:files"]),
];

/// Pauses one verb, runs the other as far as it gets, and lets them go on in either order.
fn interleave(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let world = World::new();
    world.profile("", &[("boot", "true"), ("health", "true")]);
    let lanes = ["a", "b"].map(|name| world.add(name));
    for age in ["old", "new"] {
        for (number, lane) in (1..).zip(&lanes) {
            write(lane.join("notes"), format!("{age} work of {number}"));
            if age == "old" {
                world.force("reset", lane);
            }
        }
    }
    let mut running: Vec<(Background, Pause, &str)> = Vec::new();
    for lane in ["1", random.choice(["1", "2"]).unwrap()] {
        let (args, checkpoints) = random.choice(VERBS).unwrap();
        let args: Vec<_> = args.iter().map(|arg| arg.replace('@', lane)).collect();
        let taken = |name: &&&str| running.iter().any(|(_, _, earlier)| earlier == *name);
        let checkpoint = *random.choice(Vec::from_iter(checkpoints.iter().filter(|name| !taken(name)))).unwrap();
        eprintln!("seed {seed}: {args:?} at {checkpoint}");
        let pause = world.pause_at(checkpoint);
        let mut client = Background::start(world.command(&[]).args(&args));
        // Only a verb on the same lane may have to wait for the first.
        let must_queue =
            lane == "1" && args[0] != "add" && running.first().is_some_and(|(_, _, at)| !at.starts_with("add"));
        eventually("it has paused or ended", || must_queue || pause.has_arrived() || client.has_exited());
        running.push((client, pause, checkpoint));
    }
    random.shuffle(&mut running);
    let clients: Vec<_> = running.into_iter().map(|(client, ..)| client).collect();
    for outcome in clients.into_iter().map(Background::finish) {
        let is_too_late = ["no longer exists", "no lane is called", "has just been", "no undo record"];
        assert!(
            outcome.status == 0 || is_too_late.iter().any(|it| outcome.stderr.contains(it)),
            "seed {seed}: {outcome:?}"
        );
    }

    let listed = world.data(&["list"]).as_array().unwrap().clone();
    for key in ["/slug", "/branch", "/cwd", "/ports/web"] {
        let values: Vec<_> = listed.iter().filter_map(|lane| lane.pointer(key)).map(Value::to_string).collect();
        assert_eq!(BTreeSet::from_iter(&values).len(), values.len(), "seed {seed}: {values:?}");
    }
    for lane in &listed {
        let checked_out = world.git(lane["cwd"].as_str().unwrap().as_ref(), &["branch", "--show-current"]);
        assert!(lane["branch"] == checked_out && lane["problem"].is_null(), "seed {seed}: {lane}");
    }
    let in_records = world.records().into_iter().map(|it| format!("{}/files", it["path"].as_str().unwrap()).into());
    let notes = lanes.into_iter().chain(in_records).filter_map(|it| std::fs::read_to_string(it.join("notes")).ok());
    assert_eq!(notes.collect::<BTreeSet<_>>().len(), 4, "seed {seed}");
}

#[test]
fn two_verbs_at_once_share_no_name_and_lose_no_work() {
    seeds("0..40").for_each(interleave);
}
