//! Waits for a hook to ring, an agent to exit, or a session without a pid to fall silent. Nothing else wakes it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::stat::Mode;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::Notify;
use tokio::task::{JoinSet, spawn_blocking};

use super::{Presence, archive, ingest, status};
use crate::failure::{Context, Result};
use crate::files;
use crate::host::{Host, now_ns};

/// Without a bell, as on a filesystem that has no FIFOs, reports are still ingested before each answer.
pub async fn run(host: Arc<Host>) {
    let (mut bell, _kept_open) = match hang_bell(&host) {
        Ok(ends) => ends,
        Err(failure) => return tracing::warn!("{failure}"),
    };
    let to_archive = Arc::new(Notify::new());
    tokio::spawn(keep_archiving(host.clone(), to_archive.clone()));
    let (mut watched, mut exits, mut rings) = (HashSet::new(), JoinSet::new(), vec![0; 4096]);
    loop {
        let ingester = host.clone();
        let looked = spawn_blocking(move || {
            ingest::catch_up(&ingester);
            status::all_live(&ingester).unwrap_or_default()
        });
        let live = looked.await.unwrap_or_default();
        to_archive.notify_one();
        for process in live.iter().filter_map(Presence::identity).filter(|it| watched.insert((*it).clone())).cloned() {
            exits.spawn(async move {
                process.exited().await;
                process
            });
        }
        let silence = live.iter().filter_map(Presence::deadline_ns).min().map(|deadline_ns| deadline_ns - now_ns());
        let silence = silence.map(|ns| Duration::from_nanos(ns.try_into().unwrap_or(0)));
        tokio::select! {
            _ = bell.read(&mut rings) => {}
            Some(Ok(process)) = exits.join_next() => drop(watched.remove(&process)),
            () = tokio::time::sleep(silence.unwrap_or_default()), if silence.is_some() => {}
        }
    }
}

/// We hold a writing end too, or each hook that closed its own would leave the bell ringing for ever.
fn hang_bell(host: &Host) -> Result<(pipe::Receiver, pipe::Sender)> {
    let path = host.agents.from_hooks.bell();
    files::remove_file(&path)?;
    nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR).at("create", &path)?;
    let options = pipe::OpenOptions::new();
    Ok((options.open_receiver(&path).at("open", &path)?, options.open_sender(&path).at("open", &path)?))
}

async fn keep_archiving(host: Arc<Host>, due: Arc<Notify>) {
    let mut last_failure = None;
    loop {
        due.notified().await;
        if !host.agents.to_archive.path().exists() {
            continue;
        }
        let host = host.clone();
        let failure = spawn_blocking(move || archive::store(&host)).await.ok().and_then(Result::err);
        // A damaged file would otherwise add a line to the log for every tool call.
        if let Some(failure) = failure.as_ref().filter(|_| failure != last_failure) {
            tracing::warn!("{failure}");
        }
        last_failure = failure;
    }
}
