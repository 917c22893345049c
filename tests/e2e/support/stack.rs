//! Shortcuts for tests of stacks and hooks.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Background, World, eventually, is_listening, set_mode, write};

/// Shell that says it has arrived, in `~/arrived`, and waits for [`World::open_gate`].
pub const GATE: &str =
    r#"echo $$ >"$HOME/arrived"; until [ -e "$HOME/gate" ] || [ ! -d "$HOME" ]; do sleep 0.01; done"#;

impl World {
    /// A world with this profile, and the lane `a`.
    pub fn with_lane(keys: &str, hooks: &[(&str, &str)]) -> Self {
        let world = Self::new();
        world.profile(keys, hooks);
        world.add("a");
        world
    }

    pub fn background(&self, args: &[&str]) -> Background {
        Background::start(self.command(&["--json"]).args(args))
    }

    /// Waits for a script to write a pid into this file in the home.
    #[track_caller]
    pub fn await_pid(&self, file: &str) -> i64 {
        let pid = || std::fs::read_to_string(self.home.join(file)).ok()?.trim().parse().ok();
        eventually(&format!("{file} holds a pid"), || pid().is_some());
        pid().unwrap()
    }

    pub fn open_gate(&self) {
        write(self.home.join("gate"), "");
    }

    /// The first slot's `run` or `logs`.
    pub fn slot_dir(&self, name: &str) -> PathBuf {
        self.root.join(".state/lane1").join(name)
    }

    /// A server that no lane started.
    pub fn stranger(&self, port: u16, dir: &Path) -> Background {
        let args = ["-m", "http.server", &port.to_string(), "--bind", "127.0.0.1"];
        let server = Background::start(self.program("python3").args(args).current_dir(dir));
        eventually("the stranger listens", || is_listening(port));
        server
    }
}

pub fn write_script(path: impl AsRef<Path>, body: &str) {
    write(&path, format!("#!/bin/sh\n{body}\n"));
    set_mode(path, 0o755);
}

#[track_caller]
pub fn assert_mentions(value: &Value, text: impl AsRef<str>) {
    assert!(value.to_string().contains(text.as_ref()), "no {:?} in {value}", text.as_ref());
}
