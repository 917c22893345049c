//! What the lanes of one repository share: its names, its fetches and its spare checkouts.

pub mod fetch;
pub mod installs;
pub mod naming;
pub mod spares;
