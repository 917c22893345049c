//! Walks a worktree to fill an [`Inventory`]. It follows no link, and enters no cache.
//!
//! `git status` alone would miss empty folders, a `.git` in a tracked folder, files flagged as unchanged, and bytes
//! that a filter cleans away. So the walk says what is there and which tracked files are in doubt, and git says
//! which of those have changed and what is ignored.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::inventory::{Class, File, Ignored, Inventory, Submodule};
use super::walk::{Loose, Walked, Watch, examine, read_folder, walk_tracked};
use crate::failure::Result;
use crate::git::index_file::Index;
use crate::git::{Config, Git, Location, checkout, index};
use crate::{files, parallel};

type Paths = HashSet<PathBuf>;

pub(super) struct Scan<'a> {
    found: &'a mut Inventory,
    top: &'a Path,
    admin_dir: &'a Path,
    ignored: Ignored<'a>,
    watch: Option<Watch<'a>>,
    only_counts: bool,
}

impl<'a> Scan<'a> {
    pub fn new(found: &'a mut Inventory, top: &'a Path, admin_dir: &'a Path, ignored: Ignored<'a>) -> Self {
        Self { found, top, admin_dir, ignored, watch: None, only_counts: false }
    }

    pub fn watched(self, watch: Option<Watch<'a>>) -> Self {
        Self { watch, ..self }
    }

    pub fn only_counting(self) -> Self {
        Self { only_counts: true, ..self }
    }

    pub fn worktree(&mut self, git: &Git) -> Result<()> {
        self.repository(git, Path::new(""), self.admin_dir, checkout::stamped_at(self.admin_dir)?)
    }

    /// The worktree itself, or the submodule at `prefix`.
    fn repository(&mut self, git: &Git, prefix: &Path, admin_dir: &Path, checked_out_at: i64) -> Result<()> {
        let root = git.dir();
        // The patterns stay behind when a sparse checkout is turned off.
        let is_sparse =
            admin_dir.join("info/sparse-checkout").exists() && Config::read(git)?.is_on("core.sparsecheckout");
        let checked_out_at = if self.only_counts { i64::MAX } else { checked_out_at };
        let mut index = Index::read(git, admin_dir)?;
        if !self.only_counts {
            index.compare_with(&checkout::index_path(admin_dir));
        }
        let Walked { touched, mut doubtful, mut loose, absent, flagged, submodules, odd_folders, has_hard_links } =
            walk_tracked(root, &index, checked_out_at, is_sparse, self.watch)?;
        self.found.odd_folders.extend(odd_folders.iter().map(|path| prefix.join(path)));
        self.found.has_hard_links |= has_hard_links;
        doubtful.extend(absent.iter().chain(&submodules).cloned());
        let ask_for_changes = || match (&flagged[..], index.of_head.is_some()) {
            ([], true) => index::changes_among(git, &doubtful),
            ([], false) => index::changes(git),
            _ => index::changes_with_flagged(git, admin_dir, &flagged),
        };
        // A submodule's folder may turn out to hold only loose files.
        let maybe_loose = loose.iter().map(|it| it.path.as_path()).chain(submodules.iter().map(PathBuf::as_path));
        let (ignored, changes) = parallel::both(|| ignored_among(git, maybe_loose), ask_for_changes);
        let changes = changes?;

        let changed: HashSet<&OsStr> = changes.iter().map(|change| change.path.as_os_str()).collect();
        let loose_files: HashSet<&Path> = loose.iter().map(|it| it.path.as_path()).collect();
        for (path, metadata) in touched.into_iter().filter(|(path, _)| !changed.contains(path.as_os_str())) {
            self.file(prefix.join(path), Class::Unlisted, metadata);
        }
        let staged: HashSet<&OsStr> =
            changes.iter().filter(|it| it.is_staged()).map(|it| it.path.as_os_str()).collect();
        let mut is_indexed = HashSet::new();
        for entry in index.entries().filter(|entry| changed.contains(entry.path.as_os_str())) {
            is_indexed.insert(entry.path);
            if staged.contains(entry.path.as_os_str()) {
                self.found.staged_objects.insert(entry.object());
            }
        }
        let is_absent: HashSet<&Path> = absent.iter().map(PathBuf::as_path).collect();
        for change in &changes {
            let path = change.path.as_path();
            if !is_indexed.contains(path) {
                self.found.absent.push(prefix.join(path));
            } else if !is_absent.contains(path)
                && !loose_files.contains(path)
                && let Some(metadata) = files::lstat(&root.join(path))?.filter(|found| !found.is_dir())
            {
                self.file(prefix.join(path), Class::Dirty, metadata);
            }
        }
        self.found.absent.extend(absent.iter().map(|path| prefix.join(path)));
        self.found.changes.extend(changes.iter().map(|it| index::Change { path: prefix.join(&it.path), ..it.clone() }));
        if prefix.as_os_str().is_empty() {
            (self.found.flagged, self.found.index_of_head) = (flagged, index.of_head);
        }
        for path in submodules {
            if !self.submodule(git, &prefix.join(&path))? {
                self.found.has_unfilled_submodules = true;
                loose.extend(files::lstat(&root.join(&path))?.map(|metadata| Loose {
                    path,
                    metadata,
                    in_cache: false,
                }));
            }
        }
        self.untracked(git, prefix, loose, ignored?)
    }

    /// False unless the folder is filled from a clone in the admin folder; anything else there is just files.
    fn submodule(&mut self, git: &Git, path: &Path) -> Result<bool> {
        let git = git.at(&self.top.join(path));
        let Some(pointer) = files::lstat(&git.dir().join(".git"))?.filter(Metadata::is_file) else { return Ok(false) };
        let Ok(Location { admin_dir, .. }) = Location::of(&git) else { return Ok(false) };
        let Ok(clone) = admin_dir.strip_prefix(self.admin_dir) else { return Ok(false) };
        self.found.submodules.push(Submodule { path: path.into(), clone: clone.into() });
        self.file(path.join(".git"), Class::Unlisted, pointer);
        self.repository(&git, path, &admin_dir, i64::MIN).map(|()| true)
    }

    /// Goes down one level at a time, so that git is asked once for each level and ignored folders stay shut.
    fn untracked(&mut self, git: &Git, prefix: &Path, mut level: Vec<Loose>, mut ignored: Paths) -> Result<()> {
        while !level.is_empty() {
            let mut next = Vec::new();
            for Loose { path: inner, metadata, in_cache } in level {
                let path = prefix.join(&inner);
                let is_kept =
                    matches!(self.ignored, Ignored::Kept(also) if path.ancestors().any(|it| also.contains(it)));
                if is_kept || ignored.contains(&inner) {
                    self.ignored(path, &metadata, in_cache)?;
                } else if path.ends_with(".git") || metadata.is_dir() && self.holds(&path, ".git") {
                    self.whole(&path, Class::Untracked)?;
                } else if metadata.is_dir() {
                    let in_cache = in_cache || self.is_cache(&path);
                    let children = self.list(git.dir(), &inner)?;
                    next.extend(children.into_iter().map(|(path, metadata)| Loose { path, metadata, in_cache }));
                    self.found.folders.push(path);
                } else {
                    self.file(path, Class::Untracked, metadata);
                }
            }
            ignored = ignored_among(git, next.iter().map(|loose| loose.path.as_path()))?;
            level = next;
        }
        Ok(())
    }

    pub fn ignored(&mut self, path: PathBuf, metadata: &Metadata, in_cache: bool) -> Result<()> {
        if let Ignored::Kept(_) = self.ignored {
            self.found.kept.insert(path);
        } else if in_cache || metadata.is_dir() && self.is_cache(&path) {
            // pip clones editable packages here, and people work in them.
            let sources = if path.ends_with(".venv/src") { path.clone() } else { path.join("src") };
            if sources.ends_with(".venv/src") && metadata.is_dir() {
                self.whole(&sources, Class::Ignored)?;
            }
            if path.ends_with("node_modules") && metadata.is_dir() {
                self.cloned_packages(&path)?;
            }
            self.found.kept.insert(path);
        } else if metadata.is_dir() && !self.holds(&path, ".git") {
            self.found.folders.push(path.clone());
            for (child, metadata) in self.list(self.top, &path)? {
                self.ignored(child, &metadata, false)?;
            }
        } else {
            self.whole(&path, Class::Ignored)?;
        }
        Ok(())
    }

    /// People clone a dependency in its place to work on it. npm itself never installs a `.git`.
    fn cloned_packages(&mut self, folder: &Path) -> Result<()> {
        for (package, _) in self.list(self.top, folder)?.into_iter().filter(|(_, metadata)| metadata.is_dir()) {
            if self.holds(&package, ".git") {
                self.whole(&package, Class::Ignored)?;
            } else if package.file_name().is_some_and(|scope| scope.as_encoded_bytes().starts_with(b"@")) {
                self.cloned_packages(&package)?;
            }
        }
        Ok(())
    }

    /// All that lies at `path`, caches included.
    pub fn whole(&mut self, path: &Path, class: Class) -> Result<()> {
        let mut pending = Vec::from_iter(files::lstat(&self.top.join(path))?.map(|found| (path.to_owned(), found)));
        while let Some((path, metadata)) = pending.pop() {
            if path.ends_with(".git") {
                self.found.nested_repositories.extend(path.parent().map(Into::into));
            }
            if metadata.is_dir() {
                pending.extend(self.list(self.top, &path)?);
                self.found.folders.push(path);
            } else {
                let is_internal = path.iter().any(|part| part == ".git");
                self.file(path, if is_internal { Class::Unlisted } else { class }, metadata);
            }
        }
        Ok(())
    }

    fn file(&mut self, path: PathBuf, class: Class, metadata: Metadata) {
        if metadata.is_file() || metadata.is_symlink() {
            self.found.files.push(File { path, class, metadata });
        } else {
            self.found.special.push(path);
        }
    }

    fn list(&self, root: &Path, folder: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
        let mut found = Vec::new();
        for child in read_folder(root, folder, self.watch)? {
            let child = child?;
            found.extend(examine(&child)?.map(|metadata| (folder.join(child.file_name()), metadata)));
        }
        Ok(found)
    }

    fn holds(&self, folder: &Path, name: &str) -> bool {
        self.top.join(folder).join(name).symlink_metadata().is_ok()
    }

    fn is_cache(&self, folder: &Path) -> bool {
        files::is_cache(&self.top.join(folder))
    }
}

fn ignored_among<'a>(git: &Git, paths: impl Iterator<Item = &'a Path>) -> Result<Paths> {
    index::ignored(git, paths.filter(|path| !path.ends_with(".git")))
}
