//! The events that go to every subscriber.

use std::sync::Arc;

use ccam_protocol::Event;
use tokio::sync::broadcast;

/// How far a subscriber may fall behind before it is told that it lagged.
const BACKLOG: usize = 1024;

pub struct Events(broadcast::Sender<Arc<Event>>);

impl Default for Events {
    fn default() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }
}

impl Events {
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Event>> {
        self.0.subscribe()
    }

    pub fn has_subscribers(&self) -> bool {
        self.0.receiver_count() > 0
    }

    pub fn publish(&self, event: Event) {
        let _ = self.0.send(event.into());
    }
}
