//! Lays an undo record over a worktree whose own work has been saved. Every step is safe to repeat.

use std::path::{Path, PathBuf};

use ccam_protocol::words::short;
use ccam_state::Rewind;

use super::mirror::{Mirror, Sharing};
use super::record::{ABSENT, ADMIN, FILES, Manifest, Saved};
use crate::failure::{Context, Result, if_present};
use crate::git::refs::{self, head_ref};
use crate::git::{checkout, index, submodules, worktrees};
use crate::host::ours::delete_tree;
use crate::turns::Repositories;
use crate::worktree::survey::Survey;
use crate::worktree::{Destroyable, rewind};
use crate::{fault, files};

/// What decides which files a checkout writes.
const SPARSE_SETTINGS: [&str; 2] = ["config.worktree", "info"];
/// These tie the admin folder to its place, or hold HEAD, which is set through git.
const NOT_RESTORED: [&str; 3] = ["gitdir", "commondir", "HEAD"];
/// Named as the index's own temporary files are, so that no record saves or searches it.
const STAGING: &str = "index.ccam-restore.lock";

/// Returns what could not be put exactly as it was.
pub fn restore(
    repositories: &dyn Repositories,
    lane: &Destroyable,
    survey: &Survey,
    saved: &Saved,
    plan: &Rewind,
) -> Result<Option<String>> {
    let (top, admin_dir, manifest) = (lane.path(), rewind::admin_dir(lane)?, &saved.manifest);
    let (git, saved_admin) = (lane.checkout().git(), saved.folder.join(ADMIN));
    let has_admin = saved_admin.join("HEAD").exists();
    rewind::discard(lane, survey)?;
    worktrees::share_keys(&lane.checkout().git_dir, admin_dir)?;
    if has_admin {
        replace(&saved_admin, admin_dir, &SPARSE_SETTINGS.map(PathBuf::from))?;
    }
    rewind::check_out(lane, survey, &plan.commit)?;

    let tip = manifest.tip.as_deref().unwrap_or(&plan.commit);
    rewind::move_branch(repositories, lane, survey, plan, tip, &manifest.branch_config)?;
    let mut names = Vec::new();
    for entry in saved_admin.read_dir().at("read", &saved_admin)? {
        let name = entry.at("read", &saved_admin)?.file_name();
        if !NOT_RESTORED.iter().any(|fixed| name == *fixed) && admin_dir.join(&name) != checkout::stamp_path(admin_dir)
        {
            names.push(name.into());
        }
    }
    replace(&saved_admin, admin_dir, &names)?;
    if saved_admin.join("reftable").exists() {
        // The old HEAD came back with it, and its branch may be another lane's by now.
        refs::set(&git, "HEAD", &plan.commit)?;
    }
    let remark = restore_head(lane, manifest, plan)?;
    fault::checkpoint("restore:index")?;

    for path in saved.paths(ABSENT)? {
        remove_checked_out(top, &path)?;
    }
    let saved_files = saved.folder.join(FILES);
    // A record with later files stays, and must not change along with the lane.
    let mut mirror =
        Mirror::new(&saved_files, top, if saved.has_later_files() { Sharing::Never } else { Sharing::Always });
    mirror.tree(Path::new(""), |_| true)?;
    mirror.finish()?;
    for submodule in &manifest.submodules {
        submodules::reconnect(&git, &top.join(&submodule.path), &admin_dir.join(&submodule.clone))?;
    }
    fault::checkpoint("restore:files")?;
    index::refresh(&git)?;
    Ok(remark)
}

/// Gives files that git has just written the bytes, modes and times of their originals, which git does not keep.
pub fn copy_exactly(from: &Path, to: &Path, paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    let mut mirror = Mirror::new(from, to, Sharing::Never);
    for path in paths {
        if let Some(original) = files::lstat(&from.join(&path))?.filter(|found| !found.is_dir()) {
            mirror.copy(&path, &original)?;
        }
    }
    mirror.finish()
}

/// Each arrives by a rename: after a crash git must still be able to read the lane, and half an index would stop it.
fn replace(saved_admin: &Path, admin_dir: &Path, names: &[PathBuf]) -> Result<()> {
    let staging = admin_dir.join(STAGING);
    delete_tree(&staging)?;
    files::create_private_dir(&staging)?;
    let mut mirror = Mirror::new(saved_admin, &staging, Sharing::GitObjectsOnly);
    names.iter().try_for_each(|name| mirror.tree(name, |_| true).map(drop))?;
    mirror.finish()?;
    fault::checkpoint("restore:staged")?;
    for name in names {
        let (copy, place) = (staging.join(name), admin_dir.join(name));
        // A rename replaces only a file. The old folder goes aside whole, or git might find half of it.
        if std::fs::rename(&copy, &place).is_err() {
            if_present(std::fs::rename(&place, copy.with_added_extension("old"))).at("move aside", &place)?;
            if_present(std::fs::rename(&copy, &place)).at("write", &place)?;
        }
    }
    delete_tree(&staging)
}

/// Deletes a file that the checkout wrote, and the folders that this leaves empty. It passes through no link.
fn remove_checked_out(top: &Path, path: &Path) -> Result<()> {
    let folders =
        || path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()).map(|folder| top.join(folder));
    if !folders().all(|folder| folder.symlink_metadata().is_ok_and(|found| found.is_dir())) {
        return Ok(());
    }
    let full = top.join(path);
    if std::fs::remove_dir(&full).is_err() && files::lstat(&full)?.is_some_and(|found| !found.is_dir()) {
        files::remove_file(&full)?;
    }
    folders().take_while(|folder| std::fs::remove_dir(folder).is_ok()).for_each(drop);
    Ok(())
}

fn restore_head(lane: &Destroyable, manifest: &Manifest, plan: &Rewind) -> Result<Option<String>> {
    let checkout = lane.checkout();
    let Some(branch) = &manifest.head_branch else { return Ok(None) };
    if manifest.record.lane.own_branch.as_ref() == Some(branch) && manifest.head.is_some() {
        return rewind::attach_head(lane, &plan.branch).map(|()| None);
    }
    // Any other branch is not ours to move.
    let now_at = refs::commit_of(&checkout.repo, &head_ref(branch))?;
    if checkout.worktrees.holder(branch, &checkout.path).is_some() || now_at.is_some() && now_at != manifest.head {
        return Ok(Some(format!("{branch} has moved or is in use, so HEAD is detached at {}", short(&plan.commit))));
    }
    if let (None, Some(head)) = (now_at, &manifest.head) {
        refs::set(&checkout.repo, &head_ref(branch), head)?;
    }
    rewind::attach_head(lane, branch).map(|()| None)
}
