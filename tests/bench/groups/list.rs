//! `list --git` over nine checkouts, of which one was just edited.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Bench;
use crate::report::{Table, Target};
use crate::rounds::{Pace, Samples};
use crate::sandbox::{Sandbox, settle};
use crate::timed::{Run, run_together};
use crate::worktree::{age, worktrunk};

const LANES: usize = 9;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lister {
    Ours,
    Git,
    Worktrunk,
}

pub fn run(bench: &Bench) {
    let sandbox = Sandbox::cloning(&bench.source);
    // The main checkout is one of the lanes, because `wt list` cannot leave it out.
    sandbox.json(&["adopt"]);
    let mut lanes = vec![sandbox.repo.clone()];
    lanes.extend((1..LANES).map(|number| sandbox.add(&format!("lane-{number}"))));
    age(&sandbox, &lanes);

    let listers: Vec<_> =
        [Lister::Ours, Lister::Git].into_iter().chain(bench.worktrunk.then_some(Lister::Worktrunk)).collect();
    let mut samples = Samples::new();
    for work in ["first", "again"] {
        for round in Pace::Slow.rounds(bench.runs) {
            let edited = &lanes[1 + round.number % (LANES - 1)];
            for &lister in round.order(&listers) {
                if work == "first" {
                    lister.forget(&sandbox);
                } else {
                    // So that an answer kept from before the edit would be a wrong one.
                    lister.list(&sandbox, &lanes, None);
                }
                settle([&sandbox]);
                let edit = bench.source.edit(edited);
                samples.record(round, work, lister, lister.list(&sandbox, &lanes, Some(edited)));
                edit.revert();
            }
        }
    }

    let title = format!("Listing {LANES} lanes of {}", bench.source.size());
    let mut table = Table::new(&title, &["Work", "ccamctl", "Plain git", "wt", "Ratio", "Target"]);
    for (label, work, target) in
        [("`list --git`, one just edited", "again", 4), ("`list --git`, the first call", "first", 1)]
    {
        let others = [Lister::Git, Lister::Worktrunk].map(|lister| samples.median(work, lister));
        table.compare(label, samples.median(work, Lister::Ours), &others, Target::Times(target));
    }
    table.print(
        "All sides read the same checkouts and must report the edit. Plain git is one `git status` for each, all at \
         once. Before a first call, our daemon is restarted and the cache of `wt` is deleted.",
    );
}

impl Lister {
    fn forget(self, sandbox: &Sandbox) {
        let cache = sandbox.repo.join(".git/wt/cache");
        match self {
            Self::Ours => drop(sandbox.json(&["daemon", "restart"])),
            Self::Worktrunk if cache.exists() => std::fs::remove_dir_all(cache).unwrap(),
            Self::Worktrunk | Self::Git => {}
        }
    }

    /// Checks that `edited` has one changed and one untracked file, and that every other lane is clean.
    fn list(self, sandbox: &Sandbox, lanes: &[PathBuf], edited: Option<&Path>) -> Duration {
        let expected = lanes.iter().map(|lane| (lane, Some(lane.as_path()) == edited));
        match self {
            Self::Ours => {
                let listed = sandbox.json(&["list", "--git"]);
                let rows = listed.data();
                for (lane, edited) in expected {
                    let (row, count) = (row_of(&rows, "cwd", lane), u8::from(edited));
                    assert_eq!(
                        json!([row["dirty"], row["untracked"], row["unpushed"]]),
                        json!([count, count, 0]),
                        "{row}"
                    );
                    assert_eq!(row["work"], if edited { "working" } else { "empty" }, "{row}");
                }
                listed.took
            }
            Self::Git => {
                let status = |lane: &PathBuf| sandbox.git(lane, &["--no-optional-locks", "status", "--porcelain"]);
                let (took, outputs) = run_together(&mut lanes.iter().map(status).collect::<Vec<_>>());
                for ((_, edited), output) in expected.zip(outputs) {
                    assert_eq!(output.lines().count(), if edited { 2 } else { 0 }, "{output}");
                }
                took
            }
            Self::Worktrunk => {
                let listed = worktrunk(sandbox, &["list", "--format=json", "--config-set", "list.json-schema=1"]).run();
                let rows = listed.json();
                for (lane, edited) in expected {
                    let tree = &row_of(&rows, "path", lane)["working_tree"];
                    assert_eq!([&tree["modified"], &tree["untracked"]], [edited; 2], "{tree}");
                }
                listed.took
            }
        }
    }
}

fn row_of<'a>(rows: &'a Value, key: &str, lane: &Path) -> &'a Value {
    let row = rows.as_array().unwrap().iter().find(|row| row[key].as_str() == lane.to_str());
    row.unwrap_or_else(|| panic!("{} is not in {rows}", lane.display()))
}
