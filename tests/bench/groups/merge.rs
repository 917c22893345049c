//! `merge` of one lane, of eight behind a test suite, and of a lane with a long history. Every lane has to be rebased.

use std::fmt::Write;
use std::fs::File;
use std::time::Duration;

use serde_json::json;

use crate::Bench;
use crate::report::{Table, Target};
use crate::rounds::{Pace, Round, Samples};
use crate::sandbox::write;
use crate::timed::Run;
use crate::worktree::{Side, Tool, age, settle, worktrunk};

const SUITE: &str = r#"sleep 3; echo >>"$HOME/runs""#;
const LANES: usize = 8;
const COMMITS: usize = 1000;

pub fn run(bench: &Bench) {
    let sides = Side::each(bench, &bench.source, &[Tool::WithSpare, Tool::Worktrunk]);
    let mut samples = Samples::new();
    for (work, commits, pace) in [("one", 1, Pace::Slow), ("long", COMMITS, Pace::Rare)] {
        for round in pace.rounds(bench.runs) {
            for side in round.order(&sides) {
                let names = prepare(side, &format!("{work}-{}", round.number), 1, commits);
                if side.tool == Tool::WithSpare {
                    review(side, &names[0], round, commits, &mut samples);
                }
                settle(&sides);
                samples.record(round, work, side.tool, merge(side, &names, commits));
            }
        }
    }
    sides.iter().for_each(add_suite);
    for round in Pace::Rare.rounds(bench.runs) {
        for side in round.order(&sides) {
            let names = prepare(side, &format!("eight-{}", round.number), LANES, 1);
            write(side.sandbox.home.join("runs"), "");
            settle(&sides);
            samples.record(round, "eight", side.tool, merge(side, &names, 1));
            let runs = std::fs::read(side.sandbox.home.join("runs")).unwrap().len();
            assert_eq!(runs, if side.tool == Tool::Worktrunk { LANES } else { 1 }, "runs of the suite");
        }
    }

    let mut table =
        Table::new(&format!("Merging, {}", bench.source.size()), &["Work", "ccamctl", "wt", "Ratio", "Target"]);
    for (label, work, target) in [
        ("`merge` one lane, no tests", "one", Target::Times(2)),
        ("`merge` eight, behind a suite of 3 s", "eight", Target::Times(4)),
        ("`merge` a lane of 1,000 commits", "long", Target::Times(2)),
        ("`list --git` with that lane", "list long", Target::None),
        ("`sync` that lane", "sync long", Target::None),
        ("`sync` a lane of one commit", "sync", Target::None),
        ("`diff`", "diff", Target::None),
        ("`diff`, on the socket", "diff on the socket", Target::None),
    ] {
        table.compare(label, samples.median(work, Tool::WithSpare), &[samples.median(work, Tool::Worktrunk)], target);
    }
    table.print(
        "Both sides rebase without squashing, fast-forward the main checkout, and remove the worktree. Ours also fetches, \
         and saves for `undo`. `wt` takes the eight one after the other, with the suite as its `pre-merge` hook.",
    );
}

/// Makes lanes whose commits each change a file of their own, and then moves the base.
fn prepare(side: &Side, prefix: &str, lanes: usize, commits: usize) -> Vec<String> {
    let (sandbox, files) = (&side.sandbox, &side.source.files);
    let names = Vec::from_iter((0..lanes).map(|number| format!("{prefix}-{number}")));
    for (number, name) in names.iter().enumerate() {
        side.add(name).run();
        let mut stream = String::new();
        for commit in 0..commits {
            let from = if commit == 0 { format!("from refs/heads/feat/{name}^0\n") } else { String::new() };
            let (file, text) = (&files[(number + commit * 7) % files.len()], format!("{name} {commit}\n"));
            let header = "committer Bench <bench@example.com> 1700000000 +0000\ndata 4\nWork";
            let change = format!("M 100644 inline {file}\ndata {}\n{text}", text.len());
            writeln!(stream, "commit refs/heads/feat/{name}\n{header}\n{from}{change}").unwrap();
        }
        write(sandbox.home.join("import"), stream);
        let input = File::open(sandbox.home.join("import")).unwrap();
        sandbox.git(&sandbox.repo, &["fast-import", "--quiet"]).stdin(input).run();
        sandbox.git(&side.path(name), &["reset", "--quiet", "--hard"]).run();
    }
    move_base(side, prefix);
    age(sandbox, &Vec::from_iter(names.iter().map(|name| side.path(name)).chain([sandbox.repo.clone()])));
    names
}

fn move_base(Side { sandbox, .. }: &Side, name: &str) {
    write(sandbox.repo.join("base-moved"), name);
    sandbox.git(&sandbox.repo, &["add", "base-moved"]).run();
    sandbox.git(&sandbox.repo, &["commit", "--quiet", "--message", name]).run();
}

/// The verbs that the rival lacks. The lane is behind its base again afterwards.
fn review(side: &Side, name: &str, round: Round, commits: usize, samples: &mut Samples<Tool>) {
    let sandbox = &side.sandbox;
    let listed = sandbox.json(&["list", "--git"]);
    assert_eq!(listed.data()[0]["ahead"], commits);
    let synced = sandbox.json(&["sync", name]);
    if commits == COMMITS {
        assert_eq!(synced.data()["lanes"][0]["result"], "synced");
        samples.record(round, "list long", side.tool, listed.took);
        samples.record(round, "sync long", side.tool, synced.took);
    } else {
        // Until the first merge, the base is the remote's, which does not move.
        assert!(round.number == 0 || synced.data()["lanes"][0]["result"] == "synced");
        samples.record(round, "sync", side.tool, synced.took);
        let asked = || sandbox.request(&json!({ "op": "diff", "lane": name }));
        for (work, diff) in
            [("", asked()), ("diff", sandbox.ctl(&["diff", name]).run()), ("diff on the socket", asked())]
        {
            assert!(diff.output.contains(&format!("+{name} 0")));
            samples.record(round, work, side.tool, diff.took);
        }
    }
    move_base(side, &format!("{name} again"));
    age(sandbox, &[side.path(name), sandbox.repo.clone()]);
}

fn merge(side: &Side, names: &[String], commits: usize) -> Duration {
    let sandbox = &side.sandbox;
    let length =
        || sandbox.git(&sandbox.repo, &["rev-list", "--count", "main"]).run().output.trim().parse::<usize>().unwrap();
    let before = length();
    let took = if side.tool == Tool::Worktrunk {
        let merge = |name: &String| {
            worktrunk(sandbox, &["merge", "--no-squash", "--yes"]).current_dir(side.path(name)).run().took
        };
        names.iter().map(merge).sum()
    } else {
        sandbox.ctl(&["--json", "merge", "--yes"]).args(names).run().took
    };
    crate::sandbox::settle([sandbox]);
    assert_eq!(length(), before + names.len() * commits);
    assert_eq!(sandbox.git(&sandbox.repo, &["status", "--porcelain", "--untracked-files=no"]).run().output, "");
    assert!(names.iter().all(|name| !side.path(name).exists()), "a worktree is still there");
    took
}

fn add_suite(Side { tool, sandbox, .. }: &Side) {
    if *tool == Tool::Worktrunk {
        return write(sandbox.home.join(".config/worktrunk/config.toml"), format!("pre-merge = '{SUITE}'\n"));
    }
    write(sandbox.repo.join(".ccam/profile/test.sh"), SUITE);
    sandbox.json(&["trust"]);
}
