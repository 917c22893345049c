//! Which project's settings apply in the current directory.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use ccam_protocol::{Agent, Code, Environment, Error};

use super::hooks::Hooks;
use crate::result::Result;

/// Settings that are kept in a lane would go with the lane, so they belong in the repository's main checkout.
pub fn main_checkout() -> Result<PathBuf> {
    let folder = |option| git(&["rev-parse", "--path-format=absolute", option]);
    let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
    // Git lists a submodule, or a checkout whose git directory lies elsewhere, under the path of that directory.
    if folder("--git-dir") == folder("--git-common-dir")
        && let Some(top) = folder("--show-toplevel").strip_suffix(b"\n")
    {
        return Ok(path(top));
    }
    // A bare repository has no files, so its first worktree stands in for it.
    let listing = git(&["worktree", "list", "--porcelain", "-z"]);
    let paths = listing.split(|&byte| byte == 0).filter_map(|field| field.strip_prefix(b"worktree "));
    paths.map(path).find(|path| path.join(".git").exists()).ok_or_else(|| {
        Error::new(Code::Git, "the current directory is not in a git checkout")
            .hint("run it in the project, or leave out --project")
    })
}

/// What it says of the repository around the current directory; nothing if it fails.
fn git(args: &[&str]) -> Vec<u8> {
    let mut git = Command::new("git");
    git.args(args).env_remove("GIT_DIR").env_remove("GIT_COMMON_DIR").env_remove("GIT_WORK_TREE");
    git.output().ok().filter(|output| output.status.success()).map(|output| output.stdout).unwrap_or_default()
}

/// The settings of the projects around the current directory, nearest first.
pub fn hooks_around(agent: Agent, env: &Environment) -> Vec<Hooks> {
    let (here, user) = (std::env::current_dir().unwrap_or_default(), Hooks::of_user(agent, env));
    let found = here.ancestors().filter_map(|dir| Hooks::of_project(agent, dir, env).ok());
    found.filter(|it| !user.as_ref().is_ok_and(|user| user.file == it.file)).collect()
}

/// The file that turns every hook off here. A project's local settings win over its shared ones, and those over yours.
pub fn disabling_file(agent: Agent, env: &Environment) -> Option<String> {
    let with_shared = |local: Hooks| {
        let mut shared = local.clone();
        shared.file.set_file_name("settings.json");
        [local, shared]
    };
    let mut all = hooks_around(agent, env).into_iter().flat_map(with_shared).chain(Hooks::of_user(agent, env));
    let (are_disabled, hooks) = all.find_map(|hooks| Some((hooks.are_disabled()?, hooks)))?;
    are_disabled.then(|| hooks.file.to_string_lossy().into())
}
