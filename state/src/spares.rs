//! The spare checkouts and installs. Only a folder that is listed here is ever handed out or deleted.

use std::path::PathBuf;

use ccam_protocol::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::Tables;
use crate::columns::Json;
use crate::store::Result;

/// Only the store can make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpareId(u32);

impl std::fmt::Display for SpareId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    #[default]
    Checkout,
    /// What the `install` hook made. It is only ever copied.
    KeptInstall,
    /// A copy of that, for one lane to take.
    SpareInstall,
    /// The hook failed, or made what cannot be moved, for this reason.
    FailedInstall(String),
}

/// A spare that is complete and unclaimed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ready {
    pub git_dir: PathBuf,
    #[serde(default)]
    pub content: Content,
    /// A digest of the settings that it was checked out with, or of all that decided its install.
    pub recipe: String,
    pub commit: String,
    /// Nothing in it may have changed at or after this time.
    pub sealed_at_ns: i64,
    pub bytes: u64,
    pub created_at: Timestamp,
}

impl Tables<'_> {
    pub fn new_spare(&self) -> Result<SpareId> {
        self.insert("INSERT INTO spares DEFAULT VALUES RETURNING id", []).map(SpareId)
    }

    pub fn spares(&self) -> Result<Vec<(SpareId, Option<Ready>)>> {
        self.rows("SELECT id, ready FROM spares", [], |row| {
            Ok((SpareId(row.get(0)?), row.get::<_, Option<Json<_>>>(1)?.map(|it| it.0)))
        })
    }

    pub fn stock_spare(&self, id: SpareId, ready: &Ready) -> Result<bool> {
        self.execute("UPDATE spares SET ready = ? WHERE id = ?", params![Json(ready), id.0])
    }

    pub fn unstock_spare(&self, id: SpareId) -> Result<bool> {
        self.execute("UPDATE spares SET ready = NULL WHERE id = ?", [id.0])
    }

    pub fn delete_spare(&self, id: SpareId) -> Result<bool> {
        self.execute("DELETE FROM spares WHERE id = ?", [id.0])
    }
}
