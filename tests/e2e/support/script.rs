//! A client that speaks JSON lines on the socket, as a script would.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::Value;

use super::World;

pub struct Script(pub BufReader<UnixStream>);

impl Script {
    /// Starts the daemon if need be.
    pub fn connect(world: &World) -> Self {
        Self::to(world.data(&["daemon", "start"])["socket"].as_str().unwrap())
    }

    pub fn to(socket: &str) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self(BufReader::new(stream))
    }

    /// The daemon may hang up before it has read everything, so a failure is left for the next read to show.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let _ = self.0.get_mut().write_all(bytes.as_ref());
    }

    /// `Null` once the daemon has hung up.
    pub fn line(&mut self) -> Value {
        let mut line = String::new();
        let _ = self.0.read_line(&mut line);
        serde_json::from_str(&line).unwrap_or_default()
    }

    pub fn ask(&mut self, request: impl std::fmt::Display) -> Value {
        self.send(format!("{request}\n"));
        self.line()
    }
}
