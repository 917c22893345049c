//! How the `test` hook ended, by the content that it ran on.

use std::path::Path;

use ccam_protocol::LaneId;
use rusqlite::params;

use crate::Tables;
use crate::columns::Text;
use crate::store::Result;

/// Older results are forgotten, which costs at most one more run.
const MOST_KEPT: u32 = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    /// Git's id for the files that were tested.
    pub tree: String,
    /// A digest of the hook.
    pub hook: String,
    pub passed: bool,
    /// The lane had no ignored files of its own, which the tests may have needed and which no merge takes along.
    pub holds_anywhere: bool,
}

impl Tables<'_> {
    pub fn add_test_result(&self, git_dir: &Path, lane: Option<LaneId>, result: &TestResult) -> Result<bool> {
        let sql = "INSERT INTO test_results (git_dir, tree, hook, passed, lane, holds_anywhere)
            VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
        let id = self.insert(
            sql,
            params![Text(git_dir), result.tree, result.hook, result.passed, lane.map(|it| it.0), result.holds_anywhere],
        )?;
        self.execute("DELETE FROM test_results WHERE id <= ?", [id.saturating_sub(MOST_KEPT)])
    }

    /// Whether the latest run on that content passed, and would have in any lane.
    pub fn has_passed(&self, git_dir: &Path, tree: &str, hook: &str) -> Result<bool> {
        let sql = "SELECT passed AND holds_anywhere FROM test_results WHERE git_dir = ? AND tree = ? AND hook = ?
            ORDER BY id DESC";
        Ok(self.row(sql, params![Text(git_dir), tree, hook], |row| row.get(0))?.unwrap_or(false))
    }

    /// Newest first.
    pub fn test_results(&self, lane: LaneId) -> Result<Vec<TestResult>> {
        self.rows(
            "SELECT tree, hook, passed, holds_anywhere FROM test_results WHERE lane = ? ORDER BY id DESC",
            [lane.0],
            |row| {
                Ok(TestResult {
                    tree: row.get(0)?,
                    hook: row.get(1)?,
                    passed: row.get(2)?,
                    holds_anywhere: row.get(3)?,
                })
            },
        )
    }

    /// They still hold for their content.
    pub fn disown_test_results(&self, lane: LaneId) -> Result<bool> {
        self.execute("UPDATE test_results SET lane = NULL WHERE lane = ?", [lane.0])
    }
}
