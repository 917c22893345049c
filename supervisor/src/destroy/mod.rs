//! All code that deletes or overwrites. Each function takes proof that it may: a [`Destroyable`] lane, or a folder
//! that is [`Ours`].

mod guard;
mod keep;
mod mirror;
pub mod record;
pub mod restore;
pub mod rewind;
pub mod save;
pub mod sweep;
pub mod unregister;

pub use guard::{Destroyable, check_kind_and_root};

pub use crate::host::Ours;
use crate::host::ours;
