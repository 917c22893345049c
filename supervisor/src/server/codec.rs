//! One connection's bytes, as bincode frames or as JSON lines. The first byte says which.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use ccam_protocol::wire::{self, Frame, Hello, MAX_REQUEST};
use ccam_protocol::{Call, Code, Error, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::unread;
use crate::failure::Result;

/// For the rest of a request, once it has begun.
const READ_DEADLINE: Duration = Duration::from_secs(5);
/// For a client to take a reply. A subscriber has no deadline: it lags instead.
const WRITE_DEADLINE: Duration = Duration::from_secs(30);
/// A request beyond this size needs one of the few places for large ones, which caps the memory that clients can pin.
const SMALL_REQUEST: usize = 32 << 10;
static LARGE_REQUESTS: Semaphore = Semaphore::const_new(16);

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Binary,
    Json,
}

pub struct Codec {
    stream: BufReader<UnixStream>,
    dialect: Dialect,
}

pub enum Incoming {
    Call(Call),
    /// The request was refused, and the next one can still be read.
    Refused(Error),
    /// The request was refused, and where the next one starts is unknown.
    Lost(Error),
    Closed,
}

impl Codec {
    /// `None` for a client that left without a word, or that speaks another version.
    pub async fn open(stream: UnixStream) -> io::Result<Option<Self>> {
        let mut stream = BufReader::new(stream);
        let Some(&first) = stream.fill_buf().await?.first() else { return Ok(None) };
        if first != wire::MAGIC[0] {
            return Ok(Some(Self { stream, dialect: Dialect::Json }));
        }
        let mut theirs = [0; Hello::LEN];
        timeout(READ_DEADLINE, stream.read_exact(&mut theirs)).await??;
        stream.write_all(&Hello::ours().to_bytes()).await?;
        match Hello::from_bytes(&theirs) {
            Ok(hello) if hello.version == wire::VERSION => Ok(Some(Self { stream, dialect: Dialect::Binary })),
            // It may stop this daemon, and learns of its exit when the connection closes.
            Ok(_) => tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(|_| None),
            Err(_) => Ok(None),
        }
    }

    pub async fn read(&mut self) -> Incoming {
        loop {
            match self.stream.fill_buf().await {
                Ok([b'\n' | b'\r' | b' ' | b'\t', ..]) if self.dialect == Dialect::Json => self.stream.consume(1),
                Ok([_, ..]) => break,
                Ok([]) | Err(_) => return Incoming::Closed,
            }
        }
        let cut_short = |how: &str| {
            Error::new(Code::Protocol, format!("the request {how}"))
                .hint("send it whole; end a JSON line with a newline")
        };
        match timeout(READ_DEADLINE, self.read_request()).await {
            Ok(Ok(Ok(body))) => {
                let call = if self.dialect == Dialect::Json { json::call(&body) } else { wire::decode_call(&body) };
                call.map_or_else(Incoming::Refused, Incoming::Call)
            }
            Ok(Ok(Err(error))) => Incoming::Lost(error),
            Ok(Err(_)) => Incoming::Lost(cut_short("was cut short")),
            Err(_) => Incoming::Lost(cut_short(&format!("was not finished in {} s", READ_DEADLINE.as_secs()))),
        }
    }

    async fn read_request(&mut self) -> io::Result<Result<Vec<u8>>> {
        let mut body = Vec::new();
        if self.dialect == Dialect::Binary {
            let length = match wire::length(self.stream.read_u32().await?.to_be_bytes(), MAX_REQUEST) {
                Ok(length) => length,
                Err(error) => return Ok(Err(error)),
            };
            let _place = if length > SMALL_REQUEST { LARGE_REQUESTS.acquire().await.ok() } else { None };
            body.resize(length, 0);
            return self.stream.read_exact(&mut body).await.map(|_| Ok(body));
        }
        (&mut self.stream).take(SMALL_REQUEST as u64).read_until(b'\n', &mut body).await?;
        if body.len() == SMALL_REQUEST && !body.ends_with(b"\n") {
            let _place = LARGE_REQUESTS.acquire().await;
            (&mut self.stream).take((MAX_REQUEST + 1 - SMALL_REQUEST) as u64).read_until(b'\n', &mut body).await?;
        }
        Ok(if body.len() > MAX_REQUEST { Err(wire::too_long(MAX_REQUEST)) } else { Ok(body) })
    }

    fn encode(&self, frame: &Frame) -> Vec<u8> {
        let line = |value: serde_json::Value| format!("{value}\n").into_bytes();
        match (self.dialect, frame) {
            (Dialect::Json, Frame::Event(event)) => line(json::event(event)),
            (Dialect::Json, Frame::Reply(result)) => line(json::reply(result)),
            (Dialect::Binary, _) => match wire::encode(frame) {
                Ok(bytes) if bytes.len() <= wire::MAX_REPLY => bytes,
                failed => {
                    self.encode(&Frame::Reply(Err(failed.err().unwrap_or_else(|| wire::too_long(wire::MAX_REPLY)))))
                }
            },
        }
    }

    pub async fn send(&mut self, frame: Frame) -> io::Result<()> {
        timeout(WRITE_DEADLINE, self.stream_out([frame])).await?
    }

    pub async fn stream_out(&mut self, frames: impl IntoIterator<Item = Frame>) -> io::Result<()> {
        let bytes = frames.into_iter().map(|frame| self.encode(&frame)).collect::<Vec<_>>().concat();
        tokio::select! {
            biased;
            written = self.stream.write_all(&bytes) => written,
            () = unread::eviction(bytes.len()) => Err(io::ErrorKind::TimedOut.into()),
        }
    }

    /// Completes when the client has gone. One that has only finished sending, as `socat` does, is still listening.
    pub fn hang_up(&self) -> io::Result<impl Future<Output = ()> + use<>> {
        let twin = UnixStream::from_std(self.stream.get_ref().as_fd().try_clone_to_owned()?.into())?;
        Ok(async move {
            while twin.ready(Interest::WRITABLE).await.is_ok_and(|ready| !ready.is_write_closed()) {
                // Forgets the readiness, so that the next wait is for a change.
                let _ = twin.try_io(Interest::WRITABLE, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
            }
        })
    }
}
