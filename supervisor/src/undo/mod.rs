//! Undo records: saving a lane, restoring it, and dropping what has expired.

pub mod expiry;
mod mirror;
mod objects;
pub mod record;
pub mod recovery;
pub mod restore;
pub mod save;
pub mod snapshot;
pub mod sweep;
