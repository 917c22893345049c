//! The socket: it accepts the owner's connections, and turns requests into calls on actors and operations.

mod accept;
mod batch;
mod call;
mod codec;
mod connection;
mod dispatch;
mod first_lane;
mod merge;
mod stream;
mod trial;
mod unread;

use std::sync::Arc;

use crate::actors::Lanes;
use crate::host::Host;

pub use accept::MAX_CONNECTIONS;

#[derive(Clone)]
pub struct Server {
    pub host: Arc<Host>,
    pub lanes: Lanes,
}
