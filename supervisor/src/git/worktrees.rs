//! The repository's list of worktrees. Only one registration is ever changed at a time: nothing here prunes.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Root};

use super::{Git, Location, fields, to_path};
use crate::failure::{Context, Result, if_present};

const LIST_RETRIES: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Worktree {
    pub path: PathBuf,
    /// Absent on a branch with no commits.
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The branch that it is rebasing or bisecting, while its HEAD is detached.
    pub branch_in_progress: Option<String>,
    pub bare: bool,
    pub locked: bool,
}

/// The main worktree, or the bare directory, comes first.
#[derive(Clone, Debug)]
pub struct Worktrees(Vec<Worktree>);

impl Worktrees {
    pub fn read(git: &Git) -> Result<Self> {
        let list = || git.run(["worktree", "list", "--porcelain", "-z"]).bytes();
        // Git gives up if it meets a registration that is half made or half removed, and a read takes no lock.
        let is_whole = |listing: &Result<_>| !listing.as_ref().is_err_and(|it| it.message.contains("worktrees/"));
        let listing = std::iter::repeat_with(list).take(LIST_RETRIES).find(is_whole).unwrap_or_else(list)?;
        let mut all: Vec<Worktree> = Vec::new();
        for field in fields(&listing) {
            if let Some(path) = field.strip_prefix(b"worktree ") {
                all.push(Worktree { path: to_path(path).into(), ..Default::default() });
            }
            let (Some(worktree), text) = (all.last_mut(), String::from_utf8_lossy(field)) else { continue };
            match text.split_once(' ').unwrap_or((&text, "")) {
                ("HEAD", commit) if commit.bytes().any(|digit| digit != b'0') => worktree.head = Some(commit.into()),
                ("branch", name) => worktree.branch = name.strip_prefix("refs/heads/").map(Into::into),
                ("bare", _) => worktree.bare = true,
                ("locked", _) => worktree.locked = true,
                _ => {}
            }
        }
        for worktree in all.iter_mut().filter(|it| it.branch.is_none() && !it.bare) {
            worktree.branch_in_progress = branch_in_progress(&worktree.path);
        }
        Ok(Self(all))
    }

    pub fn main(&self) -> Worktree {
        self.0.first().cloned().unwrap_or_default()
    }

    /// For a submodule, or a checkout with a separate git directory, git lists that directory as the main worktree.
    /// This puts the checkout in its place, where the folder that `git` runs in can tell.
    pub fn with_main_checkout(mut self, git: &Git) -> Result<Self> {
        if let Some(main) = self.0.first_mut().filter(|main| !main.bare && !main.path.join(".git").exists()) {
            let Location { git_dir, admin_dir, top } = Location::of(git)?;
            let configured = git.on(&git_dir).run(["config", "--local", "core.worktree"]).text_if_any()?;
            let configured = configured.map(|path| Root::real_path(&git_dir.join(path)));
            if let Some(checkout) = top.filter(|_| admin_dir == git_dir).or(configured) {
                main.path = checkout;
            }
        }
        Ok(self)
    }

    pub fn linked(&self, path: &Path) -> Option<&Worktree> {
        self.0.iter().skip(1).find(|worktree| worktree.path == path)
    }

    /// A worktree other than `except` that has the branch checked out, or is rebasing or bisecting it.
    pub fn holder(&self, branch: &str, except: &Path) -> Option<&Worktree> {
        let holds =
            |it: &Worktree| it.branch.as_ref().or(it.branch_in_progress.as_ref()).is_some_and(|it| it == branch);
        self.0.iter().find(|worktree| holds(worktree) && worktree.path != except)
    }
}

/// The admin folder that the `.git` file in a worktree names.
pub fn named_in(top: &Path) -> Option<PathBuf> {
    let pointer = std::fs::read(top.join(".git")).ok()?;
    Some(top.join(to_path(pointer.trim_ascii_end().strip_prefix(b"gitdir: ")?)))
}

fn branch_in_progress(top: &Path) -> Option<String> {
    let admin_dir = named_in(top).unwrap_or_else(|| top.join(".git"));
    let files = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
    let name = files.iter().find_map(|file| std::fs::read_to_string(admin_dir.join(file)).ok())?;
    Some(name.trim_end().trim_start_matches("refs/heads/").into())
}

/// git-crypt looks for its keys in the worktree's own admin folder, and its filter fails without them.
pub fn share_keys(git_dir: &Path, admin_dir: &Path) -> Result<()> {
    let link = admin_dir.join("git-crypt");
    if !git_dir.join("git-crypt").is_dir() || link.symlink_metadata().is_ok() {
        return Ok(());
    }
    std::os::unix::fs::symlink("../../git-crypt", &link).at("write", &link)
}

pub enum Start<'a> {
    NewBranch { name: &'a str, commit: &'a str },
    Branch(&'a str),
    Detached(&'a str),
}

/// Makes an empty worktree. It takes after the one that `git` runs in, as to sparse patterns.
pub fn register(git: &Git, path: &Path, start: Start) -> Result<()> {
    let add = git.run(["worktree", "add", "--quiet", "--no-checkout"]);
    match start {
        // Tracking the base would let a plain `git push` land on it.
        Start::NewBranch { name, commit } => add.args(["--no-track", "-b", name, "--"]).arg(path).arg(commit),
        Start::Branch(name) => add.arg("--").arg(path).arg(name),
        Start::Detached(commit) => add.args(["--detach", "--"]).arg(path).arg(commit),
    }
    .env("LC_ALL", "C")
    .done()
    .map_err(name_the_obstacle)
}

/// What came in the way since the refs and the worktrees were read. [`Code::Exists`] means that the branch is not ours.
fn name_the_obstacle(error: Error) -> Error {
    if error.message.contains("a branch named") || error.message.contains("reference already exists") {
        return Error { code: Code::Exists, ..error }.hint("that branch was left as it is");
    } else if !["is already used by worktree", "is already checked out"]
        .iter()
        .any(|words| error.message.contains(words))
    {
        return error;
    }
    Error { code: Code::BranchBusy, ..error }.hint("finish the rebase or bisect in that worktree")
}

/// The folder in which git keeps the state of the worktree at `path`, whether or not that path still exists.
pub fn admin_dir(git_dir: &Path, path: &Path) -> Result<Option<PathBuf>> {
    let all = git_dir.join("worktrees");
    let points_here = |admin: &PathBuf| {
        let pointer = std::fs::read(admin.join("gitdir")).unwrap_or_default();
        Root::real_path(&admin.join(to_path(pointer.trim_ascii_end()))) == path.join(".git")
    };
    let usual = path.file_name().map(|name| all.join(name)).filter(points_here);
    if usual.is_some() {
        return Ok(usual);
    }
    let entries = if_present(all.read_dir()).at("read", &all)?;
    Ok(entries.into_iter().flatten().flatten().map(|entry| entry.path()).find(points_here))
}
