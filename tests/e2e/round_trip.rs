//! Random work, then reset or remove, then undo.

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

    fn names(&self) -> Vec<&'static [u8]> {
        let ignores_case = self.dir.join(".GIT").exists();
        // Such a disk takes only UTF-8.
        let others: &[&[u8]] = if ignores_case { &[b"INDEX.html", b"Src", b"Run.log"] } else { &NAMES[13..] };
        [&NAMES[..13], others].concat()
    }

    /// A path whose folders exist, and at which nothing lies.
    fn vacant_path(&mut self) -> PathBuf {
        let mut path = self.dir.to_owned();
        for _ in 0..self.random.usize(0..3) {
            path.push(OsStr::from_bytes(NAMES[self.random.usize(1..6)]));
            let _ = fs::remove_file(&path);
            let _ = fs::create_dir(&path);
        }
        path.push(OsStr::from_bytes(self.random.choice(self.names()).unwrap()));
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
    let reachable = world.git(&world.repo, &["rev-list", "--all"]);
    commits.lines().filter(|commit| !reachable.contains(commit)).count() as u64
}

fn try_seed(world: World, seed: u64) {
    eprintln!("seed {seed}");
    let mut random = Rng::with_seed(seed);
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
    seeds("0..24").for_each(|seed| try_seed(World::new(), seed));
}

#[test]
fn the_same_holds_on_a_disk_that_ignores_case() {
    seeds("0..4")
        .map_while(|seed| Some((World::ignoring_case()?, seed)))
        .for_each(|(world, seed)| try_seed(world, seed));
}

/// A script that overwrites, deletes or replaces some of these paths.
fn vandal(random: &mut Rng, paths: &[&PathBuf]) -> Vec<u8> {
    let mut script = Vec::new();
    for _ in 0..6 {
        let path = random.choice(paths).unwrap().as_os_str().as_bytes();
        let command = random.choice(["printf '\\0hook' >", "rm -rf -- ", "replace "]).unwrap();
        script.extend([command.as_bytes(), b"'./", path, b"'\n"].concat());
    }
    [b"replace() { rm -rf \"$1\"; mkdir \"$1\"; touch \"$1/hook\"; }\n", &script[..], b"true\n"].concat()
}

#[test]
fn undo_brings_back_all_work_whatever_the_hooks_destroy() {
    const HOOKS: [&str; 3] = ["stop", "teardown", "bootstrap"];
    for seed in seeds("0..12") {
        eprintln!("seed {seed}");
        let (world, mut random) = (World::new(), Rng::with_seed(seed));
        write(world.repo.join(".git/info/exclude"), "*.log\n.ccam\n");
        let scripts = HOOKS.map(|hook| format!("if [ -e ~/{hook} ]; then . ~/{hook}; fi"));
        let hooks = HOOKS.into_iter().zip(scripts.iter().map(String::as_str));
        world.profile("", &Vec::from_iter(hooks.chain([("boot", "true"), ("health", "true")])));
        world.data(&["trust"]);
        let lane = world.add("fix");
        world.data(&["up", "fix"]);
        let mut worker = Worker { world: &world, dir: &lane, random: &mut random };
        (0..30).for_each(|_| worker.step());
        let nested = ["clone", "node_modules/deep/clone"].map(|name| lane.join(name));
        let commits = nested.each_ref().map(|folder| {
            write(folder.join("file"), "nested");
            world.git(folder, &["init", "--quiet"]);
            world.commit(folder, "Nested")
        });
        let before = world.snapshot(&lane);
        let edited = listed(&world, &lane, &["diff", "-z", "--name-only"]);
        let in_index = &listed(&world, &lane, &["ls-files", "-z"]) - &edited;
        // A hook that wrote through a link could reach outside the lane.
        let paths: Vec<_> = before.files.iter().filter(|(_, it)| !it.contains("->")).map(|(path, _)| path).collect();
        for hook in HOOKS {
            if random.bool() {
                write(world.home.join(hook), vandal(&mut random, &paths));
            }
        }

        let record = world.force(if seed.is_multiple_of(2) { "reset" } else { "remove" }, &lane);
        assert_eq!(world.records().len(), 1, "seed {seed}");
        world.prune();
        world.data(&["undo", &record, "--yes"]);
        let after = world.snapshot(&lane);
        for (path, content) in before.files.iter().filter(|(_, content)| !content.ends_with(" /")) {
            // `bootstrap` may change a file that git has, as it may after an `add`.
            let is_intact = after.files.get(path) == Some(content)
                || in_index.contains(path) && world.home.join("bootstrap").exists();
            assert!(is_intact, "seed {seed}: {path:?}");
        }
        assert_eq!(after.index, before.index, "seed {seed}");
        assert_eq!(nested.map(|folder| world.git(&folder, &["rev-parse", "HEAD"])), commits, "seed {seed}");
    }
}
