//! `.worktreeinclude`: ignored files of the source that each lane gets a copy of.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use ccam_protocol::{Code, Error};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use walkdir::WalkDir;

use super::address::{self, Places};
use super::env_file::{EnvFile, is_editable};
use super::{file_kinds, sync};
use crate::failure::{Context, Result};
use crate::files::{self, is_cache, named};
use crate::git::{Git, fields, index, to_path};
use crate::profile::read_text;

const FILE: &str = ".worktreeinclude";

pub struct Copied {
    /// Those that hold settings.
    pub env_files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

/// The paths, relative to the source, that match and that git ignores there.
pub fn find(source: &Git) -> Result<BTreeSet<PathBuf>> {
    let top = source.dir();
    let Some(text) = read_text(&top.join(FILE))? else { return Ok(BTreeSet::new()) };
    let patterns: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let everywhere = matcher(top, &patterns)?;
    let ignored =
        source.run(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).bytes()?;
    let mut found = BTreeSet::new();
    for root in fields(&ignored) {
        collect(top, &to_path(root).components().collect::<PathBuf>(), &patterns, &everywhere, false, &mut found)?;
    }
    Ok(found)
}

fn collect(
    top: &Path,
    start: &Path,
    patterns: &[&str],
    wanted: &Gitignore,
    in_cache: bool,
    found: &mut BTreeSet<PathBuf>,
) -> Result<()> {
    let mut walk = WalkDir::new(top.join(start)).follow_root_links(false).into_iter();
    // A folder that cannot be read, as a container leaves them, holds nothing that we could copy.
    while let Some(entry) = walk.find_map(Result::ok) {
        let path = entry.path().strip_prefix(top).unwrap_or(start);
        if !entry.file_type().is_dir() {
            found.extend(wanted.matched_path_or_any_parents(path, false).is_ignore().then(|| path.into()));
        } else if entry.path().join(".git").exists() {
            walk.skip_current_dir();
        } else if !in_cache && is_cache(entry.path()) {
            walk.skip_current_dir();
            let names_it = |pattern: &str| pattern.trim().split('/').any(|part| entry.file_name() == part);
            if patterns.iter().any(|pattern| names_it(pattern)) {
                let own: Vec<_> = patterns.iter().copied().filter(|it| names_it(it) || it.starts_with('!')).collect();
                collect(top, path, patterns, &matcher(top, &own)?, true, found)?;
            }
        }
    }
    Ok(())
}

fn matcher(top: &Path, patterns: &[&str]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(top);
    let built =
        patterns.iter().try_for_each(|line| builder.add_line(None, line).map(drop)).and_then(|()| builder.build());
    built.map_err(|cause| {
        Error::new(Code::BadProfile, format!("{}: {cause}", top.join(FILE).display())).hint("fix that pattern")
    })
}

/// Overwrites nothing. The addresses in the copies are still to be moved.
pub fn copy(source: &Path, lane: &Git, paths: &BTreeSet<PathBuf>) -> Result<Copied> {
    let (top, mut env_files, mut skipped, mut warnings) = (lane.dir(), Vec::new(), Vec::new(), Vec::new());
    let ignored = index::ignored(lane, paths.iter().map(PathBuf::as_path))?;
    for path in paths {
        let (from, to) = (source.join(path), top.join(path));
        let is_env_file = sync::holds_settings(source, path);
        if !ignored.contains(path) || !super::make_way(top, path)? {
            skipped.push(path);
            continue;
        }
        if file_kinds::is_env_file(path)
            && let Some(key) = database_key_in_utf16(&from)
        {
            let file = path.display();
            warnings.push(format!(
                "{file} was not copied, since {key} in it cannot be changed in UTF-16; save it as UTF-8"
            ));
            continue;
        }
        env_files.extend(is_env_file.then(|| path.clone()));
        if files::lstat(&to)?.is_some() {
            continue;
        }
        match from.read_link() {
            _ if is_env_file && file_kinds::is_env_file(path) => {
                files::write_private(&to, &fs::read(&from).at("read", &from)?)?
            }
            Ok(target) if !is_env_file && points_inside(path, &target) => {
                std::os::unix::fs::symlink(target, &to).at("write", &to)?
            }
            // Any other link would let the lane write to what the source uses, so it gets the content or nothing.
            _ if from.is_file() => from
                .canonicalize()
                .and_then(|real| reflink_copy::reflink_or_copy(real, &to))
                .map(drop)
                .at("copy", &from)?,
            _ => skipped.push(path),
        }
    }
    let warning =
        format!("not copied, being no plain file or not ignored in the lane: {}", named(skipped.iter().copied()));
    warnings.extend((!skipped.is_empty()).then_some(warning));
    Ok(Copied { env_files, warnings })
}

fn database_key_in_utf16(file: &Path) -> Option<String> {
    let bytes = is_editable(file).then(|| fs::read(file).ok())?.filter(|bytes| bytes.contains(&0))?;
    let settings = EnvFile::parse(bytes, &|_, _| None).settings;
    address::mentions(&settings, &[], &Places::default()).pop()?.keys.into_iter().next()
}

fn points_inside(link: &Path, target: &Path) -> bool {
    let step = |depth: usize, part: Component| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    target.components().try_fold(link.components().count() - 1, step).is_some()
}
