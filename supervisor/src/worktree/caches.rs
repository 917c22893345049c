//! Finds the repositories inside a cache. People clone a dependency in its place to work on it.

use std::path::{Path, PathBuf};

use crate::parallel;

/// Enough to be worth a thread.
const FOLDERS_IN_A_BATCH: usize = 32;

/// Paths are relative to `top`. It reads folders only, and passes over any that it cannot read or that `is_skipped`.
pub fn repositories_in(top: &Path, cache: &Path, is_skipped: &(dyn Fn(&Path) -> bool + Sync)) -> Vec<PathBuf> {
    let visit = |batch: &&[PathBuf]| {
        let (mut repositories, mut inner) = (Vec::new(), Vec::new());
        for folder in batch.iter().filter(|folder| !is_skipped(folder)) {
            let entries: Vec<_> = top.join(folder).read_dir().into_iter().flatten().flatten().collect();
            if entries.iter().any(|entry| entry.file_name() == ".git" && is_of_a_repository(&entry.path())) {
                repositories.push(folder.clone());
                continue;
            }
            let folders = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            inner.extend(folders.map(|entry| folder.join(entry.file_name())));
        }
        (repositories, inner)
    };
    let (mut found, mut level) = (Vec::new(), vec![cache.to_owned()]);
    while !level.is_empty() {
        let visited = parallel::map(&Vec::from_iter(level.chunks(FOLDERS_IN_A_BATCH)), visit);
        level.clear();
        for (repositories, inner) in visited {
            found.extend(repositories);
            level.extend(inner);
        }
    }
    found
}

/// Some tools leave an empty `.git` file in their cache, to keep git out of it.
fn is_of_a_repository(dot_git: &Path) -> bool {
    dot_git.symlink_metadata().is_ok_and(|found| found.is_dir() || found.len() > 0)
}
