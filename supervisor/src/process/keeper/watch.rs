//! A keeper's life: start the command, copy its output, record its exit, restart it if asked to, and hold its orphans
//! until none is left. It sleeps in one `poll`, and nothing that befalls the daemon or the log reaches a service.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::children::{end_descendants, holds_nothing, holds_only_keepers, reap, spawn};
use super::job::{Job, failed};
use super::streams::{CommandEnds, Streams};
use crate::process::log::{LOG_CAP, Log};
use crate::process::pipe::{self, Source};
use crate::process::record::{self, Kind, Record};
use crate::process::{Exit, Identity, daemon, sys};

/// The wait before the first restart. It doubles with each failure in a row.
const FIRST_BACK_OFF: Duration = Duration::from_millis(100);
const RESTART_LIMIT: u32 = 5;
/// A service that ran this long has broken its run of failures.
const STEADY_AFTER: Duration = Duration::from_secs(60);
/// Finding out whom it holds means reading every process, which would take a core from a service that is starting.
const CENSUS_DELAY: Duration = Duration::from_millis(5);
/// Where no signal tells of an orphan's exit.
const ORPHAN_CHECK: Duration = Duration::from_secs(2);

pub(super) struct Keeper {
    job: Job,
    record: Record,
    log: Log,
    output: Source,
    /// Held while the command may be started again.
    command_ends: Option<CommandEnds>,
    _open_input: Option<PipeWriter>,
    /// The daemon, while it follows a hook.
    follower: Option<File>,
    signals: Source,
    stopping: Arc<AtomicBool>,
    started: Instant,
    failures: u32,
    restart_at: Option<Instant>,
    census_at: Option<Instant>,
}

impl Keeper {
    pub fn start(job: Job) -> io::Result<Self> {
        let (signals, stopping) = catch_signals()?;
        if let Some(limit) = job.descriptor_limit {
            daemon::set_descriptor_limit(limit)?;
        }
        job.umask.inspect(|mask| daemon::set_umask(*mask));
        let _claim = if job.kind == Kind::Service { Some(claim_name(&job)?) } else { None };
        let follower =
            if job.kind == Kind::Hook { Some(io::stdout().as_fd().try_clone_to_owned()?.into()) } else { None };
        let null = File::options().read(true).write(true).open("/dev/null")?;
        let Streams { command_ends, output, open_input } = Streams::open(job.kind)?;

        // Its output waits in the pipe, so it need not wait for the last log to be deleted.
        let spawned = spawn(&job, &command_ends);
        let log_path = job.log_dir.join(format!("{}.log", job.name));
        let mut log = Log::start(log_path.clone(), LOG_CAP).map_err(|error| {
            end_descendants(&job);
            failed("write", log_path.display(), error)
        })?;
        let process = spawned.inspect_err(|error| record_failed_start(&job, &mut log, error))?;
        let record = first_record(&job, process);
        let command_ends = job.restart.then_some(command_ends);
        let started = Instant::now();
        let keeper = Self {
            job,
            record,
            log,
            output,
            command_ends,
            _open_input: open_input,
            follower,
            signals,
            stopping,
            started,
            failures: 0,
            restart_at: None,
            census_at: None,
        };
        if let Err(error) = keeper.publish() {
            // What is not on record could never be stopped.
            end_descendants(&keeper.job);
            return Err(failed("write in", keeper.job.run_dir.display(), error));
        }
        dup2_stdin(&null)?;
        dup2_stdout(&null)?;
        dup2_stderr(&null)?;
        // A restart needs the working directory; otherwise we would only count as a process inside the lane.
        if !keeper.job.restart {
            let _ = std::env::set_current_dir("/");
        }
        Ok(keeper)
    }

    pub fn watch(mut self) -> io::Result<()> {
        while !self.record.released {
            let pause = self.restart_at.or(self.census_at).map(|at| at.saturating_duration_since(Instant::now()));
            let [has_output, signalled] = pipe::await_readable([self.output.fd(), self.signals.fd()], pause)?;
            if has_output {
                self.copy_output()?;
            }
            if signalled {
                self.signals.drain(|_| {})?;
            }
            let restart_due = self.restart_at.is_some_and(|at| at <= Instant::now());
            if signalled || restart_due || (has_output && self.output.is_closed()) {
                self.take_stock()?;
            }
            let is_stopping = self.stopping.load(Ordering::SeqCst);
            if self.census_at.take_if(|at| is_stopping || *at <= Instant::now()).is_some() {
                self.take_census()?;
            }
        }
        Ok(())
    }

    fn copy_output(&mut self) -> io::Result<()> {
        self.output.drain(|bytes| {
            self.log.write(bytes);
            self.follower.take_if(|follower| follower.write_all(bytes).is_err());
        })
    }

    fn take_stock(&mut self) -> io::Result<()> {
        let before = self.record.clone();
        // Once the command is reaped, its pid may come round to one of its own orphans.
        let (exit, childless) = reap(self.record.exit.is_none().then_some(self.record.process.pid));
        if let Some(exit) = exit {
            // Whoever learns of the exit must find its last words in the log.
            self.copy_output()?;
            self.record.exit = Some(exit);
            self.plan_restart(exit);
        }
        if self.stopping.load(Ordering::SeqCst) {
            self.restart_at = None;
        }
        if self.restart_at.take_if(|at| *at <= Instant::now()).is_some() {
            self.restart();
        }
        self.record.restarting = self.restart_at.is_some();

        let finished = self.record.exit.is_some() && !self.record.restarting;
        if finished {
            self.command_ends = None;
            self.copy_output()?;
            // Where orphans do not come to us, they are known by our session, which must therefore outlast them.
            self.record.released = childless && (sys::ADOPTS_ORPHANS || self.output.is_closed() && holds_nothing());
        }
        if self.record != before {
            let _ = self.record.write(&self.job.run_dir);
        }
        if finished {
            self.follower = None;
            let is_stopping = self.stopping.load(Ordering::SeqCst);
            let delay = if sys::ADOPTS_ORPHANS || is_stopping { CENSUS_DELAY } else { ORPHAN_CHECK };
            self.census_at = (!self.record.released).then(|| self.census_at.unwrap_or_else(|| Instant::now() + delay));
        }
        Ok(())
    }

    fn take_census(&mut self) -> io::Result<()> {
        if !sys::ADOPTS_ORPHANS {
            return self.take_stock();
        } else if holds_only_keepers(&self.job) {
            self.copy_output()?;
            self.record.released = true;
            let _ = self.record.write(&self.job.run_dir);
        }
        Ok(())
    }

    fn plan_restart(&mut self, exit: Exit) {
        if !self.job.restart || exit.success() || self.stopping.load(Ordering::SeqCst) {
            return;
        }
        if self.started.elapsed() >= STEADY_AFTER {
            self.failures = 0;
        }
        if self.failures == RESTART_LIMIT {
            return self.note(&format!("ended with {exit}; giving up after {RESTART_LIMIT} restarts in a row"));
        }
        let back_off = FIRST_BACK_OFF * 2u32.pow(self.failures);
        self.failures += 1;
        self.restart_at = Some(Instant::now() + back_off);
        self.note(&format!("ended with {exit}; restarting in {back_off:?}"));
    }

    fn restart(&mut self) {
        // What the last run left behind may hold its port.
        end_descendants(&self.job);
        let Some(streams) = &self.command_ends else { return };
        match spawn(&self.job, streams) {
            Ok(process) => {
                let restarts = self.record.restarts + 1;
                self.record = Record { process, exit: None, restarts, restarting: false, ..self.record.clone() };
                self.started = Instant::now();
                let _ = self.publish();
            }
            Err(error) => self.note(&format!("was not restarted: {error}")),
        }
    }

    fn note(&mut self, what: &str) {
        self.log.write(format!("ccam: {} {what}\n", self.job.name).as_bytes());
    }

    fn publish(&self) -> io::Result<()> {
        if self.job.kind == Kind::Service {
            self.record.write_pid_file(&self.job.run_dir)?;
        }
        self.record.write(&self.job.run_dir)
    }
}

fn first_record(job: &Job, process: Identity) -> Record {
    let (kind, name, mark) = (job.kind, job.name.clone(), job.mark.clone());
    let keeper = Identity::of_child(std::process::id().cast_signed());
    Record { kind, name, mark, keeper, process, exit: None, restarts: 0, restarting: false, released: false }
}

/// A service that cannot be started counts as one that died, since its hook may go on and succeed.
fn record_failed_start(job: &Job, log: &mut Log, error: &io::Error) {
    if job.kind == Kind::Service {
        log.write(format!("ccam: {error}\n").as_bytes());
        let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        let record = first_record(job, Identity::of_child(std::process::id().cast_signed()));
        let record = Record { exit: Some(Exit::Code(status)), released: true, ..record };
        let _ = record.write_pid_file(&job.run_dir).and_then(|()| record.write(&job.run_dir));
    }
}

/// A request to stop only stops restarts: the keeper must outlast what it holds. Catching a signal also gives the
/// command its default action, where our launcher had it ignored.
fn catch_signals() -> io::Result<(Source, Arc<AtomicBool>)> {
    let (signals, wake_pipe) = UnixStream::pair()?;
    let stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT, SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::clone(&stopping))?;
        signal_hook::low_level::pipe::register(signal, wake_pipe.try_clone()?)?;
    }
    signal_hook::low_level::pipe::register(SIGCHLD, wake_pipe)?;
    Ok((Source::new(Some(signals))?, stopping))
}

/// Returns a lock that keeps other keepers from the name until our record is written.
fn claim_name(job: &Job) -> io::Result<File> {
    let lock = File::open(&job.run_dir).map_err(|error| failed("open", job.run_dir.display(), error))?;
    // Some network filesystems cannot lock a directory, and the check is worth making without.
    let _ = lock.lock();
    match Record::read(&record::service_path(&job.run_dir, &job.name)) {
        Some(other) if other.is_active() => {
            Err(io::Error::other(format!("{} is already running (pid {})", job.name, other.process.pid)))
        }
        _ => Ok(lock),
    }
}
