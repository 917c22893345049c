//! Undo records: saving a lane, restoring it, and dropping what has expired.

pub mod amend;
pub mod expiry;
mod flush;
mod mirror;
pub mod objects;
pub mod record;
pub mod recovery;
pub mod restore;
pub mod save;
pub mod snapshot;
pub mod sweep;
