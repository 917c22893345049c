//! The one runner for short commands. It uses no threads, cannot deadlock on full pipes, and leaves no zombie.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use ccam_protocol::Environment;
use nix::libc::{POLLIN, POLLOUT};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, killpg};
use nix::unistd::{Pid, setsid};

use super::identity::UNWATCHED_INTERVAL;
use super::pipe::{self, Source};
use super::sys;

/// On the PATH of `env`, which is the caller's and not ours.
pub fn find(program: &str, env: &Environment) -> Option<PathBuf> {
    which::which_in(program, env.get(OsStr::new("PATH")), "/").ok()
}

/// Runs `command` with `input` on its stdin, until it exits: a grandchild that keeps the pipes open is not awaited.
///
/// With a deadline it gets a session of its own, and so no terminal to prompt on. On expiry its whole group is
/// killed and the error is [`ErrorKind::TimedOut`].
pub fn run(command: &mut Command, input: &[u8], deadline: Option<Duration>) -> io::Result<Output> {
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    if deadline.is_some() {
        let lead_session = || {
            // This fails only for a leader, which a command that is run again becomes through its earlier closure.
            let _ = setsid();
            Ok(())
        };
        // SAFETY: the closure only calls setsid, which is async-signal-safe.
        unsafe { command.pre_exec(lead_session) };
    }
    let mask = SigSet::empty().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let child = command.spawn();
    mask.thread_set_mask()?;
    let mut child = child?;

    converse(&mut child, input, deadline).inspect_err(|_| {
        // Until it has been waited for, its pid, and the group of that number, are its own.
        if deadline.is_some() && matches!(child.try_wait(), Ok(None)) {
            let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
        }
        let _ = child.kill();
        let _ = child.wait();
    })
}

fn converse(child: &mut Child, mut input: &[u8], deadline: Option<Duration>) -> io::Result<Output> {
    let started = Instant::now();
    let watch = sys::watch_exit(child.id().cast_signed()).ok();
    let mut stdin = child.stdin.take().map(pipe::nonblocking).transpose()?;
    let (mut out, mut err) = (Source::new(child.stdout.take())?, Source::new(child.stderr.take())?);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    loop {
        let left = deadline.map(|limit| limit.saturating_sub(started.elapsed()));
        let pause = if watch.is_some() { left } else { Some(UNWATCHED_INTERVAL) };
        let [writable, has_out, has_err, exited] = pipe::await_events(
            [
                (stdin.as_ref().map(AsFd::as_fd), POLLOUT),
                (out.fd(), POLLIN),
                (err.fd(), POLLIN),
                (watch.as_ref().map(AsFd::as_fd), POLLIN),
            ],
            pause,
        )?;
        if has_out {
            out.drain(|bytes| stdout.extend_from_slice(bytes))?;
        }
        if has_err {
            err.drain(|bytes| stderr.extend_from_slice(bytes))?;
        }
        if exited || (watch.is_none() && child.try_wait()?.is_some()) {
            out.drain(|bytes| stdout.extend_from_slice(bytes))?;
            err.drain(|bytes| stderr.extend_from_slice(bytes))?;
            drop(stdin);
            return Ok(Output { status: child.wait()?, stdout, stderr });
        }
        if let Some(file) = stdin.as_mut().filter(|_| writable) {
            match file.write(input) {
                Ok(count) => input = &input[count..],
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                // It has stopped reading; its exit status says whether that is a fault.
                Err(_) => input = &[],
            }
            if input.is_empty() {
                stdin = None;
            }
        }
        if let Some(limit) = deadline.filter(|_| left == Some(Duration::ZERO)) {
            return Err(io::Error::new(ErrorKind::TimedOut, format!("timed out after {limit:?}")));
        }
    }
}
