//! macOS: kqueue, libproc and sysctl. `linux` offers the same names.
//!
//! There is no subreaper, so an orphan is known by its session or its mark; one that has shed both is lost. There is
//! no pidfd, so a few microseconds lie between verifying a process and signalling it.
#![allow(unsafe_code)]

mod changes;
mod processes;
mod sockets;

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;
use std::{fs, io, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub use changes::{Changes, FolderWatch};
pub use processes::{boot_id, command_line, cwd, entry, environment, pids, processor_time, runs_as, started_at};
pub use sockets::{all_listeners, listeners, sockets_of};

/// Whether a keeper becomes the parent of its orphaned descendants.
pub const ADOPTS_ORPHANS: bool = false;
pub const OWN_DESCRIPTORS: &str = "/dev/fd";
/// `OPEN_MAX`, above which `setrlimit` may refuse whatever the hard limit says.
pub const DESCRIPTOR_LIMIT: libc::rlim_t = 10_240;

/// A keeper is known by its first argument here.
pub fn take_name(_name: &str) -> io::Result<()> {
    Ok(())
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// A descriptor that turns readable when the process that has this pid now exits.
pub fn watch_exit(pid: i32) -> io::Result<OwnedFd> {
    // SAFETY: the call takes no arguments. No child inherits a kqueue.
    let fd = Errno::result(unsafe { libc::kqueue() })?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    let queue = unsafe { OwnedFd::from_raw_fd(fd) };
    let change = libc::kevent {
        ident: pid as libc::uintptr_t,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut(),
    };
    // SAFETY: one change is passed and no event is asked for, so the event stays queued for `poll` to see.
    Errno::result(unsafe { libc::kevent(queue.as_raw_fd(), &change, 1, ptr::null_mut(), 0, ptr::null()) })?;
    Ok(queue)
}

pub fn signal(pid: i32, _watch: Option<&OwnedFd>, signal: Signal) -> io::Result<()> {
    Ok(kill(Pid::from_raw(pid), signal)?)
}

pub fn poll(fds: &mut [libc::pollfd], timeout: Option<Duration>) -> io::Result<()> {
    let millis = timeout.map_or(-1, |timeout| timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i32::MAX));
    // SAFETY: `fds` is valid for its length.
    Errno::result(unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as libc::nfds_t, millis) })?;
    Ok(())
}

pub fn replace_file(new: &Path, path: &Path) -> io::Result<()> {
    fs::rename(new, path)
}

/// The value of a sysctl, whatever its size.
fn sysctl(name: &mut [libc::c_int]) -> io::Result<Vec<u8>> {
    let mut read = |buffer: *mut u8, size: &mut usize| {
        // SAFETY: `name` is valid for its length, and both calls below pass null or a buffer of `size` bytes.
        Errno::result(unsafe {
            libc::sysctl(name.as_mut_ptr(), name.len() as _, buffer.cast(), size, ptr::null_mut(), 0)
        })
    };
    let mut size = 0;
    read(ptr::null_mut(), &mut size)?;
    // A table may grow between the two calls.
    size += size / 4 + 64;
    let mut value = vec![0; size];
    read(value.as_mut_ptr(), &mut size)?;
    value.truncate(size);
    Ok(value)
}

fn sysctl_by_name(name: &std::ffi::CStr) -> io::Result<Vec<u8>> {
    let mut numbers = [0; 12];
    let mut count = numbers.len();
    // SAFETY: the name ends in NUL, and `numbers` has room for `count` of them.
    Errno::result(unsafe { libc::sysctlnametomib(name.as_ptr(), numbers.as_mut_ptr(), &mut count) })?;
    sysctl(&mut numbers[..count])
}

pub fn lower_thread_priority() {
    // SAFETY: the call takes no pointers.
    unsafe { libc::setpriority(libc::PRIO_DARWIN_THREAD, 0, libc::PRIO_DARWIN_BG) };
}

/// Every mount here has a device number of its own, by which callers know it.
pub fn mounts_inside(_folder: &Path) -> Vec<std::path::PathBuf> {
    Vec::new()
}

/// Only a search of every process's descriptors could tell.
pub fn is_open_for_writing(_path: &Path) -> Option<bool> {
    None
}

pub fn flush_disk(path: &Path) -> io::Result<()> {
    // SAFETY: the call takes no arguments.
    unsafe { libc::sync() };
    // That only hands the data to the drive. This makes the drive write it.
    fs::File::open(path)?.sync_all()
}

/// Not read on macOS, so a trial there sees only working directories and arguments.
pub fn open_files(_pid: i32) -> Vec<(std::path::PathBuf, bool)> {
    Vec::new()
}

/// Not read on macOS.
pub fn local_connections() -> io::Result<Vec<super::entry::Connection>> {
    Ok(Vec::new())
}
