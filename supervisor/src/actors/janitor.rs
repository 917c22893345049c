//! Starts all work that nobody waits for: a verb's chores, and tidying at the start, after a verb and at an expiry.
//!
//! It has one timer, set for the next undo record, spare or template to expire. With none, nothing wakes it.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;

use crate::host::{Host, now};
use crate::job::Chore;
use crate::requester::Requester;
use crate::undo::expiry;

pub fn start(host: Arc<Host>) {
    let tidied = host.clone();
    spawn_blocking(move || expiry::tidy(&tidied, &tidied.own_requester()));
    tokio::spawn(keep_time(host));
}

/// On the verb's thread, once its reply has gone. A chore may take long, so each gets a thread of its own.
pub fn after_verb(host: &Arc<Host>, requester: &Requester, chores: Vec<Chore>, leaves_records: bool) {
    for chore in chores {
        let host = host.clone();
        std::thread::spawn(move || chore(&host).inspect_err(|failure| tracing::info!("{failure}")));
    }
    if leaves_records {
        expiry::tidy(host, requester);
    }
}

async fn keep_time(host: Arc<Host>) {
    // What was due at the last tidying and is still there cannot go yet, and must not make this spin.
    let mut tidied_at = host.daemon.started_at;
    loop {
        let reader = host.clone();
        let next =
            spawn_blocking(move || expiry::next_due(&reader, tidied_at).ok().flatten()).await.unwrap_or_default();
        let wait = next.map(|due| Duration::from_secs((due - now()).try_into().unwrap_or(0)));
        tokio::select! {
            () = host.expiry_changed.notified() => {}
            () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {
                tidied_at = now();
                let host = host.clone();
                let _ = spawn_blocking(move || expiry::tidy(&host, &host.own_requester())).await;
            }
        }
    }
}
