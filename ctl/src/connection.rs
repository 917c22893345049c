//! One connection to a daemon that is known to run as our user.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use ccam_protocol::wire::{self, Frame, Hello};
use ccam_protocol::{Code, Error};
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericFilePath, Stream};

use crate::result::Result;

pub struct Connection {
    reader: BufReader<Stream>,
    /// The pid at the other end, where the system tells it.
    pub peer_pid: Option<i32>,
}

impl Connection {
    /// `None` if nothing listens there.
    pub fn open(socket: &Path) -> Result<Option<Self>> {
        let failed = |cause| cannot_connect(socket, &cause);
        let stream = match socket.to_fs_name::<GenericFilePath>().and_then(Stream::connect) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
                return Ok(None);
            }
            connected => connected.map_err(failed)?,
        };
        let (peer_uid, peer_pid) = peer(&stream).map_err(failed)?;
        if peer_uid != Some(nix::unistd::geteuid().as_raw()) {
            return Err(Error::new(Code::NoDaemon, format!("another user is listening on {}", socket.display()))
                .hint("set LANES_ROOT or CCAM_SOCKET to a place of your own"));
        }
        Ok(Some(Self { reader: BufReader::new(stream), peer_pid }))
    }

    /// A second handle, with which another thread can end a read.
    pub fn socket(&self) -> io::Result<UnixStream> {
        let Stream::UdSocket(stream) = self.reader.get_ref();
        stream.as_fd().try_clone_to_owned().map(UnixStream::from)
    }

    /// A write fails only once the daemon has closed. What it said before that explains why, so the next read reports.
    pub fn write(&mut self, bytes: &[u8]) {
        let _ = self.reader.get_mut().write_all(bytes);
    }

    /// `None` if the daemon closed without a word, as one does that is just exiting.
    pub fn hello(&mut self) -> Result<Option<Hello>> {
        let mut bytes = [0; Hello::LEN];
        self.reader.read_exact(&mut bytes).ok().map(|()| Hello::from_bytes(&bytes)).transpose()
    }

    /// `None` once the daemon has gone.
    pub fn frame(&mut self) -> Result<Option<Frame>> {
        let mut prefix = [0; 4];
        if self.reader.read_exact(&mut prefix).is_err() {
            return Ok(None);
        }
        let mut body = vec![0; wire::length(prefix, wire::MAX_REPLY)?];
        self.reader.read_exact(&mut body).ok().map(|()| wire::decode_frame(&body)).transpose()
    }

    /// Whether the daemon speaks or closes within `patience`.
    pub fn stirs_within(&mut self, patience: Duration) -> bool {
        // A timeout of zero would mean none.
        let _ = self.reader.get_ref().set_recv_timeout(Some(patience.max(Duration::from_millis(1))));
        let outcome = loop {
            match self.reader.fill_buf().map(drop).map_err(|cause| cause.kind()) {
                Err(ErrorKind::Interrupted) => {}
                outcome => break outcome,
            }
        };
        let _ = self.reader.get_ref().set_recv_timeout(None);
        !matches!(outcome, Err(ErrorKind::WouldBlock | ErrorKind::TimedOut))
    }

    /// Whether the daemon closes, without falling silent for longer than `patience` first.
    pub fn closes_within(&mut self, patience: Duration) -> bool {
        while self.stirs_within(patience) {
            match self.reader.buffer().len() {
                0 => return true,
                unread => self.reader.consume(unread),
            }
        }
        false
    }
}

/// Its uid and pid. Seen from an agent's sandbox the pid is 0, which `peer_creds` takes for a broken connection.
#[cfg(target_os = "linux")]
fn peer(Stream::UdSocket(stream): &Stream) -> io::Result<(Option<u32>, Option<i32>)> {
    let peer = nix::sys::socket::getsockopt(stream.inner(), nix::sys::socket::sockopt::PeerCredentials)?;
    Ok((Some(peer.uid()), Some(peer.pid())))
}

#[cfg(not(target_os = "linux"))]
fn peer(stream: &Stream) -> io::Result<(Option<u32>, Option<i32>)> {
    stream.peer_creds().map(|peer| (peer.euid(), peer.pid()))
}

fn cannot_connect(socket: &Path, cause: &io::Error) -> Error {
    let error = Error::new(Code::NoDaemon, format!("cannot connect to {}: {cause}", socket.display()));
    error.hint(match cause.kind() {
        ErrorKind::PermissionDenied => {
            "a sandbox probably blocks the socket; in Claude Code, list it in sandbox.network.allowUnixSockets on \
             macOS, or set sandbox.network.allowAllUnixSockets on Linux; in Codex, set \
             sandbox_workspace_write.network_access"
        }
        _ => "check LANES_ROOT and CCAM_SOCKET",
    })
}
