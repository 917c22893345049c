//! What follows the reply to `events`, to `logs` with `follow`, and to `diff` with `hold`. None polls, and a slow
//! reader delays no one.

use std::io;
use std::sync::Arc;

use ccam_protocol::wire::Frame;
use ccam_protocol::{Event, LaneId, LogLine, StackState, Status};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, watch};

use super::Server;
use super::codec::Codec;
use crate::failure::Result;
use crate::files;
use crate::host::Host;
use crate::host::counts::Content;
use crate::stack::follow::Follower;

const LOG_INTERVAL: std::time::Duration = std::time::Duration::from_millis(100);

type Events = Receiver<Arc<Event>>;

pub enum Stream {
    /// Nothing is sent. The objects of a diff stay until the client leaves.
    Hold(Arc<Content>),
    /// With `git`, that host's watcher is kept up to date.
    Events { events: Events, lane: Option<LaneId>, git: Option<Arc<Host>> },
    Logs {
        events: Events,
        lane: LaneId,
        follower: Follower,
        written: Arc<Notify>,
        /// Without one, the logs are read again at intervals.
        watcher: Option<RecommendedWatcher>,
    },
}

impl Server {
    /// A lane that is starting has no folder for logs until it has its slot, so this waits for that.
    pub(super) async fn is_starting_in_a_slot(&self, id: LaneId, events: &mut Events) -> Result<bool> {
        loop {
            let lane = self.host.lane(id)?;
            let is_starting = lane.status == Status::Provisioning
                || matches!(self.lanes.recovered(id).await?.state, StackState::Installing | StackState::Starting);
            if !is_starting || lane.slot.is_some() {
                return Ok(is_starting);
            }
            while events.recv().await.is_ok_and(|event| event.lane() != Some(id)) {}
        }
    }
}

impl Stream {
    pub fn logs(events: Events, lane: LaneId, follower: Follower) -> Result<Self> {
        files::create_private_dir(&follower.folder())?;
        let written = Arc::new(Notify::new());
        let wake = written.clone();
        // Our own reading must not wake us.
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                wake.notify_one();
            }
        };
        let watch = |mut watcher: RecommendedWatcher| {
            watcher.watch(&follower.folder(), RecursiveMode::NonRecursive).map(|()| watcher)
        };
        // FSEvents reports a write only when the file is closed, and a keeper holds its log open.
        let reports_writes = cfg!(target_os = "linux") && crate::fault::checkpoint("logs:watching").is_ok();
        let watcher = reports_writes.then(|| notify::recommended_watcher(on_event).and_then(watch).ok()).flatten();
        Ok(Self::Logs { events, lane, follower, written, watcher })
    }

    /// Ends when the client leaves, or when the lane whose logs it follows is removed.
    pub async fn pour(self, codec: &mut Codec) -> io::Result<()> {
        let hang_up = codec.hang_up()?;
        let pouring = async {
            match self {
                Self::Hold(_content) => std::future::pending().await,
                Self::Events { events, lane, git: None } => pour_events(codec, events, lane, None).await,
                Self::Events { events, lane, git: Some(host) } => tokio::select! {
                    ended = pour_events(codec, events, lane, Some(host.watcher.subscribe())) => ended,
                    never = host.watcher.keep_up() => match never {},
                },
                Self::Logs { events, lane, follower, written, watcher } => tokio::select! {
                    failed = pour_logs(codec, lane, follower, watcher.is_some().then_some(&*written)) => failed,
                    () = removal(events, lane) => codec.send(Frame::Event(Event::LaneRemoved { lane })).await,
                },
            }
        };
        tokio::select! {
            ended = pouring => ended,
            () = hang_up => Ok(()),
        }
    }
}

async fn pour_events(
    codec: &mut Codec,
    mut events: Events,
    lane: Option<LaneId>,
    mut stirred: Option<watch::Receiver<()>>,
) -> io::Result<()> {
    loop {
        let next = tokio::select! {
            next = events.recv() => next,
            Some(()) = async { stirred.as_mut()?.changed().await.ok() } => Ok(Event::GitChanged {}.into()),
        };
        let event = match next {
            Ok(event) if lane.is_none() || event.lane().is_none_or(|id| Some(id) == lane) => Event::clone(&event),
            Ok(_) => continue,
            Err(RecvError::Lagged(missed)) => Event::Lagged { missed },
            Err(RecvError::Closed) => return Ok(()),
        };
        codec.stream_out([Frame::Event(event)]).await?;
    }
}

async fn pour_logs(
    codec: &mut Codec,
    lane: LaneId,
    mut follower: Follower,
    written: Option<&Notify>,
) -> io::Result<()> {
    loop {
        let (lines, has_more);
        ((lines, has_more), follower) = tokio::task::spawn_blocking(move || (follower.advance(), follower)).await?;
        let frame = |LogLine { service, line }| Frame::Event(Event::Log { lane, service, line });
        codec.stream_out(lines.into_iter().map(frame)).await?;
        match written {
            _ if has_more => {}
            Some(written) => written.notified().await,
            None => tokio::time::sleep(LOG_INTERVAL).await,
        }
    }
}

async fn removal(mut events: Events, lane: LaneId) {
    while !events.recv().await.is_ok_and(|event| *event == Event::LaneRemoved { lane }) {}
}
