//! The merge queue. Each lane's own operation offers its commits and then follows orders. One thread for each base puts
//! the commits together in memory, has them tested apart, and moves the base.

pub mod base_branch;
mod candidate;
pub mod commit;
pub mod conductor;
pub mod entry;
pub mod landing;
pub mod plan;
mod testing;

pub use candidate::in_files;
pub use testing::{TestRun, Tester};
