//! Starting and stopping the daemon.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ccam_protocol::wire::Hello;
use ccam_protocol::{Code, Error};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::connection::Connection;
use crate::programs;
use crate::result::Result;
use crate::site::Site;

/// How long to wait for a daemon that someone else starts.
const START_PATIENCE: Duration = Duration::from_secs(3);
const START_POLL: Duration = Duration::from_millis(25);
/// Well over the time that a stopping daemon gives its running operations.
const STOP_PATIENCE: Duration = Duration::from_secs(30);

/// Returns once a daemon accepts connections, whether or not it is the one started here.
pub fn start(site: &Site) -> Result {
    // Where the manager is out of reach, or the daemon refuses to start under it, starting one here works or says why.
    if site.service.is_installed() && start_service(site).is_ok() {
        return Ok(());
    }
    if site.inside_stack {
        return await_daemon(site)?.then_some(()).ok_or_else(|| cannot_start_here("no daemon is running", "start"));
    }
    let program = programs::daemon()?;
    let mut command = Command::new(&program);
    command.arg("--detach").env_clear().envs(&site.daemon_env).current_dir("/");
    let output = command.stdin(Stdio::null()).stderr(Stdio::null()).output().map_err(|cause| {
        Error::new(Code::NoDaemon, format!("cannot run {}: {cause}", program.display()))
            .hint("install ccamd beside ccamctl, or on PATH")
    })?;
    match serde_json::from_slice::<Error>(&output.stdout) {
        Ok(error) => Err(Error { code: Code::NoDaemon, ..error }),
        Err(_) if output.status.success() => Ok(()),
        Err(_) => {
            Err(Error::new(Code::NoDaemon, format!("the daemon did not start ({})", output.status))
                .hint(site.see_log()))
        }
    }
}

pub fn start_service(site: &Site) -> Result {
    site.service.start()?;
    let silent = || Error::new(Code::NoDaemon, format!("{} does not answer", site.service.name)).hint(site.see_log());
    await_daemon(site)?.then_some(()).ok_or_else(silent)
}

/// Returns once the daemon has exited: its pid, or `None` if there was none.
pub fn stop(site: &Site) -> Result<Option<u32>> {
    let Some(mut connection) = Connection::open(&site.socket)? else { return Ok(None) };
    let failed = |message: String| Error::new(Code::NoDaemon, message).hint(site.see_log());
    // A daemon of any version answers this, and holds the connection open until it exits.
    connection.write(&Hello::ours().to_bytes());
    if !connection.stirs_within(STOP_PATIENCE) {
        return Err(failed(format!("the daemon on {} does not answer", site.socket.display())));
    }
    let Some(hello) = connection.hello()? else { return Ok(None) };
    let pid = proven_pid(hello.pid, connection.peer_pid).ok_or_else(|| {
        Error::new(Code::NoDaemon, format!("cannot prove that pid {} is the daemon, so it was left alone", hello.pid))
            .hint("if it runs in another container or sandbox, stop it from there")
    })?;
    if site.service.is_installed() && site.service.stop().is_ok() && connection.closes_within(Duration::ZERO) {
        return Ok(Some(hello.pid));
    }
    match kill(pid, Signal::SIGTERM) {
        Ok(()) | Err(Errno::ESRCH) if connection.closes_within(STOP_PATIENCE) => Ok(Some(hello.pid)),
        Ok(()) => Err(failed(format!("the daemon (pid {pid}) was told to stop, and is still running"))),
        Err(cause) => Err(failed(format!("cannot stop the daemon (pid {pid}): {cause}"))),
    }
}

pub fn restart(site: &Site) -> Result {
    // Before stopping it, or the lanes would be left with none.
    if site.inside_stack {
        return Err(cannot_start_here("the daemon must be restarted", "restart"));
    }
    stop(site)?;
    start(site)
}

/// To `kill`, zero and negative numbers mean whole groups of processes.
fn proven_pid(claimed: u32, peer: Option<i32>) -> Option<Pid> {
    i32::try_from(claimed).ok().filter(|&pid| pid > 0 && peer.is_none_or(|peer| peer == pid)).map(Pid::from_raw)
}

fn await_daemon(site: &Site) -> Result<bool> {
    let deadline = Instant::now() + START_PATIENCE;
    while Connection::open(&site.socket)?.is_none() {
        if Instant::now() > deadline {
            return Ok(false);
        }
        std::thread::sleep(START_POLL);
    }
    Ok(true)
}

fn cannot_start_here(fact: &str, verb: &str) -> Error {
    Error::new(Code::NoDaemon, format!("{fact}, and a lane's hook or service may not start one"))
        .hint(format!("run `ccamctl daemon {verb}` in your own shell"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_one_process_behind_the_socket_can_be_signalled() {
        assert_eq!(proven_pid(42, Some(42)), Some(Pid::from_raw(42)));
        assert_eq!(proven_pid(42, None), Some(Pid::from_raw(42)));
        for (claimed, peer) in [(42, Some(43)), (42, Some(0)), (0, Some(0)), (0, None), (u32::MAX, None)] {
            assert_eq!(proven_pid(claimed, peer), None, "{claimed}");
        }
    }
}
