//! FSEvents reports late, and kqueue needs a descriptor for each file, so neither can show that nothing has changed.
//! No watcher can be made here, and every caller scans.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;

pub type FolderWatch = u32;

pub enum Changes {}

impl Changes {
    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn limit() -> usize {
        0
    }

    pub fn sees_everything_in(_folder: &Path) -> bool {
        false
    }

    pub fn watch(&self, _folder: &Path) -> io::Result<FolderWatch> {
        match *self {}
    }

    pub fn unwatch(&self, _watch: FolderWatch) {
        match *self {}
    }

    pub fn drain(&self) -> Option<Vec<FolderWatch>> {
        match *self {}
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        match *self {}
    }
}
