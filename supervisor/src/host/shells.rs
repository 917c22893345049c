//! The file from which a shell learns, without starting a program, whether to ask for a lane's variables again.
//!
//! Its first line changes whenever they may have. The folders of the adopted lanes follow, one on each line.

use parking_lot::Mutex;

use super::{Host, now_ns};
use crate::failure::Result;
use crate::files;

impl Host {
    pub fn tell_shells(&self) {
        static WRITING: Mutex<()> = Mutex::new(());
        let _alone = WRITING.lock();
        let write = || -> Result<()> {
            let folders = self.store.read(|tables| tables.adopted_folders())?;
            let lines = std::iter::once(now_ns().to_string()).chain(folders).filter(|line| !line.contains('\n'));
            files::write_private(
                &self.root.state_dir().join("shells"),
                lines.map(|line| line + "\n").collect::<String>().as_bytes(),
            )
        };
        if let Err(failure) = write() {
            tracing::warn!("{failure}");
        }
    }
}
