//! The actors: a registry that supervises one actor for each lane. They decide, and hand all slow work to threads.

mod allocation;
mod janitor;
mod lane;
mod lifecycle;
mod registry;
mod stack_monitor;

pub use lane::Ticket;
pub use registry::Lanes;
