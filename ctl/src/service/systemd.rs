//! The systemd user unit.

use std::process::Command;

use super::manager::ask_manager;
use crate::result::Result;

pub fn unit(program: &str, env: &[(String, String)]) -> String {
    let variables: String =
        env.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
    // The colon keeps systemd from expanding a `$` in the command.
    let program = quoted(&format!(":{program}"));
    format!(
        "\
[Unit]
Description=CCAM lanes daemon
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={program} --service
{variables}\
# Stacks stay in this unit's cgroup, and must outlive the daemon.
KillMode=process
OOMPolicy=continue
TasksMax=infinity
Restart=on-failure
RestartSec=1
# Status 1 is a refusal, such as a damaged database, that a restart cannot cure.
RestartPreventExitStatus=1

[Install]
WantedBy=default.target
"
    )
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}

pub fn enable(name: &str) -> Result {
    systemctl(&["daemon-reload"])?;
    systemctl(&["enable", name])
}

pub fn systemctl(args: &[&str]) -> Result {
    ask_manager(Command::new("systemctl").arg("--user").args(args))
}
