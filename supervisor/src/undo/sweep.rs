//! Deletes the trash, the undo records that are spent or have expired, and the data that nobody holds.

use ccam_protocol::{Notice, UndoId};
use ccam_state::{Summary, UndoState};

use super::record;
use crate::agents::archive;
use crate::databases::{self, Sessions};
use crate::failure::Result;
use crate::git::{Git, refs};
use crate::host::{Host, Ours};
use crate::requester::Requester;

/// Marks records to be dropped by the next sweep. One that is being restored is left alone.
pub fn condemn(host: &Host, records: impl IntoIterator<Item = UndoId>) -> Result<Vec<UndoId>> {
    let mut condemned = Vec::new();
    host.store.write(|tables| {
        let in_use: Vec<_> = tables.intents()?.iter().filter_map(|intent| intent.record()).collect();
        for id in records.into_iter().filter(|id| !in_use.contains(id)) {
            condemned.extend(tables.move_undo_record(id, UndoState::Saved, UndoState::Dropping)?.then_some(id));
        }
        Ok(())
    })?;
    Ok(condemned)
}

/// What cannot be deleted stays listed, is named in a notice, and is tried again next time.
pub fn sweep(host: &Host, requester: &Requester) -> Result<Vec<Notice>> {
    let alone = host.sweeping.lock();
    let mut failures = Vec::new();
    for id in host.store.read(|tables| tables.disposable_trash())? {
        let emptied =
            Ours::trash(&host.root, id).and_then(|folder| crate::process::at_low_priority(|| folder.delete()));
        failures.extend(emptied.and_then(|()| Ok(host.store.write(|tables| tables.delete_trash(id))?)).err());
    }
    failures.extend(databases::sweep::free_spent_numbers(host, &mut Sessions::new(&requester.env))?);
    for (id, summary) in host.store.read(|tables| tables.undo_records(UndoState::Dropping))? {
        failures.extend(drop_record(host, requester, id, &summary).err());
    }
    failures.extend(databases::sweep::drop_spent_databases(host, &mut Sessions::new(&requester.env))?);
    // The history may be locked for a while, and other sweeps need not wait for that.
    drop(alone);
    failures.extend(archive::expire(host).err());
    Ok(failures.into_iter().map(|failure| Notice { warning: true, message: failure.message }).collect())
}

fn drop_record(host: &Host, requester: &Requester, id: UndoId, summary: &Summary) -> Result<()> {
    if host.store.read(|tables| tables.is_load_owed_from(id))? {
        return Ok(());
    }
    if summary.git_dir.is_dir() {
        let _repository = host.lock_repository(&summary.git_dir);
        refs::delete(&Git::find(&requester.env)?.on(&summary.git_dir), &record::keep_ref(&host.root, id))?;
    }
    Ours::undo_record(&host.root, id)?.delete()?;
    host.store.write(|tables| tables.delete_undo_record(id))?;
    Ok(())
}
