//! Undo records: saving a lane, restoring it, and dropping what has expired.

mod mirror;
mod objects;
pub mod record;
pub mod restore;
pub mod save;
pub mod snapshot;
pub mod sweep;
