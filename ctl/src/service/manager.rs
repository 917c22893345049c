//! Runs a command of systemd's or launchd's.

use std::process::{Command, Stdio};

use ccam_protocol::{Code, Error};

use crate::result::Result;

pub fn ask_manager(command: &mut Command) -> Result {
    let program = command.get_program().to_string_lossy().into_owned();
    let cause = match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(Error::new(Code::Io, format!("{program} failed: {cause}"))
        .hint("a service needs a running user manager; without one, the daemon still starts on demand"))
}
