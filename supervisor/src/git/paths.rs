//! What git makes of one path, which is taken as it is written.

use std::path::Path;

use super::Git;
use crate::failure::Result;

pub fn is_tracked(git: &Git, path: &Path) -> Result<bool> {
    Ok(!git.run(["ls-files", "--"]).arg(path).literally().bytes()?.is_empty())
}

/// Never true of a tracked file.
pub fn is_ignored(git: &Git, path: &Path) -> Result<bool> {
    // The `./` keeps a name that starts with a colon from being read as pathspec magic.
    Ok(git.run(["check-ignore", "--"]).arg(Path::new(".").join(path)).bytes_if_any()?.is_some())
}
