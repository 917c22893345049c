//! When undo records, spares and templates expire, and dropping them then.

use ccam_protocol::{Timestamp, UndoRecord};
use ccam_state::Ready;

use super::{record, sweep};
use crate::databases::templates;
use crate::failure::Result;
use crate::host::{Host, now};
use crate::repository::spares;
use crate::requester::Requester;

/// However short the setting, the record that a verb has just named must outlive that verb.
const SHORTEST_LIFE: i64 = 3600;

/// One that can no longer be used goes at once.
pub fn retire_spares(host: &Host, has_expired: impl Fn(&Ready) -> bool) -> Result<Vec<Ready>> {
    let are_off = host.settings()?.spares()? == 0;
    spares::retire(host, |spare| are_off || !spare.git_dir.is_dir() || has_expired(spare))
}

/// What the daemon does by itself: at its start, after each verb that saves, and when something is due.
pub fn tidy(host: &Host, requester: &Requester) {
    // Without settings nothing is due, and the trash is still emptied.
    let life = unattended_life(host).ok();
    let is_due = |created_at| life.is_some_and(|life| created_at + life <= now());
    let mut due = record::list(host).unwrap_or_default();
    due.retain(|record| unattended_expiry(record) <= now());
    let swept = drop_records(host, due)
        .and_then(|_| templates::give_up(host, |template| is_due(template.created_at)))
        .and_then(|_| sweep::sweep(host, requester))
        .and_then(|notices| retire_spares(host, |spare| is_due(spare.created_at)).map(|_| notices));
    host.reserve_room();
    match swept {
        Ok(notices) => notices.iter().for_each(|notice| tracing::warn!("{}", notice.message)),
        Err(failure) => tracing::warn!("{failure}"),
    }
    host.expiry_changed.notify_one();
}

/// The first time later than `after` at which [`tidy`] has something to drop.
pub fn next_due(host: &Host, after: Timestamp) -> Result<Option<Timestamp>> {
    let life = unattended_life(host)?;
    let spares = host.store.read(|tables| tables.spares())?;
    let spares = spares.into_iter().filter_map(|(_, ready)| Some(ready?.created_at + life));
    let templates = templates::all(host)?.into_iter().map(|template| template.created_at + life);
    Ok(record::list(host)?
        .iter()
        .map(unattended_expiry)
        .chain(spares)
        .chain(templates)
        .filter(|due| *due > after)
        .min())
}

/// Marks them for the next sweep, and logs each. Returns those that were not in use.
pub fn drop_records(host: &Host, mut records: Vec<UndoRecord>) -> Result<Vec<UndoRecord>> {
    let condemned = sweep::condemn(host, records.iter().map(|record| record.id))?;
    records.retain(|record| condemned.contains(&record.id));
    for UndoRecord { id, slug, action, head, counts, .. } in &records {
        tracing::info!(%slug, action, head, ?counts, "undo record {id} has expired or was dropped");
    }
    Ok(records)
}

fn unattended_expiry(record: &UndoRecord) -> Timestamp {
    record.expires_at.max(record.created_at + SHORTEST_LIFE)
}

fn unattended_life(host: &Host) -> Result<i64> {
    Ok(host.lifetime()?.max(SHORTEST_LIFE))
}
