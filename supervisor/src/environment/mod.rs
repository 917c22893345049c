//! What a lane's programs are told: its variables and its env files, in which no address leads to the user's own
//! checkout, ports or data. Nothing here contacts a server.

pub mod address;
pub mod catalog;
mod ecto;
mod env_file;
mod exports;
mod fallbacks;
pub mod file_kinds;
pub mod frameworks;
pub mod include;
pub mod literals;
mod notices;
mod overrides;
mod plan;
mod resolved;
pub mod servers;
mod shims;
pub mod site;
mod sources;
pub mod sync;
pub mod tools;
pub mod variables;

use std::path::Path;

pub use file_kinds::{Mode, is_env_file};
pub use plan::{Held, Plan, Wanted, held_by};
pub use resolved::{Resolved, literal_lines, source_of};
pub use site::Site;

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
