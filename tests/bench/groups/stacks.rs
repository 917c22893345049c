//! `up`, `down`, `runtime` and `list` beside pitchfork, and the floors that no tool can get under.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::pitchfork::{Daemon, Pitchfork, Readiness};
use crate::report::{self, Table, Target};
use crate::rounds::{Pace, Round, Samples};
use crate::sandbox::{Sandbox, settle};
use crate::source::Source;
use crate::timed::{Run, Timed};
use crate::{Bench, service};

const LANE: &str = "web";
const SLOW_START_MS: u64 = 100;
/// Which of these is quicker depends on the machine, so both are timed.
const FASTEST: &[Readiness] = &[Readiness::Output, Readiness::EagerPort];
const DEFAULT: &[Readiness] = &[Readiness::Port];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Who {
    Ours,
    Rival(Readiness),
    Floor,
}

enum Side<'a> {
    Ours(&'a Sandbox),
    Rival(Pitchfork, Daemon),
    Floor(&'a Sandbox, u16),
}

pub fn run(bench: &Bench) {
    let source = Source::small();
    let at_once = measure(bench, &source, 0, FASTEST, Pace::Quick.rounds(bench.runs));
    let delayed = measure(bench, &source, SLOW_START_MS, &[FASTEST, DEFAULT].concat(), Pace::Slow.rounds(bench.runs));

    let mut table = Table::new("Stacks", &["Work", "ccamctl", "pitchfork", "Ratio", "Target"]);
    let late = format!("`up`, a service that listens after {SLOW_START_MS} ms");
    for (label, samples, work, checks, target) in [
        ("`up`, a service that listens at once", &at_once, "up", FASTEST, 2),
        (&late, &delayed, "up", FASTEST, 4),
        ("The same, with pitchfork's default port check", &delayed, "up", DEFAULT, 4),
        ("`down`", &at_once, "down", FASTEST, 2),
        ("`runtime`", &at_once, "runtime", FASTEST, 2),
        ("`list`", &at_once, "list", FASTEST, 2),
    ] {
        let rival = checks.iter().filter_map(|&check| samples.median(work, Who::Rival(check))).min();
        table.compare(label, samples.median(work, Who::Ours), &[rival], Target::Times(target));
    }
    let floor = |samples: &Samples<Who>, work| report::time(samples.median(work, Who::Floor));
    table.print(&format!(
        "The rival's commands are `start`, `stop`, `status` and `list`. Except in the row that says so, its figure is \
         the better of two readiness checks: waiting for a line of output, and polling the port every millisecond. \
         The floors are {} to run `true`, and {} for bash to start the listener ({} for the late one).",
        floor(&at_once, "true"),
        floor(&at_once, "up"),
        floor(&delayed, "up"),
    ));
}

fn measure(
    bench: &Bench,
    source: &Source,
    delay_ms: u64,
    checks: &[Readiness],
    rounds: impl Iterator<Item = Round>,
) -> Samples<Who> {
    let sandbox = Sandbox::cloning(source);
    service::write_profile(&sandbox, delay_ms);
    sandbox.add(LANE);

    let mut ports = service::free_ports();
    let mut port = || ports.next().expect("a free port");
    let mut sides = vec![(Who::Ours, Side::Ours(&sandbox)), (Who::Floor, Side::Floor(&sandbox, port()))];
    for &check in checks.iter().filter(|_| bench.pitchfork) {
        let daemon = Daemon { name: LANE.into(), port: port(), delay_ms };
        sides.push((Who::Rival(check), Side::Rival(Pitchfork::start(check, std::slice::from_ref(&daemon)), daemon)));
    }

    let mut samples = Samples::new();
    for round in rounds {
        for (who, side) in round.order(&sides) {
            let times = match side {
                Side::Ours(sandbox) => ours(sandbox),
                Side::Rival(pitchfork, daemon) => rival(pitchfork, daemon),
                Side::Floor(sandbox, port) => floors(sandbox, delay_ms, *port),
            };
            times.into_iter().for_each(|(work, took)| samples.record(round, work, *who, took));
        }
    }
    samples
}

type Times = Vec<(&'static str, Duration)>;

fn ours(sandbox: &Sandbox) -> Times {
    let time = |args: &[&str]| -> Timed {
        settle([sandbox]);
        sandbox.json(args)
    };
    let up = time(&["up", LANE]);
    let port = service::healthy_port(&up.data());
    service::assert_answers(port);
    let runtime = time(&["runtime", LANE]);
    assert_eq!(service::healthy_port(&runtime.data()), port);
    let list = time(&["list"]);
    assert_eq!(list.data()[0]["stack"], "up");
    let down = time(&["down", LANE]);
    assert!(service::is_free(port), "the service outlived `down`");
    vec![("up", up.took), ("runtime", runtime.took), ("list", list.took), ("down", down.took)]
}

fn rival(pitchfork: &Pitchfork, daemon: &Daemon) -> Times {
    let time = |args: &[&str]| {
        settle([&pitchfork.sandbox]);
        pitchfork.command(args).run()
    };
    let start = time(&["start", &daemon.name]);
    service::assert_answers(daemon.port);
    let [status, list] = [time(&["status", &daemon.name]), time(&["list"])];
    for shown in [&status.output, &list.output] {
        assert!(shown.contains(&daemon.name) && shown.contains("running"), "{shown}");
    }
    let stop = time(&["stop", &daemon.name]);
    assert!(service::is_free(daemon.port), "the service outlived `pitchfork stop`");
    vec![("up", start.took), ("runtime", status.took), ("list", list.took), ("down", stop.took)]
}

fn floors(sandbox: &Sandbox, delay_ms: u64, port: u16) -> Times {
    settle([sandbox]);
    let nothing = sandbox.program("true").run();

    let mut bash = sandbox.program("bash");
    bash.arg("-c").arg(format!("exec {}", service::command_line(delay_ms, &port.to_string()))).stdout(Stdio::piped());
    settle([sandbox]);
    let started = Instant::now();
    let mut listener = bash.spawn().unwrap();
    let said = BufReader::new(listener.stdout.take().unwrap()).lines().next();
    let took = started.elapsed();
    listener.kill().unwrap();
    listener.wait().unwrap();
    assert_eq!(said.unwrap().unwrap(), service::READY);
    vec![("true", nothing.took), ("up", took)]
}
