//! The actors: a registry that supervises one actor for each lane. They decide, and hand all slow work to threads.

mod allocation;
mod expiry;
mod lane;
mod lifecycle;
mod registry;
mod sight;

pub use lane::Ticket;
pub use registry::Lanes;
