//! The folders that we have put aside to delete. Only one that is listed here is ever deleted.

use ccam_protocol::UndoId;
use serde::{Deserialize, Serialize};

use crate::Tables;
use crate::store::Result;

/// Only the store can make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrashId(u32);

impl std::fmt::Display for TrashId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Tables<'_> {
    /// Ids start again from 1 in a new database, so those that name a folder of an older one are passed over.
    pub fn new_trash(&self, record: UndoId, is_free: impl Fn(TrashId) -> bool) -> Result<TrashId> {
        loop {
            let id = TrashId(self.insert("INSERT INTO trash (record) VALUES (?) RETURNING id", [record.0])?);
            if is_free(id) {
                return Ok(id);
            }
            self.delete_trash(id)?;
        }
    }

    pub(crate) fn trash(&self) -> Result<Vec<(TrashId, Option<UndoId>)>> {
        self.rows("SELECT id, record FROM trash", [], |row| {
            Ok((TrashId(row.get(0)?), row.get::<_, Option<_>>(1)?.map(UndoId)))
        })
    }

    pub fn delete_trash(&self, id: TrashId) -> Result<bool> {
        self.execute("DELETE FROM trash WHERE id = ?", [id.0])
    }
}
