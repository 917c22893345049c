//! Linux: pidfds, subreapers, `/proc` and `sock_diag`. `macos` offers the same names.
#![allow(unsafe_code)]

mod changes;
mod files;
mod processes;
mod sockets;

use std::ffi::CString;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub use changes::{Changes, FolderWatch};
pub use files::{flush_disk, is_open_for_writing, mounts_inside};
pub use processes::{
    boot_id, command_line, cwd, entry, environment, open_files, pids, processor_time, runs_as, started_at,
};
pub use sockets::{all_listeners, listeners, local_connections, sockets_of};

/// Whether a keeper becomes the parent of its orphaned descendants.
pub const ADOPTS_ORPHANS: bool = true;
pub const OWN_DESCRIPTORS: &str = "/proc/self/fd";
pub const DESCRIPTOR_LIMIT: libc::rlim_t = 65_536;

pub fn take_name(name: &str) -> io::Result<()> {
    Ok(prctl::set_name(&CString::new(name)?)?)
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(prctl::set_child_subreaper(true)?)
}

/// A descriptor that turns readable when the process that has this pid now exits.
pub fn watch_exit(pid: i32) -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointers.
    let fd = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) })?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

/// Through `watch`, the signal cannot reach a successor to the pid. Kernels before 5.3 have none to give.
pub fn signal(pid: i32, watch: Option<&OwnedFd>, signal: Signal) -> io::Result<()> {
    let Some(watch) = watch else { return Ok(kill(Pid::from_raw(pid), signal)?) };
    let no_info = ptr::null::<libc::siginfo_t>();
    // SAFETY: the descriptor is open, and the only pointer may be null.
    Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_send_signal, watch.as_raw_fd(), signal as i32, no_info, 0) })?;
    Ok(())
}

pub fn poll(fds: &mut [libc::pollfd], timeout: Option<Duration>) -> io::Result<()> {
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs().min(i32::MAX as u64) as _,
        tv_nsec: timeout.subsec_nanos() as _,
    });
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: `fds` is valid for its length, and the other pointers are valid or null.
    Errno::result(unsafe { libc::ppoll(fds.as_mut_ptr(), fds.len() as libc::nfds_t, timeout, ptr::null()) })?;
    Ok(())
}

/// Atomic like a rename, without the write to disk that ext4 starts when a rename replaces a file.
pub fn replace_file(new: &Path, path: &Path) -> io::Result<()> {
    let (from, to) = (CString::new(new.as_os_str().as_bytes())?, CString::new(path.as_os_str().as_bytes())?);
    let (here, swap) = (libc::AT_FDCWD, libc::RENAME_EXCHANGE);
    // SAFETY: both strings end in NUL and outlive the call.
    match unsafe { libc::syscall(libc::SYS_renameat2, here, from.as_ptr(), here, to.as_ptr(), swap) } {
        0 => fs::remove_file(new),
        _ => fs::rename(new, path),
    }
}

/// Linux keeps a nice value for each thread, and derives the disk priority from it. At 19, a busy machine would starve it.
pub fn lower_thread_priority() {
    // SAFETY: the call takes no pointers.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, nix::unistd::gettid().as_raw() as libc::id_t, 19) };
}
