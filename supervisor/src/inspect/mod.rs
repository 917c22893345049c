//! Facts about lanes. Nothing here changes anything.

mod checkout;
pub mod compose;
pub mod counts;
pub mod follow;
pub mod health;
pub mod inventory;
pub mod logs;
pub mod preflight;
pub mod runs;
pub mod runtime;
mod scan;
pub mod select;
pub mod survey;
mod walk;

pub use checkout::Checkout;
