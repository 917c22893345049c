//! Writes an undo record. It changes nothing in the lane, and a record that is not finished is swept away.

use std::fs;
use std::path::Path;

use ccam_protocol::{Error, UndoId};
use ccam_state::{StoreError, Summary, Tables, UndoState};

use super::mirror::{Mirror, Sharing};
use super::objects;
use super::record::{self, ABSENT, ADMIN, FILES, KEPT, MANIFEST, Manifest};
use crate::failure::{Context, Result};
use crate::git::{checkout, with_nuls};
use crate::host::{Host, Ours, now};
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
        Ok(tables.move_undo_record(id, UndoState::Saving, UndoState::Saved)?
            || tables.move_undo_record(id, UndoState::Held, UndoState::Saved)?)
    }

    pub fn abandon(id: UndoId, tables: &Tables) -> Result<bool, StoreError> {
        tables.move_undo_record(id, UndoState::Saving, UndoState::Dropping)
    }
}

pub fn save(host: &Host, lane: &Destroyable, survey: &Survey, action: &str) -> Result<Pending> {
    save_by(host, lane, survey, action, Sharing::OriginalGoes)
}

/// For a lane whose files stay, as before a hook. They are copied, since they may be written to in place.
pub fn save_copy(host: &Host, lane: &Destroyable, survey: &Survey, action: &str) -> Result<Pending> {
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
        has_other_commits: !survey.submodule_commits.is_empty() || !survey.inventory.nested_repositories.is_empty(),
        effect: None,
    };
    let is_free = |id| record::folder(&host.root, id).symlink_metadata().is_err();
    let id = host.store.write(|tables| tables.new_undo_record(&summary, is_free))?;
    let folder = Ours::undo_record(&host.root, id)?;
    let attempt = || {
        fault::checkpoint("save:begun")?;
        let bytes = write(host, lane, survey, folder.path(), sharing)?;
        host.store.write(|tables| tables.describe_undo_record(id, &Summary { bytes, ..summary }))?;
        fault::checkpoint("save:written")
    };
    if let Err(error) = attempt() {
        // At once, since a full disk needs the room back.
        let _ = folder.delete();
        let _ = host.store.write(|tables| Pending::abandon(id, tables));
        return Err(Error {
            message: format!("nothing was discarded, since saving for undo failed: {error}"),
            ..error
        });
    }
    Ok(Pending { id })
}

fn write(host: &Host, lane: &Destroyable, survey: &Survey, folder: &Path, sharing: Sharing) -> Result<u64> {
    let (checkout, inventory, history) = (lane.checkout(), &survey.inventory, &survey.history);
    files::create_private_dir(&folder.join(FILES))?;
    files::create_private_dir(&folder.join(ADMIN))?;
    let head = if checkout.admin_dir.is_some() { &history.head } else { &history.tip };
    let start = head.clone().map_or_else(|| objects::empty_commit(&checkout.repo), Ok)?;
    let (packed, copied) = parallel::both(
        || objects::save(checkout, survey, &start, folder),
        || copy_files(lane, survey, folder, sharing),
    );
    let branch = lane.lane().own_branch.as_deref();
    let manifest = Manifest {
        format: record::FORMAT,
        stages: host.store.read(|tables| tables.stages(lane.lane().id))?,
        record: lane.record().clone(),
        start,
        head: head.clone(),
        head_branch: checkout.head_branch(lane.lane()),
        tip: history.tip.clone(),
        branch_config: branch.map(|branch| history.config.of_branch(branch)).unwrap_or_default(),
        objects: survey.objects(),
        submodules: inventory.submodules.clone(),
        base: history.base.as_ref().map(|base| base.commit.clone()),
        precedes_hook: matches!(sharing, Sharing::Never),
    };
    let manifest = serde_json::to_vec_pretty(&manifest).to("describe the record")?;
    for (name, content) in
        [(ABSENT, with_nuls(&inventory.absent)), (KEPT, with_nuls(&inventory.kept)), (MANIFEST, manifest)]
    {
        fs::write(folder.join(name), content).at("write", &folder.join(name))?;
    }
    Ok(packed? + copied?)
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
