//! The PostgreSQL and MySQL databases. Only one that is listed here is ever moved or dropped.

use std::path::PathBuf;

use ccam_protocol::{LaneId, Timestamp, UndoId};
use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use super::{Engine, Place, Role};
use crate::Tables;
use crate::columns::{Json, Text};
use crate::store::Result;

/// Under which name the server has a database.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// It is still to be made. Its shelf may hold half of it.
    Absent,
    Shelved,
    /// On its way between the two names, both of which are its own.
    Moving,
    InUse,
}

/// A database that we created, or set out to. Only the store can make one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Database {
    id: u32,
    pub engine: Engine,
    pub role: Role,
    /// What the lane knows it by. After a reset, the old and the fresh database have the same one.
    pub name: String,
    /// Its name while no lane uses it, which no program was ever told.
    pub shelf: String,
    pub position: Position,
    pub place: Place,
    pub lane: Option<LaneId>,
    pub template: Option<Template>,
}

/// Marks a database as a copy of what `migrate` and `seed` made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    pub repository: PathBuf,
    /// A digest of all that decided its content.
    pub key: String,
    pub bytes: u64,
    pub created_at: Timestamp,
}

/// A database of ours that no lane or undo record holds, and that is no template. Only the store can make one.
pub struct SpentDatabase(Database);

impl SpentDatabase {
    pub fn database(&self) -> &Database {
        &self.0
    }
}

impl Tables<'_> {
    fn databases(&self, condition: &str, params: impl Params) -> Result<Vec<Database>> {
        let sql = format!(
            "SELECT id, engine, role, name, shelf, position, place, lane, template FROM sql_databases WHERE {condition}
             ORDER BY role LIKE '{{\"main\"%' DESC, id"
        );
        self.rows(&sql, params, |row| {
            Ok(Database {
                id: row.get(0)?,
                engine: row.get::<_, Text<_>>(1)?.0,
                role: row.get::<_, Json<_>>(2)?.0,
                name: row.get(3)?,
                shelf: row.get(4)?,
                position: row.get::<_, Text<_>>(5)?.0,
                place: row.get::<_, Json<_>>(6)?.0,
                lane: row.get::<_, Option<u32>>(7)?.map(LaneId),
                template: row.get::<_, Option<Json<_>>>(8)?.map(|it| it.0),
            })
        })
    }

    /// The main one comes first.
    pub fn databases_of_lane(&self, lane: LaneId) -> Result<Vec<Database>> {
        self.databases("lane = ?", [lane.0])
    }

    pub fn databases_of_record(&self, record: UndoId) -> Result<Vec<Database>> {
        self.databases("record = ?", [record.0])
    }

    pub fn databases_named(&self, name: &str) -> Result<Vec<Database>> {
        self.databases("name = ?", [name])
    }

    /// Those that no lane holds, and that a program could still reach by their name.
    pub fn databases_to_shelve(&self) -> Result<Vec<Database>> {
        self.databases("lane IS NULL AND position IN ('moving', 'in_use')", [])
    }

    pub fn spent_databases(&self) -> Result<Vec<SpentDatabase>> {
        Ok(self
            .databases("lane IS NULL AND record IS NULL AND template IS NULL", [])?
            .into_iter()
            .map(SpentDatabase)
            .collect())
    }

    /// Those that are whole, the oldest first.
    pub fn templates(&self) -> Result<Vec<Database>> {
        self.databases("template IS NOT NULL AND position = 'shelved'", [])
    }

    /// Beside `model`, on its server. It is whole once it is [`Position::Shelved`].
    pub fn intend_template(&self, model: &Database, template: &Template) -> Result<Option<Database>> {
        let sql = "INSERT INTO sql_databases (engine, role, name, place, template)
                   SELECT engine, role, 'template', place, ? FROM sql_databases WHERE id = ? RETURNING id";
        let id: u32 = self.insert(sql, params![Json(template), model.id])?;
        Ok(self.databases("id = ?", [id])?.pop())
    }

    /// The database is then spent.
    pub fn give_up_template(&self, database: &Database) -> Result<bool> {
        self.execute("UPDATE sql_databases SET template = NULL WHERE id = ?", [database.id])
    }

    /// The same row, as it is now.
    pub fn database_now(&self, database: &Database) -> Result<Option<Database>> {
        Ok(self.databases("id = ?", [database.id])?.pop())
    }

    pub fn intend_database(
        &self,
        lane: LaneId,
        engine: Engine,
        role: &Role,
        name: &str,
        place: &Place,
    ) -> Result<bool> {
        let sql = "INSERT INTO sql_databases (lane, engine, role, name, place) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![lane.0, Text(engine), Json(role), name, Json(place)])
    }

    /// Only a database that is still to be made can go to another server.
    pub fn relocate_database(&self, database: &Database, engine: Engine, place: &Place) -> Result<bool> {
        let sql = "UPDATE sql_databases SET engine = ?, place = ? WHERE id = ? AND position = 'absent'";
        self.execute(sql, params![Text(engine), Json(place), database.id])
    }

    pub fn set_position(&self, database: &Database, position: Position) -> Result<bool> {
        self.execute("UPDATE sql_databases SET position = ? WHERE id = ?", params![Text(position), database.id])
    }

    pub fn give_database(&self, database: &Database, lane: LaneId) -> Result<bool> {
        self.execute("UPDATE sql_databases SET lane = ?, record = NULL WHERE id = ?", [lane.0, database.id])
    }

    /// Without a record, it is spent.
    pub fn keep_database_in(&self, database: &Database, record: Option<UndoId>) -> Result<bool> {
        let sql = "UPDATE sql_databases SET lane = NULL, record = ? WHERE id = ?";
        self.execute(sql, params![record.map(|id| id.0), database.id])
    }

    /// Returns when dropping it first failed.
    pub fn note_failed_drop(&self, database: &Database, now: Timestamp) -> Result<Timestamp> {
        let sql =
            "UPDATE sql_databases SET failing_since = coalesce(failing_since, ?) WHERE id = ? RETURNING failing_since";
        Ok(self.rows(sql, params![now, database.id], |row| row.get(0))?.pop().unwrap_or(now))
    }

    pub fn forget_database(&self, database: &Database) -> Result<bool> {
        self.execute("DELETE FROM sql_databases WHERE id = ?", [database.id])
    }
}
