//! One client: requests in, one at a time, and a reply for each.

use std::io;
use std::time::Duration;

use ccam_protocol::wire::Frame;
use ccam_protocol::{Call, Error};
use tokio::net::UnixStream;

use super::Server;
use super::codec::{Codec, Incoming};
use super::dispatch::Answer;
use crate::failure::internal;
use crate::requester::Requester;

pub async fn serve(server: Server, stream: UnixStream, pid: Option<i32>) -> io::Result<()> {
    let Some(mut codec) = Codec::open(stream).await? else { return Ok(()) };
    loop {
        match codec.read().await {
            Incoming::Call(call) => answer(&server, &mut codec, call, pid).await?,
            Incoming::Refused(error) => codec.send(Frame::Reply(Err(error))).await?,
            Incoming::Lost(error) => return codec.send(Frame::Reply(Err(error))).await,
            Incoming::Closed => return Ok(()),
        }
    }
}

pub async fn turn_away(stream: UnixStream, error: Error) -> io::Result<()> {
    let Some(mut codec) = tokio::time::timeout(Duration::from_secs(1), Codec::open(stream)).await?? else {
        return Ok(());
    };
    codec.send(Frame::Reply(Err(error))).await
}

async fn answer(
    server: &Server,
    codec: &mut Codec,
    Call { request, caller }: Call,
    pid: Option<i32>,
) -> io::Result<()> {
    let in_flight = server.host.daemon.shutdown.in_flight();
    let mut requester = Requester::new(caller.env.unwrap_or_else(|| (*server.host.env).clone()), caller.cwd, pid);
    let mut progress = caller.progress.then(|| requester.follow_progress());
    // A task of its own, so that it goes on if the client leaves.
    let mut work = tokio::spawn(server.clone().dispatch(request, requester));
    let outcome = loop {
        let next_event = async { progress.as_mut()?.recv().await };
        tokio::select! {
            biased;
            Some(event) = next_event => codec.send(Frame::Event(event)).await?,
            outcome = &mut work => break outcome.unwrap_or_else(|panic| Err(internal(panic))),
        }
    };
    while let Some(event) = progress.as_mut().and_then(|progress| progress.try_recv().ok()) {
        codec.send(Frame::Event(event)).await?;
    }
    drop(progress);
    let (reply, stream) = match outcome {
        Ok(Answer { reply, stream }) => (Ok(reply), stream),
        Err(error) => (Err(error), None),
    };
    codec.send(Frame::Reply(reply)).await?;
    drop(in_flight);
    match stream {
        Some(stream) => stream.pour(codec).await.and(Err(io::ErrorKind::UnexpectedEof.into())),
        None => Ok(()),
    }
}
