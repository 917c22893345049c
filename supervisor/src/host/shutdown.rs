//! Lets a daemon that is told to stop finish what it has begun.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::watch;

#[derive(Default)]
pub struct Shutdown {
    has_begun: AtomicBool,
    in_flight: watch::Sender<()>,
}

impl Shutdown {
    /// The daemon waits, for a while, until every one of these is dropped.
    pub fn in_flight(&self) -> impl Send + use<> {
        self.in_flight.subscribe()
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.load(Relaxed)
    }

    pub async fn drain(&self) {
        self.has_begun.store(true, Relaxed);
        self.in_flight.closed().await;
    }
}
