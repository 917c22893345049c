//! The profiles that the user has trusted, by repository and digest of their content, and the branches that still wait
//! for their agreement.

use std::collections::HashSet;
use std::path::Path;

use rusqlite::params;

use crate::Tables;
use crate::columns::Text;
use crate::store::Result;

impl Tables<'_> {
    pub fn trust(&self, repository: &Path, digest: &str) -> Result<bool> {
        self.execute(
            "INSERT OR IGNORE INTO trust (repository, digest) VALUES (?, ?)",
            params![Text(repository), digest],
        )
    }

    pub fn revoke_trust(&self, repository: &Path) -> Result<bool> {
        self.execute("DELETE FROM trusted_lines WHERE repository = ?", [Text(repository)])?;
        self.execute("DELETE FROM trust WHERE repository = ?", [Text(repository)])
    }

    pub fn is_trusted(&self, repository: &Path, digest: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM trust WHERE repository = ? AND digest = ?";
        self.exists(sql, params![Text(repository), digest])
    }

    pub fn trust_line(&self, repository: &Path, digest: &str) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO trusted_lines (repository, digest) VALUES (?, ?)";
        self.execute(sql, params![Text(repository), digest])
    }

    pub fn trusted_lines(&self, repository: &Path) -> Result<HashSet<String>> {
        let sql = "SELECT digest FROM trusted_lines WHERE repository = ?";
        self.rows(sql, [Text(repository)], |row| row.get(0)).map(HashSet::from_iter)
    }

    pub fn set_foreign(&self, repository: &Path, branch: &str, is_foreign: bool) -> Result<bool> {
        let sql = match is_foreign {
            true => "INSERT OR IGNORE INTO foreign_branches (repository, branch) VALUES (?, ?)",
            false => "DELETE FROM foreign_branches WHERE repository = ? AND branch = ?",
        };
        self.execute(sql, params![Text(repository), branch])
    }

    /// What was trusted in a repository, and what was not, stays so when it moves.
    pub fn move_trust(&self, from: &Path, to: &Path) -> Result<()> {
        ["trust", "trusted_lines", "foreign_branches"].iter().try_for_each(|table| {
            let sql = format!("UPDATE OR IGNORE {table} SET repository = ? WHERE repository = ?");
            self.execute(&sql, [Text(to), Text(from)]).map(drop)
        })
    }

    pub fn is_foreign(&self, repository: &Path, branch: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM foreign_branches WHERE repository = ? AND branch = ?";
        self.exists(sql, params![Text(repository), branch])
    }
}
