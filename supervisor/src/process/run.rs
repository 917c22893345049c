//! The one runner for short commands. It uses no threads, cannot deadlock on full pipes, and leaves no zombie.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use ccam_protocol::Environment;
use nix::libc::{POLLIN, POLLOUT};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, killpg};
use nix::unistd::{Pid, setsid};

use super::identity::{Identity, UNWATCHED_INTERVAL};
use super::pipe::{self, Source};
use super::{Interrupt, sys};

/// On the PATH of `env`, which is the caller's and not ours.
pub fn find(program: &str, env: &Environment) -> Option<PathBuf> {
    which::which_in(program, env.get(OsStr::new("PATH")), "/").ok()
}

/// What a program prints in that folder, if it succeeds in time.
pub fn ask(program: &Path, args: &[&str], folder: &Path, env: &Environment) -> Option<String> {
    const DEADLINE: Duration = Duration::from_secs(10);
    let mut command = Command::new(program);
    command.env_clear().envs(env).env("NO_COLOR", "1").env("PWD", folder).current_dir(folder).args(args);
    let output = run(&mut command, &[], Some(DEADLINE)).ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// When a command is given up on.
#[derive(Clone, Copy, Default)]
pub struct Limits<'a> {
    /// With one, the command gets a session of its own, and so no terminal to prompt on.
    pub deadline: Option<Duration>,
    /// The deadline starts again whenever the command writes to stderr.
    pub reports_progress: bool,
    /// It ends only a command that is slow, since a quick one is better left to finish.
    pub interrupt: Option<&'a Interrupt>,
    /// Called once, when the command has become slow.
    pub on_slow: Option<&'a dyn Fn()>,
}

const SLOW: Duration = Duration::from_secs(2);
/// Between SIGTERM, on which git deletes its locks, and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

pub fn run(command: &mut Command, input: &[u8], deadline: Option<Duration>) -> io::Result<Output> {
    run_within(command.stdout(Stdio::piped()), input, Limits { deadline, ..Limits::default() })
}

/// Runs `command` with `input` on its stdin, until it exits: a grandchild that keeps the pipes open is not awaited. The
/// caller says where its stdout goes.
///
/// Past a limit its whole group is ended, and the error is [`ErrorKind::TimedOut`] or [`ErrorKind::Interrupted`].
pub fn run_within(command: &mut Command, input: &[u8], limits: Limits) -> io::Result<Output> {
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() }).stderr(Stdio::piped());
    if limits.deadline.is_some() {
        let lead_session = || {
            // This fails only for a leader, which a command that is run again becomes through its earlier closure.
            let _ = setsid();
            Ok(())
        };
        // SAFETY: the closure only calls setsid, which is async-signal-safe.
        unsafe { command.pre_exec(lead_session) };
    } else if limits.interrupt.is_some() {
        command.process_group(0);
    }
    let mask = SigSet::empty().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let child = command.spawn();
    mask.thread_set_mask()?;
    let mut child = child?;

    converse(&mut child, input, limits).inspect_err(|_| {
        // Until it has been waited for, its pid, and the group of that number, are its own.
        if (limits.deadline.is_some() || limits.interrupt.is_some()) && matches!(child.try_wait(), Ok(None)) {
            let pid = child.id().cast_signed();
            let _ = killpg(Pid::from_raw(pid), Signal::SIGTERM);
            let _ = Identity::of_child(pid).exits_by(Instant::now() + GRACE);
            let _ = killpg(Pid::from_raw(pid), Signal::SIGKILL);
        }
        let _ = child.kill();
        let _ = child.wait();
    })
}

fn converse(child: &mut Child, mut input: &[u8], limits: Limits) -> io::Result<Output> {
    let Limits { deadline, reports_progress, interrupt, on_slow } = limits;
    let started = Instant::now();
    let mut deadline_from = started;
    let mut is_slow = false;
    let watch = sys::watch_exit(child.id().cast_signed()).ok();
    let mut stdin = child.stdin.take().map(pipe::nonblocking).transpose()?;
    let (mut out, mut err) = (Source::new(child.stdout.take())?, Source::new(child.stderr.take())?);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    loop {
        let left = deadline.map(|limit| limit.saturating_sub(deadline_from.elapsed()));
        let until_slow = (!is_slow).then(|| SLOW.saturating_sub(started.elapsed()));
        let pause = [left, until_slow, watch.is_none().then_some(UNWATCHED_INTERVAL)].into_iter().flatten().min();
        let [writable, has_out, has_err, exited, is_interrupted] = pipe::await_events(
            [
                (stdin.as_ref().map(AsFd::as_fd), POLLOUT),
                (out.fd(), POLLIN),
                (err.fd(), POLLIN),
                (watch.as_ref().map(AsFd::as_fd), POLLIN),
                (interrupt.filter(|_| is_slow).map(Interrupt::fd), POLLIN),
            ],
            pause,
        )?;
        if has_out {
            out.drain(|bytes| stdout.extend_from_slice(bytes))?;
        }
        if has_err {
            if reports_progress {
                deadline_from = Instant::now();
            }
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
        if !is_slow && started.elapsed() >= SLOW {
            is_slow = true;
            on_slow.inspect(|tell| tell());
        }
        if is_interrupted {
            return Err(ErrorKind::Interrupted.into());
        } else if let Some(limit) = deadline.filter(|limit| deadline_from.elapsed() >= *limit) {
            return Err(io::Error::new(ErrorKind::TimedOut, format!("timed out after {limit:?}")));
        }
    }
}
