//! What a user waits for: a real app installed, and its first page. It needs npm and the network.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::statvfs::statvfs;

use crate::app::{self, APPS, App};
use crate::report::{self, Table, Target};
use crate::rounds::{Pace, Samples};
use crate::sandbox::{Sandbox, settle, write};
use crate::timed::{Run, run_together};
use crate::{Bench, service};

const BURST: [&str; 5] = ["a", "b", "c", "d", "e"];
/// How much longer than the app's own start a first page may take.
const FIRST_PAGE_MARGIN: f64 = 1.15;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Who {
    Ours,
    /// worktrunk, or plain git where nothing is kept.
    Rival,
}

pub fn run(bench: &Bench) {
    let mut table = Table::new("Real apps", &["Work", "ccamctl", "Rival", "Ratio", "Target"]);
    let mut notes = Vec::new();
    for app in &APPS {
        let sandbox = Sandbox::new();
        app.generate(&sandbox);
        sandbox.json(&["profile", "init"]);
        let mut samples = Samples::new();
        cold(bench, &sandbox, &mut samples);
        sandbox.turn_installs_on();
        warm(bench, app, &sandbox, &mut samples);
        let [our_disk, rivals_disk] = burst(bench, &sandbox, &mut samples).map(report::bytes);

        let mut compare = |label: &str, work, target| {
            let (ours, rival) = (samples.median(work, Who::Ours), samples.median(work, Who::Rival));
            table.compare(&format!("{}, {label}", app.name), ours, &[rival], target);
        };
        compare("installed", "installed", Target::Times(app.target));
        compare("first page", "page", Target::None);
        compare("five at once", "burst", Target::Times(if sandbox.has_reflinks() { 2 } else { 1 }));
        compare("nothing kept", "cold", Target::Times(1));
        let (page, own) = (samples.median("page", Who::Ours).unwrap(), samples.median("own", Who::Ours).unwrap());
        let margin = page.div_duration_f64(own);
        notes.push(format!(
            "{} starts by itself in {}, and our first page takes {margin:.2} times that ({}). Five lanes and the \
             spares take {our_disk} of the disk, and the rival's five take {rivals_disk}.",
            app.name,
            report::time(Some(own)),
            report::verdict(margin <= FIRST_PAGE_MARGIN)
        ));
    }
    table.print(&format!(
        "The rival is `wt switch --create`, `wt step copy-ignored`, then `npm run dev` with no supervisor. With \
         nothing kept, it is `git worktree add` and the same `install.sh`. {}",
        notes.join(" ")
    ));
}

fn sides(bench: &Bench) -> &'static [Who] {
    if bench.worktrunk { &[Who::Ours, Who::Rival] } else { &[Who::Ours] }
}

fn path(sandbox: &Sandbox, who: Who, name: &str) -> PathBuf {
    match who {
        Who::Ours => sandbox.root.path().join(format!("app__{name}")),
        Who::Rival => sandbox.home.join(format!("app.{name}")),
    }
}

fn shell(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = sandbox.program("bash");
    command.args(["-ec", script]);
    command
}

fn add(sandbox: &Sandbox, who: Who, name: &str) -> Command {
    match who {
        Who::Ours => sandbox.ctl(&["--json", "add", name]),
        Who::Rival => {
            shell(sandbox, &format!("wt switch --create --no-cd {name}; cd ../app.{name}; wt step copy-ignored"))
        }
    }
}

/// Checks first that it is installed.
fn remove(sandbox: &Sandbox, who: Who, name: &str) {
    let checkout = path(sandbox, who, name);
    sandbox.program(checkout.join("node_modules/.bin/tsc")).arg("--version").run();
    match who {
        Who::Ours => sandbox.json(&["remove", name, "--yes", "--force"]),
        Who::Rival => shell(sandbox, &format!("git worktree remove --force ../app.{name}; git branch -D {name}")).run(),
    };
}

fn cold(bench: &Bench, sandbox: &Sandbox, samples: &mut Samples<Who>) {
    for round in Pace::Slow.rounds(bench.runs) {
        for &who in round.order(&[Who::Ours, Who::Rival]) {
            settle([sandbox]);
            let by_hand = "git worktree add --quiet -b x ../app.x; cd ../app.x; bash ../app/.ccam/profile/install.sh";
            let mut command = if who == Who::Ours { add(sandbox, who, "x") } else { shell(sandbox, by_hand) };
            samples.record(round, "cold", who, command.run().took);
            remove(sandbox, who, "x");
        }
    }
}

fn warm(bench: &Bench, app: &App, sandbox: &Sandbox, samples: &mut Samples<Who>) {
    for round in Pace::Slow.rounds(bench.runs) {
        for &who in round.order(sides(bench)) {
            settle([sandbox]);
            let installed = add(sandbox, who, "x").run().took;
            samples.record(round, "installed", who, installed);
            settle([sandbox]);
            let own = app.time_own_start(sandbox, &path(sandbox, who, "x"));
            samples.record(round, "own", who, own);
            remove(sandbox, who, "x");
            samples.record(round, "page", who, if who == Who::Ours { first_page(sandbox) } else { installed + own });
        }
    }
}

fn first_page(sandbox: &Sandbox) -> Duration {
    settle([sandbox]);
    let started = Instant::now();
    app::await_page(service::healthy_port(&sandbox.json(&["add", "x", "--up"]).data()["runtime"]));
    let took = started.elapsed();
    remove(sandbox, Who::Ours, "x");
    took
}

/// Returns the bytes that each side takes.
fn burst(bench: &Bench, sandbox: &Sandbox, samples: &mut Samples<Who>) -> [u64; 2] {
    let free = || {
        settle([sandbox]);
        let disk = statvfs(&sandbox.home).unwrap();
        disk.blocks_available() as u64 * disk.fragment_size() as u64
    };
    // Git cannot write its configuration for two new branches at once.
    write(sandbox.home.join(".config/git/config"), "[branch]\nautoSetupMerge = false\n");
    let mut taken = [0; 2];
    for round in Pace::Rare.rounds(bench.runs) {
        for &who in round.order(sides(bench)) {
            let before = free();
            samples.record(round, "burst", who, run_together(&mut BURST.map(|name| add(sandbox, who, name))).0);
            taken[who as usize] = before.saturating_sub(free());
            BURST.iter().for_each(|name| remove(sandbox, who, name));
        }
    }
    taken[Who::Ours as usize] += sandbox.json(&["daemon", "status"]).data()["spare_bytes"].as_u64().unwrap();
    taken
}
