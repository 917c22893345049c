//! What the kernel knows of files: mounts, writers and the disk.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::libc;

const F_SETSIG: libc::c_int = 10;

/// The mount points inside a folder. A bind mount has the device number of the folder around it.
pub fn mounts_inside(folder: &Path) -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mounts").unwrap_or_default();
    let points = table.split(|byte| *byte == b'\n').filter_map(|line| line.split(|byte| *byte == b' ').nth(1));
    points.map(unescape).filter(|point| point.starts_with(folder) && point != folder).collect()
}

/// The table writes a blank, a line end and a backslash as three octal digits after a backslash.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        path.push(digits.iter().fold(0u8, |value, digit| value << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

/// `None` where that cannot be told. The kernel refuses a read lease on a file that anyone has open for writing.
pub fn is_open_for_writing(path: &Path) -> Option<bool> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path).ok()?;
    // SAFETY: the descriptor is open, and neither call takes a pointer. Closing it ends the lease.
    let leased = unsafe {
        // A writer that comes meanwhile is announced by a signal, and the usual one would end the daemon.
        Errno::result(libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG)).ok()?;
        Errno::result(libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK))
    };
    match leased {
        Ok(_) => Some(false),
        Err(Errno::EAGAIN) => Some(true),
        Err(_) => None,
    }
}

/// Writes out all that is pending on the file system of `path`.
pub fn flush_disk(path: &Path) -> io::Result<()> {
    Ok(nix::unistd::syncfs(File::open(path)?)?)
}
