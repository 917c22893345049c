//! The file from which a shell learns, without starting a program, whether to ask for a lane's variables again.
//!
//! Its first line changes whenever they may have. The folders of the adopted lanes follow, one on each line.

use parking_lot::Mutex;

use super::{Host, now_ns};
use crate::failure::{Context, Result};
use crate::process;

impl Host {
    pub fn tell_shells(&self) {
        static WRITING: Mutex<()> = Mutex::new(());
        let _alone = WRITING.lock();
        let write = || -> Result<()> {
            let folders = self.store.read(|tables| tables.adopted_folders())?;
            let lines = std::iter::once(now_ns().to_string()).chain(folders).filter(|line| !line.contains('\n'));
            let (path, new) = (self.root.state_dir().join("shells"), self.root.state_dir().join("shells.new"));
            std::fs::write(&new, lines.map(|line| line + "\n").collect::<String>()).at("write", &new)?;
            process::replace_file(&new, &path).at("write", &path)
        };
        if let Err(failure) = write() {
            tracing::warn!("{failure}");
        }
    }
}
