//! Tokens by message, and how far each transcript has been read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ccam_protocol::Tokens;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::{Ledger, SessionId};
use crate::columns::{Json, Text};
use crate::store::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub message: String,
    pub model: String,
    pub tokens: Tokens,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub inode: u64,
    pub offset: u64,
    /// Codex gives these three on earlier lines than the usage that they explain.
    pub model: Option<String>,
    pub turn: Option<String>,
    pub running_total: u64,
}

pub struct Transcript {
    pub path: PathBuf,
    pub cursor: Cursor,
}

impl Ledger<'_> {
    /// Of the lines that repeat a message, the largest counts: early ones hold only part of the output.
    pub fn count(&self, session: SessionId, Usage { message, model, tokens }: &Usage) -> Result<()> {
        let sql = "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
            SET input = ?4, output = ?5, cache_read = ?6, cache_write = ?7
            WHERE ?4 + ?5 + ?6 + ?7 > input + output + cache_read + cache_write";
        let Tokens { input, output, cache_read, cache_write } = tokens;
        self.0.execute(sql, params![message, session.0, model, input, output, cache_read, cache_write]).map(drop)
    }

    pub(super) fn tokens(&self, session: SessionId) -> Result<BTreeMap<String, Tokens>> {
        let sql = "SELECT model, sum(input), sum(output), sum(cache_read), sum(cache_write) FROM tokens
            WHERE session = ? GROUP BY model";
        let read = |row: &Row| {
            let (model, input, output, cache_read, cache_write) = row.try_into()?;
            Ok((model, Tokens { input, output, cache_read, cache_write }))
        };
        Ok(self.0.rows(sql, [session.0], read)?.into_iter().collect())
    }

    pub fn add_transcript(&self, session: SessionId, path: &Path) -> Result<()> {
        let values = params![session.0, Text(path), Json(Cursor::default())];
        self.0.execute("INSERT OR IGNORE INTO transcripts VALUES (?, ?, ?)", values).map(drop)
    }

    pub fn transcripts(&self, session: SessionId) -> Result<Vec<Transcript>> {
        let read =
            |row: &Row| Ok(Transcript { path: row.get::<_, Text<_>>(0)?.0, cursor: row.get::<_, Json<_>>(1)?.0 });
        self.0.rows("SELECT path, cursor FROM transcripts WHERE session = ?", [session.0], read)
    }

    pub fn advance(&self, session: SessionId, Transcript { path, cursor }: &Transcript) -> Result<()> {
        let values = params![session.0, Text(path), Json(cursor)];
        self.0.execute("INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?)", values).map(drop)
    }
}
