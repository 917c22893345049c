//! Which repository a folder belongs to.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Root};

use super::Git;
use crate::failure::Result;

/// Real paths.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    /// Shared by all the worktrees.
    pub git_dir: PathBuf,
    /// This worktree's own HEAD, index and rebase state.
    pub admin_dir: PathBuf,
    /// Absent in a bare repository, and inside a git directory.
    pub top: Option<PathBuf>,
}

impl Location {
    pub fn of(git: &Git) -> Result<Self> {
        let asked = ["--git-common-dir", "--git-dir", "--is-inside-work-tree", "--show-cdup"];
        let answer = git.run(["rev-parse", "--path-format=absolute"]).args(asked).text()?;
        let real = |path: &Path| Root::real_path(path);
        match answer.split('\n').collect::<Vec<_>>()[..] {
            [git_dir, admin_dir, inside @ ("true" | "false"), ref way_up @ ..] => Ok(Self {
                git_dir: real(git_dir.as_ref()),
                admin_dir: real(admin_dir.as_ref()),
                top: (inside == "true").then(|| real(&git.dir().join(way_up.concat()))),
            }),
            _ => Err(Error::new(Code::Git, format!("cannot tell which repository holds {}", git.dir().display()))
                .hint("use git 2.39 or later, and a path without a line break")),
        }
    }
}
