//! A lane's files and commits: counting them, and discarding them. Code that discards takes a [`Destroyable`], which
//! only the guard can make. Code that writes in a checkout of the user's takes a [`UsersCheckout`].

mod caches;
pub mod carry;
mod checkout;
pub mod content;
pub mod counts;
pub mod footing;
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
mod users_checkout;
mod walk;

pub use checkout::Checkout;
pub use guard::{Destroyable, check_kind_and_root, checkout_of};
pub use users_checkout::UsersCheckout;
