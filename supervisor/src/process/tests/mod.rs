//! What can be shown without a keeper, on real processes that the tests start themselves.

mod ending;
mod identity;
mod log;
mod ports;
mod run;
mod stack;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::record::{Kind, Record};
use super::{Identity, Stack, mark};

/// Long enough for a loaded machine. No passing test waits it out.
const PATIENCE: Duration = Duration::from_secs(20);

fn bash(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script]);
    command
}

/// A running script, killed on drop along with every process that it announced.
struct Script {
    child: Child,
    identity: Identity,
    output: BufReader<ChildStdout>,
    announced: Vec<Identity>,
}

impl Script {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let identity = Identity::of_child(child.id().cast_signed());
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, identity, output, announced: Vec::new() }
    }

    fn idle() -> Self {
        Self::ready(&mut bash("echo $$; exec sleep 60"))
    }

    fn ready(command: &mut Command) -> Self {
        let mut script = Self::start(command);
        script.announcement();
        script
    }

    /// The process whose pid the script prints next.
    fn announcement(&mut self) -> Identity {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        let identity = Identity::of(line.trim().parse().unwrap()).unwrap();
        self.announced.push(identity.clone());
        identity
    }

    /// Leaves it a zombie.
    fn kill(&mut self) {
        self.child.kill().unwrap();
        assert!(exits(&self.identity));
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        for identity in &self.announced {
            let _ = identity.signal(&[Signal::SIGKILL]);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn exits(identity: &Identity) -> bool {
    identity.exits_by(Instant::now() + PATIENCE).unwrap()
}

/// The identity of another process that had the same pid, differing in this field.
fn namesake(identity: &Identity, field: &str, value: serde_json::Value) -> Identity {
    let mut json = serde_json::to_value(identity).unwrap();
    json[field] = value;
    serde_json::from_value(json).unwrap()
}

fn before_reboot(identity: &Identity) -> Identity {
    namesake(identity, "boot", "an earlier boot".into())
}

fn stack_in(dir: &Path) -> Stack {
    Stack::new(dir.to_owned(), dir.to_owned(), "/nonexistent".into(), "tests:1".into())
}

/// The record of a service whose keeper is gone.
fn service_record(name: &str, process: &Identity) -> Record {
    Record {
        kind: Kind::Service,
        name: name.into(),
        mark: mark::fresh("tests:1"),
        keeper: before_reboot(process),
        process: process.clone(),
        exit: None,
        restarts: 0,
        restarting: false,
        released: false,
    }
}
