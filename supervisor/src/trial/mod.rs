//! The trial of a profile: two throwaway lanes side by side, watched for what they have in common.

mod compare;
mod page;
mod serving;
mod sheet;
mod source;
pub mod steps;
mod watch;

pub use compare::judge;
pub use sheet::Sheet;
pub use source::Source;
