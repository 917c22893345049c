//! inotify. The kernel queues an event before the call that caused it returns, so what has been drained is complete.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify, WatchDescriptor};
use nix::sys::statfs::statfs;

pub type FolderWatch = WatchDescriptor;

/// ext4, XFS, Btrfs, tmpfs, ZFS, F2FS, bcachefs and overlayfs. Others may be changed from another machine.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x2FC1_2FC1, 0xF2F5_2010, 0xCA45_1A4E, 0x794C_7630];

pub struct Changes(Inotify);

impl Changes {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?))
    }

    /// How many folders all of the user's programs may watch together.
    pub fn limit() -> usize {
        let text = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
        text.trim().parse().unwrap_or(0)
    }

    pub fn sees_everything_in(folder: &Path) -> bool {
        statfs(folder).is_ok_and(|disk| LOCAL_FILE_SYSTEMS.contains(&(disk.filesystem_type().0 as u32)))
    }

    /// It fires once, so a busy folder cannot fill the queue. That the folder itself is renamed is its parent's news.
    pub fn watch(&self, folder: &Path) -> io::Result<FolderWatch> {
        let written = Flags::IN_MODIFY | Flags::IN_CLOSE_WRITE | Flags::IN_ATTRIB;
        let renamed = Flags::IN_CREATE | Flags::IN_DELETE | Flags::IN_MOVE | Flags::IN_DELETE_SELF;
        Ok(self
            .0
            .add_watch(folder, written | renamed | Flags::IN_ONESHOT | Flags::IN_ONLYDIR | Flags::IN_DONT_FOLLOW)?)
    }

    pub fn unwatch(&self, watch: FolderWatch) {
        let _ = self.0.rm_watch(watch);
    }

    /// The watches that have ended since the last call; `None` if some were lost.
    pub fn drain(&self) -> Option<Vec<FolderWatch>> {
        let (mut ended, mut is_complete) = (Vec::new(), true);
        loop {
            match self.0.read_events() {
                Ok(events) => {
                    is_complete &= !events.iter().any(|event| event.mask.contains(Flags::IN_Q_OVERFLOW));
                    ended.extend(events.iter().map(|event| event.wd));
                }
                Err(Errno::EINTR) => {}
                Err(cause) => return (is_complete && cause == Errno::EAGAIN).then_some(ended),
            }
        }
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
