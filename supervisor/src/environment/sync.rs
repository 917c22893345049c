//! Keeps the lane's own values in its env files. Only an ignored file inside the lane is written, and through no link.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::address::{self, Places, sqlite};
use super::env_file::{self, EnvFile, is_editable};
use super::file_kinds;
use super::resolved::Resolved;
use super::site::{self, Whereabouts};
use crate::failure::{Context, Result};
use crate::files;
use crate::git::{Git, paths};

/// An address in one of these is a record of the past, and no setting.
const NOT_SETTINGS: [&str; 12] =
    ["log", "md", "sql", "dump", "csv", "tsv", "lock", "html", "map", "jsonl", "ipynb", "out"];

/// Whether an ignored file is one that we keep up to date: an env file, or any other text that names a database.
pub fn holds_settings(top: &Path, path: &Path) -> bool {
    let full = top.join(path);
    let names_a_database = || {
        let file = EnvFile::parse(std::fs::read(&full).unwrap_or_default(), &|_, _| None);
        !file.is_utf16() && !address::mentions(&file.settings, &[], &Places::default()).is_empty()
    };
    let is_history = path.extension().and_then(OsStr::to_str).is_some_and(|ending| NOT_SETTINGS.contains(&ending));
    let is_in_cache = || path.ancestors().skip(1).any(|folder| files::is_cache(&top.join(folder)));
    path.to_str().is_some()
        && is_editable(&full)
        && (file_kinds::holds_settings(path)
            || !is_history && file_kinds::is_in_use(path) && !is_in_cache() && names_a_database())
}

/// What [`Resolved::sync`] did.
#[derive(Default)]
pub struct Synced {
    pub wrote: bool,
    /// One for each of `ENV_FILES` that may not be written.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

impl Resolved {
    /// Seeds those of `declared` that are missing, and gives them every key of `lane.env`. Git is asked only about a
    /// file that must change.
    pub fn sync(&self, git: &Git, declared: &[PathBuf]) -> Result<Synced> {
        let (top, mut synced) = (git.dir(), Synced::default());
        let Some(plan) = &self.plan else { return Ok(synced) };
        let mut refuse = |path: &PathBuf, reason: &str| {
            let warning = format!("{} was left alone, since {reason}", path.display());
            synced.warnings.extend(declared.contains(path).then_some(warning));
        };
        let is_read = |path: &PathBuf| plan.sources.files.iter().any(|file| file.path == *path);
        for path in declared.iter().filter(|path| !is_read(path)) {
            refuse(path, "it is not a plain file of at most 1 MiB");
        }
        for file in plan.sources.files.iter().filter(|file| file.whereabouts != Whereabouts::OnlyInSource) {
            let (path, full, is_declared) = (&file.path, top.join(&file.path), declared.contains(&file.path));
            let (settings, _) = plan.settings_for(file, &self.forced);
            let after = if !file.content.is_utf16() {
                let wanted = if is_declared { self.from_lane_env.keys().cloned().collect() } else { BTreeSet::new() };
                env_file::set(&file.content.with(&settings), &self.from_lane_env, &wanted)
            } else if settings == file.content.settings {
                file.content.bytes.clone()
            } else {
                refuse(path, "it is UTF-16; save it as UTF-8");
                continue;
            };
            let is_current = match file.whereabouts {
                Whereabouts::InLane => std::fs::read(&full).is_ok_and(|now| now == after),
                _ => after.is_empty(),
            };
            // A link to the source's file would lead to the user's addresses, so a copy takes its place.
            let is_link_to_keep = || {
                let leads_inside = full.canonicalize().is_ok_and(|real| real.starts_with(top));
                full.is_symlink() && (leads_inside || settings == file.content.settings)
            };
            if is_current {
                continue;
            } else if is_link_to_keep() || !super::make_way(top, path)? {
                refuse(path, "a link lies on the way to it");
            } else if plan.sources.tracked.contains(path) || is_declared && paths::is_tracked(git, path)? {
                refuse(path, "git tracks it");
            } else if !paths::is_ignored(git, path)? {
                refuse(path, "git does not ignore it; add it to .gitignore");
            } else {
                let mode = full.metadata().map_or(0, |found| found.permissions().mode() & 0o100) | 0o600;
                let was_link = full.is_symlink();
                files::write_private(&full, &after)?;
                let fact = || format!("{} was a link to your own file, and is now the lane's copy", path.display());
                synced.notes.extend(was_link.then(fact));
                std::fs::set_permissions(&full, PermissionsExt::from_mode(mode)).at("write", &full)?;
                synced.wrote = true;
            }
        }
        Ok(synced)
    }

    /// SQLite makes a missing file, but not its folder, and git checks out no folder that it ignores.
    pub fn make_sqlite_folders(&self, top: &Path) -> Result<()> {
        let Some(plan) = &self.plan else { return Ok(()) };
        let from_files = plan.sources.files.iter().flat_map(|file| plan.settings_for(file, &self.forced).0);
        for (key, value) in from_files.chain(self.exported()) {
            let file = sqlite::file_in(&key, &value).and_then(|path| Path::new(&value[path]).strip_prefix(top).ok());
            let is_missing = |folder: &&Path| files::stays_inside(folder) && !top.join(folder).exists();
            let Some(folder) = file.and_then(Path::parent).filter(is_missing) else { continue };
            files::create_dirs_inside(top, folder)?;
            if folder == sqlite::DATA_FOLDER {
                files::write_private(&top.join(folder).join(".gitignore"), b"*\n")?;
            }
        }
        Ok(())
    }

    /// Whether the lane's file is the source's, but for what [`Self::sync`] changes.
    pub fn is_copy_of_source(&self, source: &Path, top: &Path, name: &str) -> bool {
        let read = |top: &Path| Some(top.join(name)).filter(|it| is_editable(it)).and_then(|it| std::fs::read(it).ok());
        let (Some(theirs), Some(own), Some(plan)) = (read(source), read(top), &self.plan) else { return false };
        let rewritten = || {
            let file = plan.sources.files.iter().find(|file| file.path == Path::new(name))?;
            let content = EnvFile::parse(theirs.clone(), &|_, _| None);
            let original = site::File { path: name.into(), content, inherited: file.inherited.clone(), ..*file };
            let moved = original.content.with(&plan.settings_for(&original, &self.forced).0);
            Some(env_file::set(&moved, &self.from_lane_env, &BTreeSet::new()))
        };
        own == theirs || !theirs.contains(&0) && rewritten() == Some(own)
    }
}
