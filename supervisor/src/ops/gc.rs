//! `gc`: drops the undo records that have expired, or all of them, and empties the trash.

use ccam_protocol::{Code, Collected, Details, Error, request};

use crate::destroy::{record, sweep};
use crate::failure::{Result, count};
use crate::host::{Host, now};
use crate::requester::Requester;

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
    let bytes = records.iter().map(|record| record.bytes).sum();
    Ok(Collected { records: records.len() as u64, bytes, notices: sweep::sweep(host, requester)? })
}

/// What the daemon does by itself, at its start and after each verb that saves. An idle one never wakes for it.
pub fn tidy(host: &Host, requester: &Requester) {
    let mut records = record::list(host).unwrap_or_default();
    // However short the setting, the record that a verb has just named must outlive that verb.
    records.retain(|record| record.expires_at.max(record.created_at + 3600) <= now());
    let swept =
        sweep::condemn(host, records.iter().map(|record| record.id)).and_then(|_| sweep::sweep(host, requester));
    match swept {
        Ok(notices) => notices.iter().for_each(|notice| tracing::warn!("{}", notice.message)),
        Err(failure) => tracing::warn!("{failure}"),
    }
}
