//! Eight adds at once, which is how a fleet of agents starts.

use crate::Bench;
use crate::report::{Table, Target};
use crate::rounds::{Pace, Samples};
use crate::timed::run_together;
use crate::worktree::{Side, Tool, settle};

const ADDS: usize = 8;

pub fn run(bench: &Bench) {
    let tools = [Tool::WithSpare, Tool::Git, Tool::Worktrunk];
    let names: Vec<_> = (1..=ADDS).map(|number| format!("agent-{number}")).collect();
    let mut samples = Samples::new();
    for round in Pace::Rare.rounds(bench.runs) {
        for &tool in round.order(&tools) {
            // One side at a time, so that the disk holds eight checkouts and no more.
            let sides = Side::each(bench, &bench.source, &[tool]);
            let Some(side) = sides.first() else { continue };
            let mut adds: Vec<_> = names.iter().map(|name| side.add(name)).collect();
            settle(&sides);
            samples.record(round, "burst", tool, run_together(&mut adds).0);
            names.iter().for_each(|name| side.assert_added(name));
        }
    }
    let [ours, git, rival] = tools.map(|tool| samples.median("burst", tool));
    let mut table = Table::new("A burst", &["Work", "ccamctl", "Plain git", "wt", "Ratio", "Target"]);
    table.compare(&format!("{ADDS} adds at once, {}", bench.source.size()), ours, &[git, rival], Target::None);
    table.print(&format!(
        "Timed until the last returns, with one spare ready and no warm-up. Runs: {}.",
        Pace::Rare.rounds(bench.runs).count()
    ));
}
