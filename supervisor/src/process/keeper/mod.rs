//! The keeper: `ccamd` run again under another name, once for each hook run and each service.
//!
//! `ccam-keeper hook|service NAME COMMAND [ARG…]` forks. With no command, it reads the name, the command and its
//! arguments from stdin, each ending in NUL. The launcher exits 0 once the command runs and its record
//! exists, or 1 with the reason on stderr; the other half stays, in a session of its own.
#![allow(unsafe_code)]

mod children;
mod job;
pub mod launch;
mod streams;
mod watch;

use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;

use nix::sys::signal::SigSet;
use nix::unistd::{fork, setsid};

use super::daemon::{close_inherited, exit_now};
use super::mark::KEEPER_NAME;
use super::sys;
use job::Job;
use watch::Keeper;

pub use launch::HookRun;
pub(super) use launch::hook_command;

/// The first call in `main`: if this process was started as a keeper, does that job and exits.
pub fn keep_if_asked() {
    let mut args = std::env::args_os();
    if args.next().is_none_or(|program| program != KEEPER_NAME) {
        return;
    }
    let args: Vec<_> = args.collect();
    let speaker = if args.first().is_some_and(|kind| kind == "service") { "harness_spawn" } else { KEEPER_NAME };
    match Job::parse(args).and_then(keep) {
        Ok(status) => exit_now(status),
        Err(error) => {
            let _ = writeln!(io::stderr(), "{speaker}: {error}");
            exit_now(1)
        }
    }
}

fn keep(job: Job) -> io::Result<i32> {
    // Ahead of the fork: taken for an ordinary process, a keeper would be awaited for the whole grace of a `down`.
    sys::take_name(KEEPER_NAME)?;
    close_inherited();
    let (mut started, announcer) = io::pipe()?;
    // SAFETY: this is the start of `main`, so there is one thread and the child may do anything.
    if unsafe { fork() }?.is_parent() {
        drop(announcer);
        return Ok(if started.read_exact(&mut [0]).is_ok() { 0 } else { 1 });
    }
    drop(started);
    // Closed only by exiting, so that a complaint is written before the launcher gives up.
    let mut announcer = ManuallyDrop::new(announcer);
    setsid()?;
    sys::adopt_orphans()?;
    SigSet::empty().thread_set_mask()?;
    let keeper = Keeper::start(job)?;
    // The launcher may have been killed; the command runs all the same, and needs its keeper.
    let _ = announcer.write_all(&[1]);
    drop(ManuallyDrop::into_inner(announcer));
    keeper.watch().map(|()| 0)
}
