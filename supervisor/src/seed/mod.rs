//! The ignored files that a new lane gets from its source. Only an ignored path inside the lane is ever written, and
//! never through a link.

pub mod env_files;
pub mod include;

use std::path::Path;

use crate::failure::Result;
use crate::files;

/// The checkout whose ignored files a lane gets. The one that the caller is `standing_in` may be a lane with values of
/// its own, so it serves only for a bare repository, which has no files.
pub fn checkout<'a>(repository: &'a Path, standing_in: &'a Path) -> &'a Path {
    if repository.join(".git").exists() { repository } else { standing_in }
}

/// False if a link or a file lies where a folder above `path` must be.
fn make_way(top: &Path, path: &Path) -> Result<bool> {
    let parent = path.parent().unwrap_or(Path::new(""));
    for folder in parent.ancestors() {
        if files::lstat(&top.join(folder))?.is_some_and(|found| !found.is_dir()) {
            return Ok(false);
        }
    }
    files::create_dirs_inside(top, parent).map(|()| true)
}
