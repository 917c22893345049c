//! `list --git` over 99 lanes that all have uncommitted work, when few of them overlap and when all do.

use crate::Bench;
use crate::report::{self, Table};
use crate::rounds::{Pace, Samples};
use crate::sandbox::{Sandbox, settle, write};
use crate::source::Source;
use crate::timed::Run;
use crate::worktree::age;

const LANES: usize = 99;
const FILES: usize = 300;
const CALLS: [&str; 4] = ["The first call", "Nothing changed", "One just edited", "The base has moved"];

pub fn run(bench: &Bench) {
    let source = Source::generate(FILES);
    let sandbox = Sandbox::cloning(&source);
    sandbox.git(&sandbox.repo, &["remote", "remove", "origin"]).run();
    let lanes = Vec::from_iter((0..LANES).map(|number| sandbox.add(&format!("lane-{number}"))));
    age(&sandbox, &lanes);
    lanes.iter().zip(&source.files[1..]).for_each(|(lane, file)| write(lane.join(file), "its own\n"));

    let mut samples = Samples::new();
    let mut table = Table::new(
        &format!("Conflicts among {LANES} lanes of {}", source.size()),
        &[&["Lanes that change one line"], &CALLS[..]].concat(),
    );
    for rivals in [5, LANES] {
        let edit =
            |number: usize, round: usize| write(lanes[number].join(&source.files[0]), format!("{number} {round}\n"));
        (0..rivals).for_each(|number| edit(number, 0));
        for round in Pace::Slow.rounds(bench.runs) {
            for (place, call) in CALLS.into_iter().enumerate() {
                match place {
                    0 => drop(sandbox.json(&["daemon", "restart"])),
                    2 => edit(0, round.number + 1),
                    3 => drop(
                        sandbox.git(&sandbox.repo, &["commit", "--quiet", "--allow-empty", "--message", "On"]).run(),
                    ),
                    _ => {}
                }
                settle([&sandbox]);
                let listed = sandbox.json(&["list", "--git"]);
                let rows = listed.data();
                let found = rows.as_array().unwrap().iter().map(|row| row["conflicts_with"].as_array().unwrap().len());
                assert_eq!(found.sum::<usize>(), rivals * (rivals - 1));
                samples.record(round, call, rivals, listed.took);
            }
        }
        table.row(&rivals.to_string(), &CALLS.map(|call| report::time(samples.median(call, rivals))));
    }
    table.print("Each lane also changes a file of its own. Five lanes make 10 pairs to merge, and 99 make 4,851.");
}
