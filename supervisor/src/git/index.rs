//! What git knows of a worktree's files, with every setting that could hide a change turned off.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::index_file::Scratch;
use super::runner::Invocation;
use super::{Git, fields, to_path, with_nuls};
use crate::failure::Result;

const HIDE_NOTHING: [&str; 5] = [
    "core.fileMode=true",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.ignoreStat=false",
    "core.splitIndex=false",
];

/// Git compares each entry of the index with each path that it is given. Beyond this many, a look at every file is
/// quicker.
const MOST_PATHS: usize = 100;

/// A tracked path that differs between HEAD, the index and the worktree.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    /// The rest of git's line: states, modes and objects.
    pub state: Vec<u8>,
}

impl Change {
    pub fn is_staged(&self) -> bool {
        !self.state.starts_with(b"1 .")
    }

    pub fn is_staged_deletion(&self) -> bool {
        self.state.starts_with(b"1 D")
    }

    pub fn is_unmerged(&self) -> bool {
        self.state.starts_with(b"u")
    }

    pub fn is_unstaged_edit(&self) -> bool {
        self.state.starts_with(b"1 .M")
    }

    /// `git add --intent-to-add` shows as added in the worktree, or as deleted there once the file is gone.
    pub fn may_be_only_intended(&self) -> bool {
        matches!(self.state[..], [b'1', _, _, b'A' | b'D', ..])
    }
}

pub fn changes(git: &Git) -> Result<Vec<Change>> {
    read_changes(status(git))
}

/// As [`changes`], where no other path can have one.
pub fn changes_among(git: &Git, paths: &[PathBuf]) -> Result<Vec<Change>> {
    match paths.len() {
        0 => Ok(Vec::new()),
        1..=MOST_PATHS => {
            read_changes(status(git).config(["core.preloadIndex=false"]).arg("--").args(paths).literally())
        }
        _ => changes(git),
    }
}

fn status(git: &Git) -> Invocation<'_> {
    let options = ["--porcelain=v2", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty"];
    git.run(["status"]).interruptible().args(options).config(HIDE_NOTHING)
}

fn read_changes(status: Invocation) -> Result<Vec<Change>> {
    let change = |line: &[u8]| {
        let words = match line.first()? {
            b'1' => 9,
            b'u' => 11,
            _ => return None,
        };
        let path = line.splitn(words, |byte| *byte == b' ').last()?;
        Some(Change { path: to_path(path).into(), state: line[..line.len() - path.len()].into() })
    };
    Ok(fields(&status.bytes()?).filter_map(change).collect())
}

/// As [`changes`], but also for `flagged` paths, which git was told not to look at. The real index is not written.
pub fn changes_with_flagged(git: &Git, admin_dir: &Path, flagged: &[PathBuf]) -> Result<Vec<Change>> {
    let copy = Scratch::of(admin_dir)?;
    unflag(git, flagged, &copy.path())?;
    read_changes(status(git).env("GIT_INDEX_FILE", copy.path()))
}

/// Enters the paths anew, without their flags and without the sizes and times that git has recorded. Git does not keep
/// those true for a flagged file, so an edit in the second of its checkout would go on looking like no change.
pub fn unflag(git: &Git, paths: &[PathBuf], index: &Path) -> Result<()> {
    let wanted: HashSet<&[u8]> = paths.iter().map(|path| path.as_os_str().as_bytes()).collect();
    let listing = git.run(["ls-files", "--stage", "-z"]).env("GIT_INDEX_FILE", index).bytes()?;
    let is_wanted = |entry: &&[u8]| entry.splitn(2, |byte| *byte == b'\t').last().is_some_and(|it| wanted.contains(it));
    let entries = with_nuls(fields(&listing).filter(is_wanted).map(OsStr::from_bytes));
    let update = git.run(["update-index", "-z", "--index-info"]).config(HIDE_NOTHING);
    update.env("GIT_INDEX_FILE", index).input(entries).done()
}

pub fn forget<'a>(git: &Git, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    let input = with_nuls(paths);
    if input.is_empty() {
        return Ok(());
    }
    git.run(["update-index", "--force-remove", "-z", "--stdin"]).input(input).done()
}

/// Those of `paths` that an ignore rule matches.
pub fn ignored<'a>(git: &Git, paths: impl Iterator<Item = &'a Path>) -> Result<HashSet<PathBuf>> {
    // The `./` keeps a name that starts with a colon from being read as pathspec magic.
    let input = with_nuls(paths.map(|path| Path::new(".").join(path)));
    if input.is_empty() {
        return Ok(HashSet::new());
    }
    let matched = git.run(["check-ignore", "--no-index", "-z", "--stdin"]).input(input).bytes_if_any()?;
    let path = |name: &[u8]| PathBuf::from(OsStr::from_bytes(name.strip_prefix(b"./").unwrap_or(name)));
    Ok(fields(&matched.unwrap_or_default()).map(path).collect())
}

/// The paths at which `commit` has a file and the worktree has no tracked one. The index alone can tell, and faster,
/// if no tracked file is absent.
pub fn arriving(git: &Git, commit: &str, any_is_absent: bool) -> Result<Vec<PathBuf>> {
    let options = ["-z", "--name-only", "--no-renames", "--diff-filter=DT", "--ignore-submodules=dirty"];
    let diff = git.run(["diff-index"]).args(options).args((!any_is_absent).then_some("--cached"));
    diff.args([commit, "--"]).paths()
}

/// Those of `submodules` that are not checked out where `commit` has them.
pub fn moving_submodules<'a>(
    git: &Git,
    commit: &str,
    submodules: impl Iterator<Item = &'a Path>,
) -> Result<Vec<PathBuf>> {
    let diff = git.run(["diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty", commit, "--"]);
    diff.args(submodules).literally().paths()
}

/// What `git gc` keeps for the index's sake and `commit` does not hold: staged content, the sides of a resolved
/// conflict, and the trees of a commit that was called off. An index whose objects are gone breaks `git gc`.
pub fn objects_beyond(git: &Git, commit: Option<&str>) -> Result<Vec<String>> {
    let options = ["--objects", "--no-object-names", "--missing=allow-any", "--single-worktree", "--indexed-objects"];
    let listing = git.run(["rev-list"]).args(options).args(commit.map(|commit| format!("^{commit}^{{tree}}")));
    Ok(listing.text()?.lines().map(Into::into).collect())
}

/// The tracked paths whose content in the worktree is not that of `commit`.
pub fn differing(git: &Git, commit: &str) -> Result<HashSet<PathBuf>> {
    git.run(["diff", "-z", "--name-only", "--no-renames", commit, "--"])
        .config(HIDE_NOTHING)
        .paths()
        .map(HashSet::from_iter)
}

/// Brings the index's record of sizes and times up to date, so that `git status` need not read every file.
pub fn refresh(git: &Git) -> Result<()> {
    git.run(["update-index", "-q", "--unmerged", "--refresh"]).interruptible().bytes_if_any().map(drop)
}
