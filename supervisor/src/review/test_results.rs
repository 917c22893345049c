//! What is known of the tests. A result holds for one tree of files and one text of the `test` hook.

use ccam_protocol::{Hook, Tests};
use ccam_state::{Record, StoredLane};
use sha2::{Digest, Sha256};

use crate::failure::Result;
use crate::host::Host;
use crate::profile::Profile;

pub fn digest(hook: &[u8]) -> String {
    hex::encode(Sha256::digest(hook))
}

pub fn hook_of(lane: &StoredLane) -> Option<String> {
    let script = Profile::locate(lane)?.join(format!("{}.sh", Hook::Test));
    std::fs::read(script).ok().map(|hook| digest(&hook))
}

pub fn of(host: &Host, record: &Record, tree: &str) -> Result<Option<Tests>> {
    let results = host.store.read(|tables| tables.test_results(record.lane.id))?;
    if results.is_empty() {
        return Ok(None);
    }
    let hook = hook_of(&record.lane).unwrap_or_default();
    Ok(Some(match results.iter().find(|result| result.tree == tree && result.hook == hook) {
        Some(result) if result.passed => Tests::Passed,
        Some(_) => Tests::Failed,
        None => Tests::Stale,
    }))
}
