//! Walks a worktree to fill an [`Inventory`]. It follows no link and enters no mount.
//!
//! `git status` alone would miss empty folders, a `.git` in a tracked folder, files flagged as unchanged, and bytes
//! that a filter cleans away. So the walk says what is there and which tracked files are in doubt, and git says
//! which of those have changed and what is ignored.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::inventory::{Class, File, Ignored, Inventory, Submodule};
use super::walk::{Loose, Walked, Watch, examine, read_folder, walk_tracked};
use super::{caches, spelling};
use crate::failure::Result;
use crate::git::index_file::Index;
use crate::git::{Config, Git, Location, checkout, index};
use crate::{files, parallel, process};

type Paths = HashSet<PathBuf>;

pub(super) struct Scan<'a> {
    found: &'a mut Inventory,
    top: &'a Path,
    admin_dir: &'a Path,
    ignored: Ignored<'a>,
    watch: Option<Watch<'a>>,
    only_counts: bool,
    /// What is mounted in the worktree is not the lane's, and is left alone.
    mounts: OnceLock<Vec<PathBuf>>,
    /// Tracked files that the disk lists under another spelling than the index has.
    respelled: Paths,
}

impl<'a> Scan<'a> {
    pub fn new(found: &'a mut Inventory, top: &'a Path, admin_dir: &'a Path, ignored: Ignored<'a>) -> Self {
        Self {
            found,
            top,
            admin_dir,
            ignored,
            watch: None,
            only_counts: false,
            mounts: OnceLock::new(),
            respelled: Paths::new(),
        }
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
        let Walked { touched, mut doubtful, mut loose, mut absent, flagged, submodules, odd_folders, has_hard_links } =
            walk_tracked(root, &index, checked_out_at, is_sparse, self.watch)?;
        self.found.odd_folders.extend(odd_folders.iter().map(|path| prefix.join(path)));
        self.found.has_hard_links |= has_hard_links;
        doubtful.extend(absent.iter().chain(&submodules).cloned());
        if !absent.is_empty() && spelling::ignores_case(root) {
            let is_there = |path: &mut PathBuf| root.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
            let present = absent.extract_if(.., is_there);
            self.respelled.extend(present.map(|path| prefix.join(spelling::on_disk(root, &path))));
        }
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
                if self.respelled.contains(&path) {
                    self.file(path, Class::Unlisted, metadata);
                } else if is_kept || ignored.contains(&inner) || metadata.is_dir() && self.is_mount(&path) {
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
        if matches!(self.ignored, Ignored::Kept(_)) || metadata.is_dir() && self.is_mount(&path) {
            self.found.kept.insert(path);
        } else if in_cache || metadata.is_dir() && self.is_cache(&path) {
            if metadata.is_dir() {
                self.work_in_cache(&path)?;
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

    /// Every repository in it, and the folder in which pip puts editable packages.
    fn work_in_cache(&mut self, cache: &Path) -> Result<()> {
        let editable = if cache.ends_with(".venv") { cache.join("src") } else { cache.into() };
        let editable = Some(editable).filter(|folder| folder.ends_with(".venv/src"));
        let is_skipped = |folder: &Path| self.is_mount(folder) || editable.as_deref() == Some(folder);
        let repositories = caches::repositories_in(self.top, cache, &is_skipped);
        repositories.iter().chain(&editable).try_for_each(|folder| self.whole(folder, Class::Ignored))
    }

    /// All that lies at `path`, caches included.
    pub fn whole(&mut self, path: &Path, class: Class) -> Result<()> {
        let mut pending = Vec::from_iter(files::lstat(&self.top.join(path))?.map(|found| (path.to_owned(), found)));
        while let Some((path, metadata)) = pending.pop() {
            if path.ends_with(".git") {
                self.found.nested_repositories.extend(path.parent().map(Into::into));
            }
            if metadata.is_dir() && self.is_mount(&path) {
                self.found.kept.insert(path);
            } else if metadata.is_dir() {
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

    fn is_mount(&self, folder: &Path) -> bool {
        let mounts = self.mounts.get_or_init(|| process::mounts_inside(self.top));
        mounts.iter().any(|mount| *mount == self.top.join(folder))
    }

    fn is_cache(&self, folder: &Path) -> bool {
        files::is_cache(&self.top.join(folder))
    }
}

fn ignored_among<'a>(git: &Git, paths: impl Iterator<Item = &'a Path>) -> Result<Paths> {
    index::ignored(git, paths.filter(|path| !path.ends_with(".git")))
}
