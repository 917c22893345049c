//! Writes an undo record. It changes nothing in the lane, and a record that is not finished is swept away.

use std::fs;
use std::path::Path;

use ccam_protocol::{Error, UndoId};
use ccam_state::{StoreError, Summary, Tables, UndoState};

use super::mirror::{Mirror, Sharing};
use super::record::{self, ABSENT, ADMIN, FILES, KEPT, MANIFEST, Manifest};
use super::{Destroyable, Ours, keep};
use crate::failure::{Context, Result};
use crate::git::index::Index;
use crate::git::with_nuls;
use crate::host::{Host, now};
use crate::inspect::survey::Survey;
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
    let summary = Summary {
        lane: lane.lane().id,
        slug: lane.lane().slug.clone(),
        title: lane.lane().title.clone(),
        action: action.into(),
        git_dir: lane.checkout().git_dir.clone(),
        branch: lane.lane().branch.clone(),
        head: survey.history.head.clone(),
        counts: survey.counts(),
        bytes: 0,
        created_at: now(),
    };
    let (id, folder) = loop {
        let id = host.store.write(|tables| tables.new_undo_record(&summary))?;
        match Ours::undo_record(&host.root, id).and_then(|folder| Ok((folder.is_vacant()?, folder))) {
            Ok((true, folder)) => break (id, folder),
            other => drop((host.store.write(|tables| tables.delete_undo_record(id))?, other?)),
        }
    };
    fault::checkpoint("save:begun");
    let written = write(host, lane, survey, id, folder.path()).and_then(|bytes| {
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

fn write(host: &Host, lane: &Destroyable, survey: &Survey, id: UndoId, folder: &Path) -> Result<u64> {
    let (checkout, inventory, history) = (lane.checkout(), &survey.inventory, &survey.history);
    files::create_private_dir(&folder.join(FILES))?;
    files::create_private_dir(&folder.join(ADMIN))?;
    let keep_objects = || {
        let mut wanted = checkout.admin_dir.as_deref().map(keep::mentioned_in).unwrap_or_default();
        wanted.extend(history.tip.iter().chain(&inventory.staged_objects).cloned());
        if !checkout.is_present && checkout.admin_dir.is_some() {
            let index = Index::read(&checkout.repo.on(checkout.admin_dir.as_deref().unwrap_or(&checkout.git_dir)))?;
            wanted.extend(index.entries().map(|entry| String::from_utf8_lossy(entry.object).into_owned()));
        }
        let head = if checkout.admin_dir.is_some() { &history.head } else { &history.tip };
        keep::objects(&checkout.repo, &record::keep_ref(&host.root, id), head.as_deref(), wanted)
    };
    let (start, bytes) = parallel::both(keep_objects, || copy_files(lane, survey, folder));
    let branch = lane.lane().branch.as_deref();
    let is_registered = checkout.admin_dir.is_some();
    let manifest = Manifest {
        record: lane.record().clone(),
        start: start?,
        head: if is_registered { history.head.clone() } else { history.tip.clone() },
        head_branch: if is_registered { checkout.worktree.branch.clone() } else { branch.map(Into::into) },
        tip: history.tip.clone(),
        branch_config: branch.map(|branch| history.config.of_branch(branch)).unwrap_or_default(),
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

fn copy_files(lane: &Destroyable, Survey { inventory, .. }: &Survey, folder: &Path) -> Result<u64> {
    let (saved_files, saved_admin) = (folder.join(FILES), folder.join(ADMIN));
    let mut bytes = inventory.files.iter().map(|file| file.metadata.len()).sum();
    let mut mirror = Mirror::new(lane.path(), &saved_files, Sharing::OriginalGoes);
    inventory.folders.iter().try_for_each(|path| mirror.folder(path))?;
    inventory.files.iter().try_for_each(|file| mirror.file(&file.path, &file.metadata))?;
    mirror.finish()?;
    if let Some(admin_dir) = &lane.checkout().admin_dir {
        let mut mirror = Mirror::new(admin_dir, &saved_admin, Sharing::GitObjectsOnly);
        bytes += mirror.tree(Path::new(""), |path| path.extension().is_none_or(|ending| ending != "lock"))?;
        mirror.finish()?;
    }
    Ok(bytes)
}
