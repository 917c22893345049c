//! `up`: down, directories, set-up, build, boot, health. A stack that is not healthy is left running, as evidence.

use ccam_protocol::Runtime;

use crate::failure::Result;
use crate::job::Job;
use crate::stack::boot::boot;

pub fn run(job: &Job, build: bool) -> Result<Runtime> {
    boot(job, build, None)
}
