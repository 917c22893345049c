//! `purge`: deletes a lane's finished sessions. It touches no file of the lane, so it waits for no operation on it.

use ccam_protocol::{Action, Details, LaneId, PurgePreflight, Purged, request};
use ccam_state::{Ledger, SessionId, StoreError, StoredLane};
use sha2::{Digest, Sha256};

use crate::agents::{Presence, archive, status};
use crate::failure::Result;
use crate::host::{Host, label};

pub fn preflight(host: &Host, id: LaneId) -> Result<PurgePreflight> {
    let (lane, live) = (host.lane(id)?, status::live(host, id)?);
    archive::read(host, id, |ledger| Ok(count(ledger, &lane, &live)?.1))
}

pub fn run(host: &Host, id: LaneId, request: &request::Purge) -> Result<Purged> {
    let lane = host.lane(id)?;
    archive::upkeep(host, |history| {
        archive::count_tokens(history, id)?;
        // Nothing is archived from here on, so no session that this misses has a row.
        let live = status::live(host, id)?;
        let (finished, report) = history.transact(|ledger| count(ledger, &lane, &live))?;
        let PurgePreflight { slug, counts, active_session_skipped, .. } = check(&lane, report, request)?;
        history.transact(|ledger| finished.iter().try_for_each(|&session| ledger.delete_session(session)))?;
        history.optimize()?;
        Ok(Purged { lane: id, slug, counts, active_session_skipped, reclaimable_bytes: history.reclaimable_bytes()? })
    })
}

fn count(
    ledger: &Ledger,
    lane: &StoredLane,
    live: &[Presence],
) -> Result<(Vec<SessionId>, PurgePreflight), StoreError> {
    let mut sessions = ledger.session_names(lane.id)?;
    sessions.retain(|(_, agent, name)| !live.iter().any(|presence| presence.is(*agent, name)));
    let finished: Vec<_> = sessions.into_iter().map(|(id, ..)| id).collect();
    let counts = ledger.measure(&finished)?;
    let numbers = [lane.id.0.into(), counts.events, counts.token_rows].into_iter();
    let numbers = numbers.chain(finished.iter().map(|session| session.0.into()));
    let digest = Sha256::digest(numbers.flat_map(u64::to_be_bytes).collect::<Vec<_>>());
    let report = PurgePreflight {
        action: Action::Purge,
        lane: lane.id,
        slug: lane.slug.clone(),
        counts,
        active_session_skipped: !live.is_empty(),
        fingerprint: format!("{:.16}", hex::encode(digest)),
    };
    Ok((finished, report))
}

fn check(lane: &StoredLane, report: PurgePreflight, request: &request::Purge) -> Result<PurgePreflight> {
    let attempt = format!("cannot purge {}", label(lane));
    let error = if request.expect.as_ref().is_some_and(|expected| *expected != report.fingerprint) {
        crate::consent::stale(&attempt)
    } else if !request.confirm {
        crate::consent::unconfirmed(&attempt)
    } else {
        return Ok(report);
    };
    Err(error.details(Details::Purge(report)))
}
