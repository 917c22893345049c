//! Requests and replies: finds a daemon of our version, starting or replacing one if it must.

use std::cmp::Ordering;
use std::time::Duration;

use ccam_protocol::wire::{self, Frame, Hello};
use ccam_protocol::{Call, Code, Error, Event, Reply};

use crate::connection::Connection;
use crate::launch;
use crate::render::Progress;
use crate::result::Result;
use crate::site::Site;

/// Enough to replace an old daemon, and to lose a race with one that is exiting.
const MAX_LAUNCHES: usize = 3;
const GREETING_PATIENCE: Duration = Duration::from_secs(3);

/// In every case but `Taken` the request was not acted on, so it is safe to send again.
enum Offer {
    Taken(Connection),
    NoDaemon,
    OlderDaemon,
}

/// Hands the call to the daemon, whose answer is then to be read from the connection.
pub fn send(site: &Site, call: &Call) -> Result<Connection> {
    send_or_else(site, call, &mut |_| Ok(()))
}

/// Is given the fact if the daemon does not greet us soon. The wait goes on unless it fails.
type OnSilence<'a> = &'a mut dyn FnMut(Error) -> Result;

pub fn send_or_else(site: &Site, call: &Call, on_silence: OnSilence) -> Result<Connection> {
    let opening = opening(call)?;
    for launches in 0.. {
        match offer(site, &opening, on_silence)? {
            Offer::Taken(connection) => return Ok(connection),
            _ if launches == MAX_LAUNCHES => break,
            Offer::NoDaemon => launch::start(site)?,
            Offer::OlderDaemon => launch::restart(site)?,
        }
    }
    Err(Error::new(Code::NoDaemon, format!("no daemon of this version answers on {}", site.socket.display()))
        .hint(format!("install ccamd and ccamctl together; the daemon's log is {}", site.root.daemon_log().display())))
}

pub fn call_quietly(site: &Site, call: &Call) -> Result<Reply> {
    watch(&mut send(site, call)?, drop)
}

/// Neither starts a daemon nor replaces one.
pub fn call_if_running(site: &Site, call: &Call) -> Result<Reply> {
    watch(&mut send_if_running(site, call)?, drop)
}

pub fn send_if_running(site: &Site, call: &Call) -> Result<Connection> {
    match offer(site, &opening(call)?, &mut |_| Ok(()))? {
        Offer::Taken(connection) => Ok(connection),
        Offer::NoDaemon => Err(not_running(site)),
        Offer::OlderDaemon => Err(Error::new(Code::Protocol, "the running daemon is older than this ccamctl")
            .hint("run `ccamctl daemon restart`; stacks keep running")),
    }
}

pub fn reply(connection: &mut Connection, progress: &mut Progress) -> Result<Reply> {
    loop {
        if progress.patience().is_some_and(|patience| patience.is_zero() || !connection.stirs_within(patience)) {
            progress.spin();
        }
        match connection.frame()?.ok_or_else(lost)? {
            Frame::Event(event) => progress.show(&event),
            Frame::Reply(reply) => return reply.map_err(|error| progress.without_repeats(error)),
        }
    }
}

pub fn stream(site: &Site, call: &Call) -> Result<(Reply, impl Iterator<Item = Result<Event>> + use<>)> {
    let mut connection = send(site, call)?;
    let reply = watch(&mut connection, drop)?;
    Ok((reply, std::iter::from_fn(move || Some(event(&mut connection)))))
}

/// The next of the events that follow a reply.
pub fn event(connection: &mut Connection) -> Result<Event> {
    match connection.frame()? {
        Some(Frame::Event(event)) => Ok(event),
        Some(Frame::Reply(Err(error))) => Err(error),
        _ => {
            Err(Error::new(Code::NoDaemon, "the daemon has gone away")
                .hint("run the command again; stacks keep running"))
        }
    }
}

/// The reply. The events ahead of it go to `on_event`.
pub fn watch(connection: &mut Connection, mut on_event: impl FnMut(Event)) -> Result<Reply> {
    loop {
        match connection.frame()?.ok_or_else(lost)? {
            Frame::Event(event) => on_event(event),
            Frame::Reply(reply) => return reply,
        }
    }
}

pub fn not_running(site: &Site) -> Error {
    Error::new(Code::NoDaemon, format!("no daemon is running for {}", site.root.path().display()))
        .hint("any other command starts it, as does `ccamctl daemon start`")
}

/// Our handshake and the request, so that one write sends both.
fn opening(call: &Call) -> Result<Vec<u8>> {
    let frame = wire::encode(call)?;
    if frame.len() - size_of::<u32>() > wire::MAX_REQUEST {
        return Err(wire::too_long(wire::MAX_REQUEST));
    }
    Ok([Hello::ours().to_bytes(), frame].concat())
}

fn offer(site: &Site, opening: &[u8], on_silence: OnSilence) -> Result<Offer> {
    let Some(mut connection) = Connection::open(&site.socket)? else { return Ok(Offer::NoDaemon) };
    connection.write(opening);
    if !connection.stirs_within(GREETING_PATIENCE) {
        let pid = connection.peer_pid.map_or("PID".into(), |pid| pid.to_string());
        let silence = Error::new(Code::NoDaemon, format!("the daemon on {} does not answer", site.socket.display()));
        on_silence(silence.hint(format!("if it was suspended, `kill -CONT {pid}` wakes it")))?;
    }
    let Some(hello) = connection.hello()? else { return Ok(Offer::NoDaemon) };
    match hello.version.cmp(&wire::VERSION) {
        Ordering::Equal => Ok(Offer::Taken(connection)),
        Ordering::Less => Ok(Offer::OlderDaemon),
        Ordering::Greater => Err(Error::new(Code::NoDaemon, "the running daemon is newer than this ccamctl")
            .hint(format!("upgrade ccamctl: it speaks protocol {}, and the daemon {}", wire::VERSION, hello.version))),
    }
}

fn lost() -> Error {
    Error::new(Code::NoDaemon, "the daemon went away before it answered")
        .hint("the operation is finished or rolled back when the daemon next starts; check with `ccamctl list`")
}
