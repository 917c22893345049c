//! A keeper's children: the command that it starts, and the orphans that fall to it.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::time::Duration;

use nix::libc;

use super::job::{Job, failed};
use super::streams::CommandEnds;
use crate::process::entry::Entry;
use crate::process::record::{self, Kind};
use crate::process::table::{self, Family};
use crate::process::{Exit, Identity, ending, mark};

pub(super) fn spawn(job: &Job, streams: &CommandEnds) -> io::Result<Identity> {
    let mut command = Command::new(&job.program);
    streams.attach(command.args(&job.args))?;
    if job.kind == Kind::Service {
        // Its terminal is a log, which has no colours, no cursor and nobody to turn the page.
        command.env(mark::VARIABLE, &job.mark).envs([("TERM", "dumb"), ("PAGER", "cat"), ("GIT_PAGER", "cat")]);
    }
    // In a group of its own, so that its `kill 0` does not reach the keeper.
    match command.process_group(0).spawn() {
        Ok(child) => Ok(Identity::of_child(child.id().cast_signed())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(io::Error::new(error.kind(), format!("{}: command not found", job.program.display())))
        }
        Err(error) => Err(failed("run", job.program.display(), error)),
    }
}

/// Collects every dead child. Returns the exit of `command` if it was one of them, and whether no child is left.
pub(super) fn reap(command: Option<i32>) -> (Option<Exit>, bool) {
    let mut exit = None;
    loop {
        let mut status = 0;
        // SAFETY: `status` is valid for the write. nix's wrapper loses a child killed by a real-time signal.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            ..0 => return (exit, true),
            0 => return (exit, false),
            pid if Some(pid) == command => exit = Some(ExitStatus::from_raw(status).into()),
            _ => {}
        }
    }
}

/// The services that a hook spawned fall to its keeper as orphans, but have keepers of their own.
/// A zombie counts as a child here: the scan may have missed what it forked, and its SIGCHLD brings another.
pub(super) fn holds_only_keepers(job: &Job) -> bool {
    let keepers = record::service_keepers(&job.run_dir).unwrap_or_default();
    keepers.iter().any(|keeper| keeper.pid != process::id().cast_signed())
        && children().is_ok_and(|children| children.iter().all(|child| table::among(&keepers, child)))
}

pub(super) fn holds_nothing() -> bool {
    children().is_ok_and(|children| children.is_empty())
}

/// Kills all that this keeper holds, other services apart.
pub(super) fn end_descendants(job: &Job) {
    let family = Family {
        roots: children().unwrap_or_default().iter().map(Identity::from_entry).collect(),
        marks: vec![job.mark.clone()],
        fenced: record::service_keepers(&job.run_dir).unwrap_or_default(),
        owner: Some(mark::stem(&job.mark).to_owned()),
        ..Family::default()
    };
    let _ = ending::end(family, Duration::ZERO);
}

fn children() -> io::Result<Vec<Entry>> {
    let keeper = process::id().cast_signed();
    Ok(table::entries()?.into_iter().filter(|entry| entry.parent == keeper).collect())
}
