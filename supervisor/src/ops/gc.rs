//! `gc`: drops the undo records and spares that have expired, or all of them, and empties the trash.

use ccam_protocol::{Code, Collected, Details, Error, request};
use ccam_state::Ready;

use crate::destroy::{record, sweep};
use crate::failure::{Result, count};
use crate::host::{Host, now};
use crate::requester::Requester;
use crate::spares;

pub fn run(host: &Host, requester: &Requester, request: &request::Gc) -> Result<Collected> {
    let mut records = record::list(host)?;
    records.retain(|record| request.all || record.expires_at <= now());
    if request.all && !request.confirm && !records.is_empty() {
        return Err(Error::new(
            Code::Confirm,
            format!("dropping {} cannot be undone", count(records.len(), "undo record")),
        )
        .hint("add --yes; on the socket, send `confirm: true`")
        .details(Details::Records { records }));
    }
    let condemned = sweep::condemn(host, records.iter().map(|record| record.id))?;
    records.retain(|record| condemned.contains(&record.id));
    let spares = retire_spares(host, |expires_at| request.all || expires_at <= now())?;
    let bytes = records.iter().map(|record| record.bytes).chain(spares.iter().map(|spare| spare.bytes)).sum();
    Ok(Collected {
        records: records.len() as u64,
        spares: spares.len() as u64,
        bytes,
        notices: sweep::sweep(host, requester)?,
    })
}

/// A spare lasts as long as an undo record. One that can no longer be used goes at once.
fn retire_spares(host: &Host, has_expired: impl Fn(i64) -> bool) -> Result<Vec<Ready>> {
    let settings = host.settings()?;
    let (lifetime, are_off) = (i64::from(settings.undo_days()?) * 24 * 3600, settings.spares()? == 0);
    spares::retire(host, |spare| are_off || !spare.git_dir.is_dir() || has_expired(spare.created_at + lifetime))
}

/// What the daemon does by itself, at its start and after each verb that saves. An idle one never wakes for it.
pub fn tidy(host: &Host, requester: &Requester) {
    let mut records = record::list(host).unwrap_or_default();
    // However short the setting, the record that a verb has just named must outlive that verb.
    records.retain(|record| record.expires_at.max(record.created_at + 3600) <= now());
    let swept = sweep::condemn(host, records.iter().map(|record| record.id))
        .and_then(|_| sweep::sweep(host, requester))
        .and_then(|notices| retire_spares(host, |expires_at| expires_at + 3600 <= now()).map(|_| notices));
    match swept {
        Ok(notices) => notices.iter().for_each(|notice| tracing::warn!("{}", notice.message)),
        Err(failure) => tracing::warn!("{failure}"),
    }
}
