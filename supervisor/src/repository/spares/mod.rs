//! Spares: checkouts made ahead of time, so that `add` only has to rename one.
//!
//! A spare is a plain folder with an index file beside it, in `.state/spares/<id>/`. Git knows nothing of it. It is
//! made only where the result cannot differ from a cold checkout, and handed out only if nothing has touched it.

mod claim;
mod held;
mod recipe;
pub mod seal;
mod stock;

pub use claim::Claimed;
pub use held::{Held, ready};
pub use recipe::Recipe;
pub use stock::{has_room_for, is_stocked, replenish, retire};

pub(super) const TREE: &str = "tree";
pub(super) const INDEX: &str = "index";
