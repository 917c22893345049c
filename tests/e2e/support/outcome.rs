//! How a command ended.

use std::process::{Command, Stdio};

use serde_json::Value;

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.stdin(Stdio::null()).output().unwrap().into()
    }

    /// Its stdout, trimmed.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout.trim_end().into()
    }

    /// The `data` of a command that was run with `--json`.
    #[track_caller]
    pub fn data(self) -> Value {
        serde_json::from_str::<Value>(&self.succeeded()).unwrap()["data"].take()
    }

    /// The `error` of a command that was run with `--json`.
    #[track_caller]
    pub fn error(self, code: &str, status: i32) -> Value {
        let error = serde_json::from_str::<Value>(&self.stdout).unwrap_or_default()["error"].take();
        assert_eq!((error["code"].as_str(), self.status), (Some(code), status), "{}{}", self.stdout, self.stderr);
        error
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
