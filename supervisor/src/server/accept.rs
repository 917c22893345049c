//! Accepts the owner's connections, up to a limit.

use std::sync::Arc;
use std::time::Duration;

use ccam_protocol::{Code, Error};
use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::os::unix::uds_local_socket::tokio::Listener;
use tokio::net::UnixStream;
use tokio::sync::Semaphore;

use super::{Server, connection};

pub const MAX_CONNECTIONS: usize = 1024;

/// How many clients at once are told that there is no room. Any more are just hung up on.
pub const MAX_TURNED_AWAY: usize = 64;

/// Out of descriptors, `accept` fails at once, and would spin.
pub const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

impl Server {
    pub async fn serve(&self, listener: Listener) -> ! {
        let (seats, doorway) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), Arc::new(Semaphore::new(MAX_TURNED_AWAY)));
        loop {
            let stream = match listener.accept().await {
                Ok(stream) => UnixStream::from(stream),
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(ACCEPT_BACKOFF).await;
                    continue;
                }
            };
            let Some(peer) = stream.peer_cred().ok().filter(|peer| peer.uid() == nix::unistd::geteuid().as_raw())
            else {
                tracing::warn!("refused a connection from another user");
                continue;
            };
            let server = self.clone();
            if let Ok(seat) = seats.clone().try_acquire_owned() {
                tokio::spawn(async move { (connection::serve(server, stream, peer.pid()).await, drop(seat)) });
            } else if let Ok(place) = doorway.clone().try_acquire_owned() {
                let error =
                    Error::new(Code::Busy, format!("the daemon has its limit of {MAX_CONNECTIONS} connections"))
                        .hint("close some, and try again");
                tokio::spawn(async move { (connection::turn_away(stream, error).await, drop(place)) });
            }
        }
    }
}
