//! Installs made ahead of time, so that a lane only has to rename what the `install` hook would have made.
//!
//! The hook runs once in the background, in a throwaway checkout called the workshop. What it made is **kept** in a
//! spare's folder, and is only ever copied. A **spare install** is such a copy. A lane takes one, or makes its own.

mod build;
mod claim;
mod copy;
mod in_git;
mod key;
mod relocate;
mod stock;
mod toolchain;
mod wait;
mod workshop;

pub use build::Begun;
pub use claim::{Claim, Unfit};
pub use key::Key;
pub use stock::{expected_bytes, is_worth_trying, replenish};
pub use wait::{Waited, wait};
pub use workshop::{Order, untracked};
