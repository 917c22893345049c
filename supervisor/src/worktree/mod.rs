//! A lane's files and commits: counting them, and discarding them. Code that discards takes a [`Destroyable`], which
//! only the guard can make.

mod caches;
mod checkout;
pub mod counts;
mod guard;
pub mod inventory;
pub mod preflight;
pub mod rewind;
mod scan;
mod spelling;
pub mod survey;
mod take_inventory;
pub mod unregister;
mod untouched;
mod walk;

pub use checkout::Checkout;
pub use guard::{Destroyable, check_kind_and_root, checkout_of};
