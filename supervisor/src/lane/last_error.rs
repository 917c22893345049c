//! `last-error.json`: the latest failure of a lane's hook or health check.

use ccam_protocol::{Details, Error, Hook, LastError};

use crate::files;
use crate::host::{SlotDir, now};

pub fn read(dir: &SlotDir) -> Option<LastError> {
    serde_json::from_slice(&std::fs::read(dir.last_error()).ok()?).ok()
}

/// Returns the error, which matters more than a failure to write it down.
pub fn keep(dir: &SlotDir, hook: Option<Hook>, error: Error) -> Error {
    let log = if let Some(Details::Log { log, .. }) = error.details.as_deref() { Some(log.clone()) } else { None };
    let last = LastError { code: error.code, hook, message: error.message.clone(), log, at: now() };
    let write = |()| files::write_private(&dir.last_error(), &serde_json::to_vec(&last).unwrap_or_default());
    if let Err(failure) = files::create_private_dir(dir.path()).and_then(write) {
        tracing::warn!("{failure}");
    }
    error
}

pub fn clear(dir: &SlotDir) {
    if let Err(failure) = files::remove_file(&dir.last_error()) {
        tracing::warn!("{failure}");
    }
}
