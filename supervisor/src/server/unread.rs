//! A cap on the memory held by output that clients have not taken. Whoever has kept the daemon waiting longest goes.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::oneshot;

const MAX_BYTES: usize = 32 << 20;
/// The limit on connections caps anything up to this size.
const SMALL: usize = 32 << 10;

/// Oldest first. Dropping a sender evicts its client.
static WAITING: Mutex<VecDeque<(usize, oneshot::Sender<()>)>> = Mutex::new(VecDeque::new());

/// Counts `size` bytes until it is dropped, and completes if newer output needs the room.
pub async fn eviction(size: usize) {
    if size <= SMALL {
        return std::future::pending().await;
    }
    let (place, evicted) = oneshot::channel();
    {
        let mut waiting = WAITING.lock();
        waiting.retain(|(_, place)| !place.is_closed());
        let mut total = size + waiting.iter().map(|(size, _)| size).sum::<usize>();
        while total > MAX_BYTES
            && let Some((freed, _)) = waiting.pop_front()
        {
            total -= freed;
        }
        waiting.push_back((size, place));
    }
    let _ = evicted.await;
}
