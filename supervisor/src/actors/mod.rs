//! The actors: a registry that supervises one for each lane and one for each repository, and the janitor. They decide,
//! and hand all slow work to threads.

mod allocation;
pub mod janitor;
mod lane;
mod lifecycle;
mod registry;
mod repository;
mod stack_monitor;

pub use lane::Ticket;
pub use registry::Lanes;
