//! Opening the database, and the two ways in: a read, and a write that is all or nothing.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Verb, advice};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};
use rusqlite_migration::{M, Migrations};

/// Released steps are never edited: a change of schema is a new step.
const STEPS: &[M] = &[
    M::up(include_str!("migrations/01-lanes.sql")),
    M::up(include_str!("migrations/02-data.sql")),
    M::up(include_str!("migrations/03-port-order.sql")),
    M::up(include_str!("migrations/04-hosts.sql")),
    M::up(include_str!("migrations/05-several-databases.sql")),
    M::up(include_str!("migrations/06-review.sql")),
    M::up(include_str!("migrations/07-repair.sql")),
    M::up(include_str!("migrations/08-templates.sql")),
    M::up(include_str!("migrations/09-merging.sql")),
];

const PAGE_CACHE_KIB: i32 = 128;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} was written by a newer version of ccam", .0.display())]
    Newer(PathBuf),
    #[error("{} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the state database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("cannot upgrade the state database: {0}")]
    Migration(#[from] rusqlite_migration::Error),
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let (code, hint) = match &error {
            StoreError::Newer(_) => {
                (Code::State, "upgrade ccam; the file was not changed, and stacks keep running".into())
            }
            StoreError::Damaged { .. } => (
                Code::State,
                advice![
                    "restore the file from a backup, or move it aside and ",
                    Verb::Adopt,
                    " each lane's folder; \
                 no lane, undo record or running stack was touched"
                ],
            ),
            StoreError::Sqlite(cause) if cause.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
                (Code::NoSpace, "free some space on the disk that holds LANES_ROOT, and try again".into())
            }
            _ => (Code::State, "check that the disk that holds LANES_ROOT is writable and not full".into()),
        };
        Error::new(code, error.to_string()).hint(hint)
    }
}

pub struct Store(Mutex<Connection>);

/// The queries. They are spread over one file for each table.
pub struct Tables<'a>(pub(crate) &'a Connection);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        open_database(path, STEPS).map(|connection| Self(Mutex::new(connection)))
    }

    pub fn read<T>(&self, query: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        query(&Tables(&self.0.lock()))
    }

    pub fn write<T>(&self, change: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        transact(&mut self.0.lock(), |tables| change(&tables))
    }
}

pub(crate) fn transact<T>(connection: &mut Connection, work: impl FnOnce(Tables) -> Result<T>) -> Result<T> {
    let transaction = connection.transaction()?;
    let result = work(Tables(&transaction))?;
    transaction.commit()?;
    Ok(result)
}

/// Looks before it writes, so that a file that we cannot use is left exactly as it was.
pub(crate) fn open_database(path: &Path, steps: &[M]) -> Result<Connection> {
    let mut connection = Connection::open(path)?;
    let damaged = |cause: String| StoreError::Damaged { path: path.into(), cause };
    let verdict = connection.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0));
    match verdict {
        Ok(verdict) if verdict == "ok" => {}
        Ok(verdict) => return Err(damaged(verdict.lines().last().unwrap_or_default().into())),
        Err(cause)
            if matches!(cause.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) =>
        {
            return Err(damaged(cause.to_string()));
        }
        Err(cause) => return Err(cause.into()),
    }
    if connection.pragma_query_value(None, "user_version", |row| row.get::<_, usize>(0))? > steps.len() {
        return Err(StoreError::Newer(path.into()));
    }
    // NORMAL loses nothing when the daemon is killed, and spares every write an fsync.
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")?;
    // The system caches the file already, and SQLite's own cache would grow with it to 2 MB.
    connection.pragma_update(None, "cache_size", -PAGE_CACHE_KIB)?;
    connection.set_prepared_statement_cache_capacity(64);
    Migrations::from_slice(steps).to_latest(&mut connection)?;
    Ok(connection)
}

impl Tables<'_> {
    /// Whether any row changed.
    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.execute(params)? > 0)
    }

    pub(crate) fn insert(&self, sql: &str, params: impl Params) -> Result<u32> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    /// The first, if there is any.
    pub(crate) fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    pub(crate) fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.exists(params)?)
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_migrations_apply() {
        Migrations::from_slice(STEPS).validate().unwrap();
    }

    #[test]
    fn ports_that_were_stored_without_an_order_are_kept() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("lanes.db");
        let rows = "INSERT INTO lanes (title, slug, kind, cwd, status, created_at, owns_branch, setup)
                    VALUES ('a', 'a', 'adopted', '/a', 'idle', 0, 0, '{\"done\":[],\"env_files\":[]}');
                    INSERT INTO ports VALUES (1, 'web', 5174), (1, 'api', 3001)";
        open_database(&path, &STEPS[..2]).unwrap().execute_batch(rows).unwrap();
        let ports = Store::open(&path).unwrap().read(|tables| tables.lanes()).unwrap().remove(0).lane.ports;
        assert_eq!(Vec::from_iter(ports), [("api".into(), 3001), ("web".into(), 5174)]);
    }

    #[test]
    fn a_lane_that_was_stored_on_another_lanes_branch_is_stacked_on_it() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("lanes.db");
        let released = open_database(&path, &STEPS[..3]).unwrap();
        let sql = r#"INSERT INTO lanes (title, slug, kind, cwd, status, created_at, owns_branch, setup, git_dir, branch,
            base_branch) VALUES (?1, ?1, 'managed', ?1, 'idle', 0, 1, '{"done":[],"env_files":[]}', ?2, ?1, ?3)"#;
        for row in [["a", "/app", "develop"], ["b", "/app", "a"], ["c", "/other", "a"]] {
            released.execute(sql, row).unwrap();
        }
        drop(released);
        let lanes = Store::open(&path).unwrap().read(|tables| tables.lanes()).unwrap();
        let stacking = lanes.iter().map(|it| (it.footing.parent.map(|id| id.0), it.footing.parents_base.as_deref()));
        assert_eq!(Vec::from_iter(stacking), [(None, None), (Some(1), Some("develop")), (None, None)]);
    }

    #[test]
    fn a_file_that_we_cannot_use_is_refused_and_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let (newer, damaged) = (dir.path().join("newer"), dir.path().join("damaged"));
        Connection::open(&newer).unwrap().pragma_update(None, "user_version", 999).unwrap();
        std::fs::write(&damaged, "not a database, but somebody's file".repeat(99)).unwrap();
        for (path, complaint) in [(newer, "newer version"), (damaged, "is damaged")] {
            let before = std::fs::read(&path).unwrap();
            assert!(Store::open(&path).err().unwrap().to_string().contains(complaint));
            assert_eq!(std::fs::read(&path).unwrap(), before);
        }
    }
}
