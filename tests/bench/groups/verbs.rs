//! Every other verb, by the command line and by the socket, as lanes and files grow in number.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::agent;
use crate::report::{self, Table};
use crate::rounds::{Pace, Samples};
use crate::sandbox::{Sandbox, settle};
use crate::source::Source;
use crate::timed::{Run, Timed};
use crate::worktree::age;
use crate::{Bench, service};

/// The lane that the verbs are given; the others are only there.
const LANE: &str = "work";
pub const LANE_COUNTS: [usize; 3] = [1, 9, 99];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Via {
    CommandLine,
    Socket,
}

struct Scene<'a> {
    sandbox: Sandbox,
    source: &'a Source,
    lane: PathBuf,
    lanes: usize,
}

/// Prepares one call, times it and checks its result.
type Verb = fn(&Scene, Via) -> Timed;

/// Those that read the stack come before those that stop it.
const VERBS: [(&str, Verb, Pace); 12] = [
    ("`list`", list, Pace::Quick),
    ("`runtime`", runtime, Pace::Quick),
    ("`logs`", logs, Pace::Quick),
    ("`env`", env, Pace::Quick),
    ("`run -- true`", run_true, Pace::Quick),
    ("`preflight remove`", preflight, Pace::Slow),
    ("`sessions`", sessions, Pace::Slow),
    ("`purge`", purge, Pace::Slow),
    (START, daemon_start, Pace::Slow),
    ("`list --git`", list_git, Pace::Slow),
    ("`undo` of a reset", undo_reset, Pace::Slow),
    (UNDO_REMOVE, undo_remove, Pace::Slow),
];
const START: &str = "`daemon start`, cold";
const UNDO_REMOVE: &str = "`undo` of a remove";

pub fn run(bench: &Bench) {
    let small = Source::small();
    let scenes = LANE_COUNTS.map(|lanes| (&small, lanes)).into_iter().chain([(&*bench.source, 1)]);
    let (mut headings, mut columns) = (vec!["Verb".to_owned()], Vec::new());
    for (source, lanes) in scenes {
        headings.push(format!("{lanes} × {}", source.size()));
        columns.push(measure(bench, &Scene::new(source, lanes), source.files.len() > small.files.len()));
    }

    let mut table = Table::new("Other verbs", &headings.iter().map(String::as_str).collect::<Vec<_>>());
    for (verb, ..) in VERBS {
        let cell = |samples: &Samples<Via>| {
            let times = [Via::CommandLine, Via::Socket].into_iter().filter_map(|via| samples.median(verb, via));
            times.map(report::milliseconds).collect::<Vec<_>>().join(" / ")
        };
        table.row(verb, &columns.iter().map(cell).collect::<Vec<_>>());
    }
    table.print(&format!(
        "Milliseconds by the command line / by the JSON socket (connect, send, read the reply), for so many lanes of so \
         many files. On the socket, `run` only says how to start the command. The last column's `undo` of a remove has no \
         warm-up, and this many runs: {}.",
        Pace::Rare.rounds(bench.runs).count()
    ));
}

fn measure(bench: &Bench, scene: &Scene, large: bool) -> Samples<Via> {
    let mut samples = Samples::new();
    for (name, verb, pace) in VERBS {
        let ways: &[Via] = if name == START { &[Via::CommandLine] } else { &[Via::CommandLine, Via::Socket] };
        let pace = if large && name == UNDO_REMOVE { Pace::Rare } else { pace };
        for round in pace.rounds(bench.runs) {
            for &via in round.order(ways) {
                samples.record(round, name, via, verb(scene, via).took);
            }
        }
    }
    samples
}

impl<'a> Scene<'a> {
    fn new(source: &'a Source, lanes: usize) -> Self {
        let sandbox = Sandbox::cloning(source);
        service::write_profile(&sandbox, 0);
        let mut checkouts = vec![sandbox.add(LANE)];
        checkouts.extend((1..lanes).map(|number| sandbox.add(&format!("other-{number}"))));
        age(&sandbox, &checkouts);
        sandbox.json(&["up", LANE]);
        Self { sandbox, source, lane: checkouts.remove(0), lanes }
    }

    fn call(&self, via: Via, args: &[&str], request: Value) -> Timed {
        settle([&self.sandbox]);
        match via {
            Via::CommandLine => self.sandbox.json(args),
            Via::Socket => self.sandbox.request(&request),
        }
    }

    /// A verb that takes the lane and nothing else.
    fn ask(&self, via: Via, verb: &str) -> Timed {
        self.call(via, &[verb, LANE], json!({"op": verb, "lane": LANE}))
    }

    /// Leaves the lane with one finished session of two events, and no other.
    fn record_session(&self) {
        self.sandbox.json(&["purge", LANE, "--yes"]);
        let session = format!("{:032x}", fastrand::u128(..));
        for event in ["PostToolUse", "SessionEnd"] {
            agent::send(&self.sandbox, &self.lane, &session, event);
        }
        agent::await_finished_events(&self.sandbox, LANE, 2);
    }
}

fn length(array: &Value) -> usize {
    array.as_array().unwrap().len()
}

fn list(scene: &Scene, via: Via) -> Timed {
    let listed = scene.call(via, &["list"], json!({"op": "list"}));
    assert_eq!(length(&listed.data()), scene.lanes);
    listed
}

fn list_git(scene: &Scene, via: Via) -> Timed {
    let edit = scene.source.edit(&scene.lane);
    let listed = scene.call(via, &["list", "--git"], json!({"op": "list", "git": true}));
    let dirty: u64 = listed.data().as_array().unwrap().iter().map(|lane| lane["dirty"].as_u64().unwrap()).sum();
    assert_eq!((length(&listed.data()), dirty), (scene.lanes, 1));
    edit.revert();
    listed
}

fn runtime(scene: &Scene, via: Via) -> Timed {
    let runtime = scene.ask(via, "runtime");
    service::assert_answers(service::healthy_port(&runtime.data()));
    runtime
}

fn logs(scene: &Scene, via: Via) -> Timed {
    let logs = scene.ask(via, "logs");
    assert!(
        logs.data()["lines"].as_array().unwrap().iter().any(|line| line["line"] == service::READY),
        "{}",
        logs.output
    );
    logs
}

fn env(scene: &Scene, via: Via) -> Timed {
    let env = scene.ask(via, "env");
    assert_eq!(env.data()["LANE_SLUG"], LANE);
    env
}

fn run_true(scene: &Scene, via: Via) -> Timed {
    if via == Via::Socket {
        let launch = scene.ask(via, "run");
        assert_eq!(launch.data()["variables"]["LANE_SLUG"], LANE);
        return launch;
    }
    let run = |command: &[&str]| scene.sandbox.ctl(&["run", LANE, "--"]).args(command).run();
    assert_eq!(run(&["printenv", "LANE_SLUG"]).output.trim(), LANE);
    settle([&scene.sandbox]);
    run(&["true"])
}

fn preflight(scene: &Scene, via: Via) -> Timed {
    let edit = scene.source.edit(&scene.lane);
    let facts =
        scene.call(via, &["preflight", "remove", LANE], json!({"op": "preflight", "action": "remove", "lane": LANE}));
    assert_eq!([&facts.data()["dirty"], &facts.data()["untracked"]], [1, 1]);
    edit.revert();
    facts
}

fn sessions(scene: &Scene, via: Via) -> Timed {
    scene.record_session();
    let sessions = scene.ask(via, "sessions");
    assert_eq!(length(&sessions.data()), 1);
    sessions
}

fn purge(scene: &Scene, via: Via) -> Timed {
    scene.record_session();
    let purged = scene.call(via, &["purge", LANE, "--yes"], json!({"op": "purge", "lane": LANE, "confirm": true}));
    assert_eq!(length(&scene.sandbox.json(&["sessions", LANE]).data()), 0, "{}", purged.output);
    purged
}

fn daemon_start(scene: &Scene, _: Via) -> Timed {
    assert_eq!(scene.sandbox.json(&["daemon", "stop"]).data()["was_running"], true);
    settle([&scene.sandbox]);
    let started = scene.sandbox.json(&["daemon", "start"]);
    assert_eq!(started.data()["lanes"], scene.lanes);
    started
}

fn undo_reset(scene: &Scene, via: Via) -> Timed {
    undo(scene, via, "reset")
}

fn undo_remove(scene: &Scene, via: Via) -> Timed {
    undo(scene, via, "remove")
}

fn undo(scene: &Scene, via: Via, verb: &str) -> Timed {
    let edit = scene.source.edit(&scene.lane);
    let discarded = scene.sandbox.json(&[verb, LANE, "--yes"]).data();
    let record = discarded["undo"].as_str().unwrap();
    let undone = scene.call(via, &["undo", record], json!({"op": "undo", "record": record}));
    assert!(undone.data()["slug"] == LANE && edit.is_there(), "undo did not bring the edit back");
    edit.revert();
    undone
}
