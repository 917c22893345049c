//! The state of each lane's work: against its base, against the other lanes, and under test. Finding it out changes no
//! lane, and leaves nothing in the repository.

mod conflicts;
mod lanes;
mod outlook;
pub mod test_results;

pub use lanes::{all, each, one};
