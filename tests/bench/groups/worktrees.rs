//! `add`, `remove` and `reset`, and what a spare costs.

use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use crate::Bench;
use crate::report::{self, ABSENT, Table, Target};
use crate::rounds::{Pace, Samples};
use crate::source::Source;
use crate::timed::Run;
use crate::worktree::{Side, Tool, age, settle};

/// The sizes that the targets for `add` are set at.
const LARGE: usize = 30_000;
const MEDIUM: usize = 2_800;
const LANE: &str = "work";

pub fn run(bench: &Bench) {
    let mut table = Table::new("Worktrees", &["Work", "ccamctl", "Plain git", "wt", "Ratio", "Target"]);
    let mut spares = Table::new("What a spare costs", &["Repository", "Disk", "Time to build"]);
    let medium = (bench.source.files.len() > MEDIUM).then(|| Source::generate(MEDIUM));
    for source in [&*bench.source].into_iter().chain(&medium) {
        let sides = Side::each(bench, source, &[Tool::WithSpare, Tool::Cold, Tool::Git, Tool::Worktrunk]);
        let mut samples = Samples::new();
        add_and_remove(bench, &sides, &mut samples);
        reset(bench, &sides, &mut samples);

        let (size, files) = (source.size(), source.files.len());
        let from = |least, target| if files >= least { Target::Times(target) } else { Target::None };
        let spare_target = if files >= LARGE { Target::Times(50) } else { from(MEDIUM, 8) };
        for (label, work, ours, target) in [
            ("`add` with a spare", "add", Tool::WithSpare, spare_target),
            ("`add` cold", "add", Tool::Cold, Target::Times(1)),
            ("`remove`", "remove", Tool::WithSpare, from(LARGE, 2)),
        ] {
            let others = [Tool::Git, Tool::Worktrunk].map(|tool| samples.median(work, tool));
            table.compare(&format!("{label}, {size}"), samples.median(work, ours), &others, target);
        }
        let [ours, git] = [Tool::Cold, Tool::Git].map(|tool| samples.median("reset", tool));
        let [ratio, target] = Target::Times(1).judge(git.zip(ours).map(|(git, ours)| git.div_duration_f64(ours)));
        table.row(&format!("`reset`, {size}"), &[report::time(ours), report::time(git), ABSENT.into(), ratio, target]);

        let built = samples.median("build a spare", Tool::WithSpare);
        spares.row(&size, &[report::bytes(spare_bytes(&sides[0])), report::time(built)]);
    }
    table.print(
        "`ccamctl remove` and `wt remove` are both timed to their return, and both delete the files afterwards; plain \
         git (`worktree remove`, `branch -d`) deletes them first. `reset` discards one edit and one new file, beside \
         `git fetch --prune`, `reset --hard` and `clean -fd`. Our `remove` and `reset` include saving for `undo`.",
    );
    spares.print("The time runs from the return of `add` until the next spare is ready, on an otherwise idle machine.");
}

fn add_and_remove(bench: &Bench, sides: &[Side], samples: &mut Samples<Tool>) {
    for round in Pace::Slow.rounds(bench.runs) {
        for side in round.order(sides) {
            settle(sides);
            let added = side.add(LANE).run();
            samples.record(round, "add", side.tool, added.took);
            if let Tool::WithSpare | Tool::Cold = side.tool {
                assert_eq!(added.data()["from_spare"], side.tool == Tool::WithSpare, "{}", added.output);
            }
            let returned = Instant::now();
            // At once, so that files written after the return cannot pass for a finished checkout.
            side.assert_added(LANE);
            if side.tool == Tool::WithSpare {
                side.sandbox.await_spare();
                samples.record(round, "build a spare", side.tool, returned.elapsed());
            }
        }
        for side in round.order(sides) {
            age(&side.sandbox, &[side.path(LANE)]);
        }
        for side in round.order(sides) {
            settle(sides);
            samples.record(round, "remove", side.tool, side.remove(LANE));
        }
    }
}

fn reset(bench: &Bench, all: &[Side], samples: &mut Samples<Tool>) {
    let sides: Vec<_> = all.iter().filter(|side| matches!(side.tool, Tool::Cold | Tool::Git)).collect();
    for side in &sides {
        side.add(LANE).run();
        age(&side.sandbox, &[side.path(LANE)]);
    }
    for round in Pace::Slow.rounds(bench.runs) {
        for side in round.order(&sides) {
            let edit = side.source.edit(&side.path(LANE));
            settle(all);
            let took = if side.tool == Tool::Git { reset_with_git(side) } else { reset_lane(side) };
            samples.record(round, "reset", side.tool, took);
            assert!(edit.is_gone(), "the edit outlived the reset");
            side.assert_added(LANE);
        }
    }
}

fn reset_with_git(side: &Side) -> Duration {
    let steps: [&[&str]; 3] = [&["fetch", "--prune"], &["reset", "--hard", "origin/main"], &["clean", "-fd"]];
    steps.iter().map(|args| side.sandbox.git(&side.path(LANE), args).run().took).sum()
}

fn reset_lane(side: &Side) -> Duration {
    let reset = side.sandbox.json(&["reset", LANE, "--yes"]);
    assert!(!reset.data()["undo"].is_null(), "reset saved nothing for undo");
    reset.took
}

fn spare_bytes(side: &Side) -> u64 {
    let entries = walkdir::WalkDir::new(side.sandbox.root.state_dir().join("spares")).into_iter();
    entries.map(|entry| entry.unwrap().path().symlink_metadata().unwrap().blocks() * 512).sum()
}
