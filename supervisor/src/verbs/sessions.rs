//! `sessions`: a lane's history, with what is live now.

use ccam_protocol::{LaneId, Session};

use crate::agents::{archive, status};
use crate::failure::Result;
use crate::host::Host;

pub fn run(host: &Host, lane: LaneId) -> Result<Vec<Session>> {
    let mut sessions = archive::read(host, lane, |ledger| ledger.sessions(lane))?;
    for presence in status::live(host, lane)? {
        if let Some(session) = sessions.iter_mut().find(|session| presence.is(session.agent, &session.id)) {
            (session.live, session.status, session.ended_at) = (true, presence.status, None);
            session.pid = presence.identity().map(|process| process.pid);
        }
    }
    Ok(sessions)
}
