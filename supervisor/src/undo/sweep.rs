//! Deletes the trash, the undo records that are spent or have expired, and the data that nobody holds.

use ccam_protocol::{Code, Error, Notice, UndoId};
use ccam_state::{Summary, TrashId, UndoState};
use parking_lot::Mutex;

use super::amend;
use super::flush::flush;
use super::record::{self, Saved};
use crate::agents::archive;
use crate::databases::{self, Sessions};
use crate::failure::Result;
use crate::git::{Git, refs};
use crate::host::{Host, Ours};
use crate::requester::Requester;
use crate::{fault, process};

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
    static SWEEPING: Mutex<()> = Mutex::new(());
    let alone = SWEEPING.lock();
    let (trash, records) =
        host.store.read(|tables| Ok((tables.disposable_trash()?, tables.undo_records(UndoState::Saved)?)))?;
    let mut failures = Vec::from_iter(records.iter().filter_map(|(id, _)| flush(host, *id).err()));
    for (id, record) in trash {
        let record = record.filter(|record| records.iter().any(|(id, _)| id == record));
        failures.extend(process::at_low_priority(|| empty_trash(host, id, record)).err());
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

/// The trash is the last other copy of what its record has. It stays while a program is at work in it.
fn empty_trash(host: &Host, id: TrashId, record: Option<UndoId>) -> Result<()> {
    let folder = Ours::trash(&host.root, id)?;
    if let Some(saved) = record.and_then(|record| Saved::open(&host.root, record).ok()) {
        if !process::processes_inside(folder.path()).is_empty() || !amend::catch_up_with_trash(&saved, folder.path())? {
            return Err(Error::new(Code::Busy, format!("{} stays while a program uses it", folder.path().display())));
        }
        flush(host, saved.id)?;
    }
    fault::checkpoint("trash:emptying")?;
    folder.delete()?;
    Ok(host.store.write(|tables| tables.delete_trash(id)).map(drop)?)
}

fn drop_record(host: &Host, requester: &Requester, id: UndoId, summary: &Summary) -> Result<()> {
    if host.store.read(|tables| tables.is_load_owed_from(id))? {
        return Ok(());
    }
    let is_of_old_format = Saved::open(&host.root, id).is_ok_and(|saved| saved.manifest.format == 0);
    if is_of_old_format && summary.git_dir.is_dir() {
        refs::delete(&Git::find(&requester.env)?.on(&summary.git_dir), &record::keep_ref(&host.root, id))?;
    }
    Ours::undo_record(&host.root, id)?.delete()?;
    host.store.write(|tables| tables.delete_undo_record(id))?;
    Ok(())
}
