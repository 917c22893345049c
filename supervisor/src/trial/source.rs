//! The checkout whose profile is tried, as it stood when the trial began.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ccam_protocol::{Code, Error};

use crate::failure::Result;
use crate::files::Version;
use crate::git::paths::status;
use crate::git::{Git, refs};
use crate::profile::{FOLDER, Profile};

pub struct Source {
    git: Git,
    /// The checkout, and the repository's main one.
    pub tops: [PathBuf; 2],
    pub profile: Profile,
    /// The commit that the lanes get.
    pub head: String,
    /// The tracked files that differ from it, apart from the profile.
    pub edited: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Option<Version>>,
}

impl Source {
    pub fn read(git: Git, repository: PathBuf, profile: Profile) -> Result<Self> {
        let head = refs::commit_of(&git, "HEAD")?.ok_or_else(|| {
            Error::new(Code::Git, "a trial needs a commit to check out, and there is none").hint("make a first commit")
        })?;
        let entries = status(&git)?;
        let is_edit = |(state, path): &&(u8, PathBuf)| !b"?!".contains(state) && !path.starts_with(FOLDER);
        let edited = entries.iter().filter(is_edit).map(|(_, path)| path.clone()).collect();
        let files = versions(&git, entries);
        Ok(Self { tops: [git.dir().into(), repository], git, profile, head, edited, files })
    }

    /// The files that are new, different or gone since then. Of an ignored folder, only its own entries count.
    pub fn changes(&self) -> Result<Vec<PathBuf>> {
        let now = versions(&self.git, status(&self.git)?);
        let gone = self.files.keys().filter(|path| !now.contains_key(*path));
        let changed = now.keys().filter(|path| self.files.get(*path) != now.get(*path));
        Ok(changed.chain(gone).cloned().collect())
    }
}

fn versions(git: &Git, entries: Vec<(u8, PathBuf)>) -> BTreeMap<PathBuf, Option<Version>> {
    let mut paths: Vec<PathBuf> = entries.into_iter().map(|(_, path)| path).collect();
    let inside = |folder: &PathBuf| {
        let entries = git.dir().join(folder).read_dir().into_iter().flatten().flatten();
        entries
            .filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()))
            .map(|it| folder.join(it.file_name()))
            .collect::<Vec<_>>()
    };
    paths.extend(paths.iter().flat_map(inside).collect::<Vec<_>>());
    let version = |path: PathBuf| {
        // The lanes' root may lie in the checkout, so a folder's own time says nothing.
        let found = git.dir().join(&path).metadata().ok().filter(|found| !found.is_dir());
        (path, found.as_ref().map(Version::of))
    };
    paths.into_iter().map(version).collect()
}
