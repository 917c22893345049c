//! Writes an undo record. It changes nothing in the lane, and a record that is not finished is swept away.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ccam_protocol::{Error, UndoId};
use ccam_state::{StoreError, Summary, Tables, UndoState};
use walkdir::WalkDir;

use super::mirror::{Mirror, Sharing};
use super::objects;
use super::record::{self, ABSENT, ADMIN, FILES, KEPT, LATER, MANIFEST, Manifest, Saved};
use crate::failure::{Context, Result, if_present};
use crate::git::{checkout, index, with_nuls};
use crate::host::{Host, Ours, label, now};
use crate::watcher::Tree;
use crate::worktree::Destroyable;
use crate::worktree::inventory::Class;
use crate::worktree::survey::Survey;
use crate::{fault, files, parallel};

/// A complete record that nobody can restore yet.
#[must_use]
pub struct Pending {
    pub id: UndoId,
}

impl Pending {
    /// Belongs in the transaction that lets the verb go ahead.
    pub fn publish(id: UndoId, tables: &Tables) -> Result<bool, StoreError> {
        tables.move_undo_record(id, UndoState::Saving, UndoState::Saved)
    }

    pub fn abandon(id: UndoId, tables: &Tables) -> Result<bool, StoreError> {
        tables.move_undo_record(id, UndoState::Saving, UndoState::Dropping)
    }
}

pub fn save(host: &Host, lane: &Destroyable, survey: &Survey, action: &str) -> Result<Pending> {
    save_by(host, lane, survey, action, Sharing::OriginalGoes)
}

/// For a lane in which a hook has yet to run. The files are copied, and [`catch_up`] replaces none of them.
pub fn save_before_hook(host: &Host, lane: &Destroyable, survey: &Survey, action: &str) -> Result<Pending> {
    save_by(host, lane, survey, action, Sharing::Never)
}

fn save_by(host: &Host, lane: &Destroyable, survey: &Survey, action: &str, sharing: Sharing) -> Result<Pending> {
    let summary = Summary {
        lane: lane.lane().id,
        slug: lane.lane().slug.clone(),
        title: lane.lane().title.clone(),
        action: action.into(),
        git_dir: lane.checkout().git_dir.clone(),
        branch: lane.checkout().head_branch(lane.lane()),
        head: survey.history.head.clone(),
        counts: survey.counts(),
        bytes: 0,
        created_at: now(),
    };
    let is_free = |id| record::folder(&host.root, id).symlink_metadata().is_err();
    let id = host.store.write(|tables| tables.new_undo_record(&summary, is_free))?;
    let folder = Ours::undo_record(&host.root, id)?;
    fault::checkpoint("save:begun");
    let written = write(host, lane, survey, id, folder.path(), sharing).and_then(|bytes| {
        Ok(host.store.write(|tables| tables.describe_undo_record(id, &Summary { bytes, ..summary }))?)
    });
    if let Err(error) = written {
        // At once, since a full disk needs the room back.
        let _ = folder.delete();
        let _ = host.store.write(|tables| Pending::abandon(id, tables));
        return Err(Error {
            message: format!("nothing was discarded, since saving for undo failed: {error}"),
            ..error
        });
    }
    fault::checkpoint("save:written");
    Ok(Pending { id })
}

/// Adds to a record what has been written in the worktree at `top` since it was counted. An editor or a program that
/// we did not start goes on writing while a lane is saved, and even once it lies in the trash.
pub fn catch_up(host: &Host, id: UndoId, top: &Path) -> Result<()> {
    let saved = Saved::open(&host.root, id)?;
    let later_files = saved.folder.join(LATER);
    // After a hook the lane is counted again, and the watcher knows only of what came after that.
    if !later_files.is_dir() && host.watcher.is_quiet(&Tree::Counted(saved.manifest.record.lane.id)) {
        return Ok(());
    }
    let checked_out_at = checkout::stamped_at(&saved.folder.join(ADMIN))?;
    let skipped: BTreeSet<_> = saved.paths(KEPT)?.iter().map(|path| top.join(path)).chain([top.join(".git")]).collect();
    let saved_files = saved.folder.join(FILES);
    let mut mirror = Mirror::new(top, &saved_files, Sharing::OriginalGoes);
    let mut later = later_files.is_dir().then(|| Mirror::new(top, &later_files, Sharing::Never));
    let is_taken = |path: &Path| {
        let mut found = path.ancestors().filter_map(|it| Some((it, saved_files.join(it).symlink_metadata().ok()?)));
        found.any(|(it, metadata)| it == path || !metadata.is_dir())
    };
    for entry in WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(|it| !skipped.contains(it.path()))
    {
        let found =
            entry.map_err(Into::into).and_then(|entry| Ok((entry.path().symlink_metadata()?, entry.into_path())));
        let Some((metadata, full)) = if_present(found).at("read", top)? else { continue };
        let path = full.strip_prefix(top).unwrap_or(&full);
        let is_written =
            (metadata.is_file() || metadata.is_symlink()) && files::changed_ns(&metadata) >= checked_out_at;
        if is_written && !saved.holds(top, path, &metadata) {
            later.as_mut().filter(|_| is_taken(path)).unwrap_or(&mut mirror).copy(path, &metadata)?;
        }
    }
    mirror.finish()
}

fn write(host: &Host, lane: &Destroyable, survey: &Survey, id: UndoId, folder: &Path, sharing: Sharing) -> Result<u64> {
    let (checkout, inventory, history) = (lane.checkout(), &survey.inventory, &survey.history);
    files::create_private_dir(&folder.join(FILES))?;
    files::create_private_dir(&folder.join(ADMIN))?;
    if let Sharing::Never = sharing {
        files::create_private_dir(&folder.join(LATER))?;
    }
    let keep_objects = || {
        let mut wanted = checkout.admin_dir.as_deref().map(objects::mentioned_in).unwrap_or_default();
        wanted.extend(history.tip.iter().chain(&survey.reftable.objects).cloned());
        let head = if checkout.admin_dir.is_some() { &history.head } else { &history.tip };
        if let Some(admin_dir) = checkout.admin_dir.as_ref().filter(|dir| !inventory.index_holds_only_head(dir)) {
            wanted.extend(index::objects_beyond(&checkout.repo.on(admin_dir), head.as_deref())?);
        }
        let subject = format!("Kept for `ccamctl undo {id}`: {}", label(lane.lane()));
        objects::objects(&checkout.repo, &record::keep_ref(&host.root, id), &subject, head.as_deref(), wanted)
    };
    let (start, bytes) = parallel::both(keep_objects, || copy_files(lane, survey, folder, sharing));
    let branch = lane.lane().branch.as_deref();
    let is_registered = checkout.admin_dir.is_some();
    let manifest = Manifest {
        stages: host.store.read(|tables| tables.stages(lane.lane().id))?,
        record: lane.record().clone(),
        start: start?,
        head: if is_registered { history.head.clone() } else { history.tip.clone() },
        head_branch: checkout.head_branch(lane.lane()),
        tip: history.tip.clone(),
        branch_config: branch.map(|branch| history.config.of_branch(branch)).unwrap_or_default(),
        objects: survey.objects(),
        submodules: inventory.submodules.clone(),
    };
    let manifest = serde_json::to_vec_pretty(&manifest).to("describe the record")?;
    for (name, content) in
        [(ABSENT, with_nuls(&inventory.absent)), (KEPT, with_nuls(&inventory.kept)), (MANIFEST, manifest)]
    {
        fs::write(folder.join(name), content).at("write", &folder.join(name))?;
    }
    bytes
}

fn copy_files(lane: &Destroyable, Survey { inventory, .. }: &Survey, folder: &Path, sharing: Sharing) -> Result<u64> {
    let (saved_files, saved_admin) = (folder.join(FILES), folder.join(ADMIN));
    let mut bytes = inventory.files.iter().map(|file| file.metadata.len()).sum();
    let mut mirror = Mirror::new(lane.path(), &saved_files, sharing);
    inventory.folders.iter().chain(&inventory.odd_folders).try_for_each(|path| mirror.folder(path))?;
    for file in &inventory.files {
        if file.class == Class::Spared {
            mirror.copy(&file.path, &file.metadata)?;
        } else {
            mirror.file(&file.path, &file.metadata)?;
        }
    }
    mirror.finish()?;
    if let Some(admin_dir) = &lane.checkout().admin_dir {
        let mut mirror = Mirror::new(admin_dir, &saved_admin, Sharing::GitObjectsOnly);
        let of_checkout = checkout::index_path(Path::new(""));
        let is_wanted = |path: &Path| path.extension().is_none_or(|it| it != "lock") && !path.ends_with(&of_checkout);
        bytes += mirror.tree(Path::new(""), is_wanted)?;
        mirror.finish()?;
    }
    Ok(bytes)
}
