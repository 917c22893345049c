//! All that `undo` promises to bring back, read without the product's help.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{Outcome, World};

#[derive(Debug, PartialEq)]
pub struct Snapshot {
    /// The mode and content of each file, link and folder, but for the inside of a `.git`.
    pub files: BTreeMap<PathBuf, String>,
    pub index: String,
    head: String,
    status: String,
}

impl World {
    pub fn snapshot(&self, lane: &Path) -> Snapshot {
        let entries = WalkDir::new(lane).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git");
        let describe = |entry: walkdir::DirEntry| {
            let content = match entry.path().read_link() {
                Ok(target) => format!("-> {target:?}"),
                Err(_) if entry.file_type().is_dir() => "/".into(),
                Err(_) => std::fs::read(entry.path()).unwrap().escape_ascii().to_string(),
            };
            let mode = entry.path().symlink_metadata().unwrap().mode();
            (entry.path().strip_prefix(lane).unwrap().into(), format!("{mode:o} {content}"))
        };
        let ask = |args: &[&str]| Outcome::of(self.program("git").current_dir(lane).args(args)).stdout;
        Snapshot {
            files: entries.map(Result::unwrap).map(describe).collect(),
            index: self.git(lane, &["ls-files", "--stage", "-v"]),
            head: ask(&["symbolic-ref", "HEAD"]) + &ask(&["rev-parse", "HEAD"]),
            status: self.git(lane, &["--no-optional-locks", "status", "--porcelain=v2", "--ignored", "-uall"]),
        }
    }

    /// Runs `reset` or `remove` past every blocker, and returns the undo record's id.
    #[track_caller]
    pub fn force(&self, verb: &str, lane: &Path) -> String {
        self.data(&[verb, lane.to_str().unwrap(), "--yes", "--force"])["undo"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn preflight(&self, verb: &str, lane: &Path) -> Value {
        self.data(&["preflight", verb, lane.to_str().unwrap()])
    }

    /// Deletes every object that no ref keeps.
    pub fn prune(&self) {
        self.git(&self.repo, &["reflog", "expire", "--expire=now", "--all"]);
        self.git(&self.repo, &["gc", "--quiet", "--prune=now"]);
    }

    /// Forces the verb, prunes, undoes it, and checks that the lane is as it was and the repository sound.
    #[track_caller]
    pub fn round_trip(&self, verb: &str, lane: &Path) {
        let before = self.snapshot(lane);
        let record = self.force(verb, lane);
        self.prune();
        self.data(&["undo", &record]);
        assert_eq!(self.snapshot(lane), before, "after {verb} and undo");
        self.git(lane, &["fsck", "--no-reflogs", "--no-dangling"]);
    }

    pub fn records(&self) -> Vec<Value> {
        self.data(&["undo", "--list"]).as_array().unwrap().clone()
    }

    /// One of each kind of work: a commit, staged and unstaged edits, a new file and a `.env`.
    pub fn work_in(&self, lane: &Path) {
        super::write(lane.join("committed.txt"), "committed");
        self.commit(lane, "Work");
        super::write(lane.join("index.html"), "staged");
        self.git(lane, &["add", "index.html"]);
        super::write(lane.join("index.html"), "unstaged");
        super::write(lane.join("new/notes.txt"), "untracked");
        super::write(lane.join(".env"), "SECRET=1");
    }
}

/// `dirty`, `untracked`, `unpushed` and `ignored`.
pub fn counts(report: &Value) -> [u64; 4] {
    ["dirty", "untracked", "unpushed", "ignored"].map(|name| report[name].as_u64().unwrap())
}

pub fn set_mode(path: impl AsRef<Path>, mode: u32) {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
}

/// Only naming this blocker lifts it, and `undo` then has the work.
#[track_caller]
pub fn assert_blocked(world: &World, verb: &str, lane: &Path, blocker: &str) {
    assert_eq!(world.preflight(verb, lane)["blocked"], json!([blocker]));
    let (before, path) = (world.snapshot(lane), lane.to_str().unwrap());
    let code = if blocker == "unpushed-commits" { "EUNPUSHED" } else { "EBLOCKED" };
    world.json(&[verb, path, "--yes", "--force=agent-active"]).error(code, 3);
    assert_eq!(world.snapshot(lane), before);
    let done = world.data(&[verb, path, "--yes", &format!("--force={blocker}")]);
    world.prune();
    world.data(&["undo", done["undo"].as_str().unwrap()]);
    assert_eq!(world.snapshot(lane), before);
    assert_eq!(world.preflight(verb, lane)["blocked"], json!([blocker]));
}
