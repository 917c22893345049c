//! One timer, set for the next undo record or spare to expire. With none in stock, nothing wakes it.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;

use crate::host::{Host, now};
use crate::undo::expiry;

pub async fn keep_time(host: Arc<Host>) {
    // What was due at the last tidying and is still there cannot go yet, and must not make this spin.
    let mut tidied_at = host.started_at;
    loop {
        let reader = host.clone();
        let next =
            spawn_blocking(move || expiry::next_due(&reader, tidied_at).ok().flatten()).await.unwrap_or_default();
        let wait = next.map(|due| Duration::from_secs((due - now()).try_into().unwrap_or(0)));
        tokio::select! {
            () = host.stock_changed.notified() => {}
            () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {
                tidied_at = now();
                let host = host.clone();
                let _ = spawn_blocking(move || expiry::tidy(&host, &host.own_requester())).await;
            }
        }
    }
}
