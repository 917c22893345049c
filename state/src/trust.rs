//! The profiles that the user has trusted, by repository and digest of their content.

use std::path::Path;

use rusqlite::params;

use crate::columns::Text;
use crate::{Result, Tables};

impl Tables<'_> {
    pub fn trust(&self, repository: &Path, digest: &str) -> Result<bool> {
        self.execute(
            "INSERT OR IGNORE INTO trust (repository, digest) VALUES (?, ?)",
            params![Text(repository), digest],
        )
    }

    pub fn revoke_trust(&self, repository: &Path) -> Result<bool> {
        self.execute("DELETE FROM trust WHERE repository = ?", [Text(repository)])
    }

    pub fn is_trusted(&self, repository: &Path, digest: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM trust WHERE repository = ? AND digest = ?";
        self.exists(sql, params![Text(repository), digest])
    }
}
