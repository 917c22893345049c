//! Random work, then reset or remove, then undo. `CCAM_SEEDS=1000..2000` tries other seeds than the usual few.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::support::*;

/// Few enough to collide, as files, links and folders. `.env` and `*.log` are ignored.
const NAMES: [&[u8]; 14] = [
    b"index.html",
    b"src",
    b"lib",
    b".env",
    b"run.log",
    b"two words",
    b"-rf",
    b":(top)*",
    b"new\nline",
    b"quote\"back\\slash",
    b"trailing ",
    "修复".as_bytes(),
    b"HEAD",
    if cfg!(target_os = "linux") { b"not-utf8-\xff" } else { b"plain" },
];

struct Worker<'a> {
    world: &'a World,
    dir: &'a Path,
    random: &'a mut Rng,
}

impl Worker<'_> {
    /// Whatever git declines to do is simply not done.
    fn git(&self, args: &[&str], path: Option<&Path>) {
        Outcome::of(self.world.program("git").current_dir(self.dir).arg("--literal-pathspecs").args(args).args(path));
    }

    /// A path whose folders exist, and at which nothing lies.
    fn vacant_path(&mut self) -> PathBuf {
        let mut path = self.dir.to_owned();
        for _ in 0..self.random.usize(0..3) {
            path.push(OsStr::from_bytes(NAMES[self.random.usize(1..6)]));
            let _ = fs::remove_file(&path);
            let _ = fs::create_dir(&path);
        }
        path.push(OsStr::from_bytes(self.random.choice(NAMES).unwrap()));
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        path
    }

    fn some_file(&mut self) -> PathBuf {
        let all = walkdir::WalkDir::new(self.dir).sort_by_file_name().into_iter();
        let files = all.filter_entry(|it| !it.file_name().as_bytes().starts_with(b".git")).flatten();
        let files: Vec<_> = files.filter(|it| it.file_type().is_file()).map(|it| it.into_path()).collect();
        self.random.choice(files).unwrap_or_else(|| self.new_file())
    }

    fn new_file(&mut self) -> PathBuf {
        let path = self.vacant_path();
        self.fill(&path);
        path
    }

    fn fill(&mut self, path: &Path) {
        fs::write(path, (0..self.random.usize(0..20)).map(|_| self.random.u8(..)).collect::<Vec<_>>()).unwrap();
    }

    fn step(&mut self) {
        let (file, branch) = (self.some_file(), self.random.choice(["one", "two", "feat/fix"]).unwrap());
        match self.random.usize(0..22) {
            0..=3 => drop(self.new_file()),
            4..=6 => self.fill(&file),
            7 => fs::remove_file(file).unwrap(),
            8 => set_mode(file, self.random.choice([0o755, 0o600, 0o644]).unwrap()),
            9 => std::os::unix::fs::symlink(self.random.choice(["src", "nowhere", ".."]).unwrap(), self.vacant_path())
                .unwrap(),
            10 => fs::create_dir(self.vacant_path()).unwrap(),
            11 | 12 => self.git(&["add", "--force", "--"], Some(&file)),
            13 => self.git(&["add", "--all"], None),
            14 => self.git(&["add", "--intent-to-add", "--"], Some(&file)),
            15 => self.git(&["rm", "--cached", "--force", "--"], Some(&file)),
            16 | 17 => self.git(&["commit", "--message", "Work"], None),
            18 => self.git(&["switch", branch], None),
            19 => self.git(&["switch", "--create", branch], None),
            20 => self.git(&["switch", "--detach"], None),
            _ => drop(fs::hard_link(file, self.vacant_path())),
        }
    }
}

fn listed(world: &World, lane: &Path, args: &[&str]) -> BTreeSet<PathBuf> {
    let output = world.program("git").current_dir(lane).args(args).output().unwrap();
    assert!(output.status.success());
    output
        .stdout
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| OsStr::from_bytes(name).into())
        .collect()
}

/// Those of `commits` that no branch or worktree leads to.
fn unreachable(world: &World, commits: &str) -> u64 {
    let reachable = world.git(&world.repo, &["rev-list", "--exclude=refs/ccam/*", "--all"]);
    commits.lines().filter(|commit| !reachable.contains(commit)).count() as u64
}

fn try_seed(seed: u64) {
    eprintln!("seed {seed}");
    let (world, mut random) = (World::new(), Rng::with_seed(seed));
    let verb = if seed.is_multiple_of(2) { "reset" } else { "remove" };
    write(world.repo.join(".gitignore"), ".env\n*.log\n");
    let mut move_base = |message| {
        let mut worker = Worker { world: &world, dir: &world.repo, random: &mut random };
        (0..6).for_each(|_| drop(worker.new_file()));
        world.git(&world.repo, &["add", "--all", "--force"]);
        world.commit(&world.repo, message);
    };
    move_base("Before the lane");
    let lane = world.add("fix");
    move_base("After the lane");
    let mut worker = Worker { world: &world, dir: &lane, random: &mut random };
    (0..30).for_each(|_| worker.step());

    let list = |args: &[&str]| listed(&world, &lane, args);
    let (before, commits) = (world.snapshot(&lane), world.git(&lane, &["rev-list", "HEAD", "feat/fix", "--"]));
    let mut dirty = list(&["diff", "-z", "--name-only", "--no-renames"]);
    dirty.extend(list(&["diff", "-z", "--name-only", "--no-renames", "--cached"]));
    let untracked = list(&["ls-files", "-z", "--others", "--exclude-standard"]);
    let ignored = list(&["ls-files", "-z", "--others", "--exclude-standard", "--ignored"]);
    let promised = counts(&world.preflight(verb, &lane));

    let record = world.force(verb, &lane);
    let after = if verb == "reset" { world.snapshot(&lane).files } else { Default::default() };
    let tracked = if verb == "reset" { list(&["ls-files", "-z"]) } else { BTreeSet::new() };
    let lost = ignored.iter().filter(|path| after.get(*path) != before.files.get(*path) || tracked.contains(*path));
    let lost: Vec<_> = lost.collect();
    let changed = [dirty.len() as u64, untracked.len() as u64, unreachable(&world, &commits), lost.len() as u64];
    assert_eq!(promised, changed, "seed {seed}: the ignored files that went are {lost:?}");
    if verb == "reset" {
        assert_eq!(world.git(&lane, &["status", "--porcelain"]), "", "seed {seed}");
        assert_eq!(world.git(&lane, &["rev-parse", "HEAD"]), world.git(&world.repo, &["rev-parse", "main"]));
    }
    world.prune();
    world.data(&["undo", &record]);
    assert_eq!(world.snapshot(&lane), before, "seed {seed}");
    world.git(&lane, &["fsck", "--no-reflogs", "--no-dangling"]);
}

#[test]
fn undo_brings_back_any_work_and_the_counts_are_what_changed() {
    let seeds = std::env::var("CCAM_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).for_each(try_seed);
}
