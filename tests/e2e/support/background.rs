//! A command that runs while the test goes on, and ends with it.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Outcome, eventually};

pub struct Background {
    child: Child,
    dir: TempDir,
}

impl Background {
    pub fn start(command: &mut Command) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let file = |name| std::fs::File::create(dir.path().join(name)).unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn().unwrap(), dir }
    }

    pub fn pid(&self) -> i64 {
        self.child.id().into()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The whole lines that it has printed so far.
    pub fn stdout(&self) -> String {
        let mut text = super::read(self.path("out"));
        text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
        text
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn await_output(&self, text: &str) {
        eventually(&format!("it prints {text}"), || self.stdout().contains(text));
    }

    pub fn stderr(&self) -> String {
        super::read(self.path("err"))
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        eventually("it exits", || self.has_exited());
        let status = self.child.wait().unwrap().code().unwrap_or(-1);
        Outcome { status, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
