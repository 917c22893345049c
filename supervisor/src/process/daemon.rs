//! What a long-lived process does to itself: leaving its caller, its descriptors and its memory.
#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::{fs, io};

use ccam_protocol::{Environment, settings};
use nix::libc;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork, setsid};

use super::sys;

static ORIGINAL_LIMIT: OnceLock<libc::rlim_t> = OnceLock::new();

/// Leaves the caller's session by double fork, and there runs this program afresh with `argument` and with every
/// descriptor above 2 closed. Apple's frameworks may crash in a process that has forked without that. Call it before any
/// thread starts or any file is opened.
pub fn detach(argument: &str) -> io::Result<Infallible> {
    // SAFETY: there is one thread, so the child may do anything.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        let _ = waitpid(child, None);
        exit_now(0);
    }
    setsid()?;
    // SAFETY: as above. The second fork gives up leading the session, so no terminal can become ours.
    if unsafe { fork() }?.is_parent() {
        exit_now(0);
    }
    close_inherited();
    SigSet::empty().thread_set_mask()?;
    Err(Command::new(std::env::current_exe()?).arg(argument).exec())
}

/// Exits without running handlers or flushing buffers that a forked twin shares.
pub(super) fn exit_now(status: i32) -> ! {
    // SAFETY: _exit has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Closes every descriptor above 2. Only for the start of `main`, when none of them has an owner.
pub(super) fn close_inherited() {
    let Ok(listing) = fs::read_dir(sys::OWN_DESCRIPTORS) else { return };
    let open: Vec<i32> = listing.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|&fd| fd > 2) {
        // SAFETY: nothing in this process owns it. The listing's own descriptor is closed by now and gives EBADF.
        unsafe { libc::close(fd) };
    }
}

/// Raises the soft limit on open files. Hooks and services get the original back.
pub fn raise_descriptor_limit() {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return };
    let wanted = sys::DESCRIPTOR_LIMIT.min(hard);
    if soft < wanted && setrlimit(Resource::RLIMIT_NOFILE, wanted, hard).is_ok() {
        ORIGINAL_LIMIT.get_or_init(|| soft);
    }
}

/// Keeps glibc to two pools, and to trimming them. Left alone it makes one for each busy thread, and trims ever less.
pub fn bound_memory_pools() {
    #[cfg(target_env = "gnu")]
    for (setting, value) in
        [(libc::M_ARENA_MAX, 2), (libc::M_TRIM_THRESHOLD, 256 << 10), (libc::M_MMAP_THRESHOLD, 1 << 20)]
    {
        // SAFETY: mallopt takes no pointers.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Hands freed memory back to the system. glibc would keep what the busiest moment needed, in each thread's pool.
pub fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: malloc_trim has no preconditions.
    unsafe {
        libc::malloc_trim(0)
    };
}

pub(super) fn original_descriptor_limit() -> Option<libc::rlim_t> {
    ORIGINAL_LIMIT.get().copied()
}

pub(super) fn set_descriptor_limit(soft: libc::rlim_t) -> io::Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.min(hard), hard)?)
}

pub(super) fn set_umask(mask: u32) {
    nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(mask as _));
}

/// Gives the command the caller's umask. That costs a full fork, so it is done only if the daemon's is another.
pub fn use_umask_of(env: &Environment, command: &mut Command) {
    if let Some(mask) = other_umask(env) {
        let set = move || {
            set_umask(mask);
            Ok(())
        };
        // SAFETY: the closure only calls umask, which is async-signal-safe.
        unsafe { command.pre_exec(set) };
    }
}

/// The caller's umask, unless it is the daemon's too.
pub fn other_umask(env: &Environment) -> Option<u32> {
    settings::umask(env.get(OsStr::new(settings::UMASK))?).filter(|mask| *mask != umask())
}

/// It can only be read by setting it, so the first call must come before any thread starts.
pub fn umask() -> u32 {
    static UMASK: OnceLock<u32> = OnceLock::new();
    *UMASK.get_or_init(|| {
        let mask = nix::sys::stat::umask(nix::sys::stat::Mode::empty());
        nix::sys::stat::umask(mask);
        mask.bits() as _
    })
}
