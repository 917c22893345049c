//! Time and memory at ten times the usual size. It prints figures, and asserts only that the work comes back.

#![cfg(target_os = "linux")]

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Instant;

use crate::support::*;

/// Each verb gets a new daemon, so that the peak is its own.
fn measure(what: &str, prepare: impl Fn(&World, &Path), is_intact: impl Fn(&World, &Path) -> bool) {
    let world = World::new();
    let lane = world.add("fix");
    prepare(&world, &lane);
    let forced = |verb| vec![verb, "fix", "--yes", "--force"];
    for args in [vec!["preflight", "remove", "fix"], forced("remove"), vec!["undo"], forced("reset"), vec!["undo"]] {
        world.ctl(&["daemon", "restart"]).succeeded();
        let (pid, started) = (world.daemon_pid(), Instant::now());
        world.data(&args);
        let (took, peak) = (started.elapsed(), proc_status(pid, "VmHWM"));
        println!("{what}: {} took {took:.2?}, and the daemon at most {peak} KiB", args[0]);
        world.data(&["gc"]);
        assert!(args != ["undo"] || is_intact(&world, &lane));
    }
}

#[test]
#[ignore = "a measurement"]
fn a_hundred_thousand_untracked_files() {
    let paths = |lane: &Path| (0..100_000).map(|n| lane.join(format!("many/{}/{n}", n / 100))).collect::<Vec<_>>();
    measure(
        "100,000 files",
        |_, lane| paths(lane).iter().for_each(|path| write(path, "x")),
        |_, lane| paths(lane).iter().all(|path| path.exists()),
    );
}

#[test]
#[ignore = "a measurement"]
fn a_file_of_two_gigabytes() {
    const SIZE: u64 = 2 << 30;
    for (what, has_two_names) in [("2 GB, linked", false), ("2 GB, copied", true)] {
        let prepare = |world: &World, lane: &Path| {
            std::io::copy(&mut std::io::repeat(b'x').take(SIZE), &mut File::create(lane.join("big")).unwrap()).unwrap();
            if has_two_names {
                fs::hard_link(lane.join("big"), world.home.join("big")).unwrap();
            }
        };
        measure(what, prepare, |_, lane| lane.join("big").metadata().unwrap().len() == SIZE);
    }
}

#[test]
#[ignore = "a measurement"]
fn ten_thousand_commits() {
    let prepare = |world: &World, lane: &Path| {
        let (first, mut stream, mut reflog) = (world.git(lane, &["rev-parse", "HEAD"]), String::new(), String::new());
        for n in 0..10_000 {
            let from = if n == 0 { format!("from {first}\n") } else { String::new() };
            let file = format!("M 644 inline file{}\ndata <<END\n{n}\nEND", n % 100);
            writeln!(stream, "commit refs/heads/feat/fix\ncommitter T <t@t> {n} +0000\ndata 0\n{from}{file}").unwrap();
        }
        write(world.home.join("stream"), stream);
        let stream = File::open(world.home.join("stream")).unwrap();
        assert!(world.program("git").args(["fast-import", "--quiet"]).stdin(stream).status().unwrap().success());
        world.git(lane, &["reset", "--quiet", "--hard"]);
        for commit in world.git(lane, &["rev-list", "--reverse", "HEAD"]).lines() {
            writeln!(reflog, "{first} {commit} T <t@t> 1 +0000\tcommit").unwrap();
        }
        write(world.repo.join(".git/worktrees/app__fix/logs/HEAD"), reflog);
        // The base touches the same file, so every commit must be compared with it.
        write(world.repo.join("file0"), "the base's");
        world.commit(&world.repo, "Base");
    };
    measure("10,000 commits", prepare, |world, lane| world.git(lane, &["rev-list", "--count", "HEAD"]) == "10001");
}
