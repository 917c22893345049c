//! The rival for stacks, with a supervisor of its own that ends with this value.

use std::process::Command;

use serde_json::json;

use crate::sandbox::{Sandbox, write};
use crate::service;
use crate::timed::Run;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Readiness {
    /// It waits for the line that the service prints once it listens.
    Output,
    /// It polls the port, at its default interval.
    Port,
    /// It polls the port every millisecond.
    EagerPort,
}

pub struct Daemon {
    pub name: String,
    pub port: u16,
    pub delay_ms: u64,
}

pub struct Pitchfork {
    pub sandbox: Sandbox,
    readiness: Readiness,
}

impl Pitchfork {
    pub fn start(readiness: Readiness, daemons: &[Daemon]) -> Self {
        let section = |daemon: &Daemon| {
            let run = json!(format!("exec {}", service::command_line(daemon.delay_ms, &daemon.port.to_string())));
            let readiness = match readiness {
                Readiness::Output => format!("ready_output = \"{}\"", service::READY),
                Readiness::Port | Readiness::EagerPort => format!("ready_port = {}", daemon.port),
            };
            format!("[daemons.{}]\nrun = {run}\n{readiness}\n", daemon.name)
        };
        let pitchfork = Self { sandbox: Sandbox::new(), readiness };
        write(pitchfork.sandbox.repo.join("pitchfork.toml"), daemons.iter().map(section).collect::<String>());
        pitchfork.command(&["supervisor", "start"]).run();
        pitchfork
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.program("pitchfork");
        command.args(args).env("PITCHFORK_STATE_DIR", self.sandbox.home.join("state"));
        command.envs(
            ["PROXY_ENABLE", "WEB_AUTO_START", "API_AUTO_START"].map(|name| (format!("PITCHFORK_{name}"), "false")),
        );
        command.envs((self.readiness == Readiness::EagerPort).then_some(("PITCHFORK_READY_CHECK_INTERVAL", "1ms")));
        command
    }
}

impl Drop for Pitchfork {
    fn drop(&mut self) {
        let _ = self.command(&["stop", "--local"]).output();
        let _ = self.command(&["supervisor", "stop"]).output();
    }
}
