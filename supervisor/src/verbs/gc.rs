//! `gc`: drops the undo records, spares and templates that have expired, or all of them, and empties the trash.

use ccam_protocol::words::count;
use ccam_protocol::{Code, Collected, Details, Error, request};

use crate::consent::HOW_TO_CONFIRM;
use crate::databases::templates;
use crate::failure::Result;
use crate::host::{Host, now, release_room_if_full};
use crate::requester::Requester;
use crate::undo::expiry::{drop_records, retire_spares};
use crate::undo::{record, sweep};

pub fn run(host: &Host, requester: &Requester, request: &request::Gc) -> Result<Collected> {
    let mut records = record::list(host)?;
    records.retain(|record| request.all || record.expires_at <= now());
    if request.all && !request.confirm {
        let fact = match records.len() {
            0 => "cannot drop every spare without confirmation".into(),
            found => format!("dropping {} cannot be undone", count(found, "undo record")),
        };
        return Err(Error::new(Code::Confirm, fact).hint(HOW_TO_CONFIRM).details(Details::Records { records }));
    }
    release_room_if_full(&host.root);
    let records = drop_records(host, records)?;
    let lifetime = host.lifetime()?;
    if request.all {
        host.spares.interrupt_installs();
    }
    let templates = templates::give_up(host, |template| request.all || template.created_at + lifetime <= now())?;
    let spares = retire_spares(host, |spare| request.all || spare.created_at + lifetime <= now())?;
    let bytes = records.iter().map(|record| record.bytes).chain(spares.iter().map(|spare| spare.bytes));
    let bytes = bytes.chain(templates.iter().map(|template| template.bytes)).sum();
    Ok(Collected {
        records: records.len() as u64,
        spares: spares.len() as u64,
        templates: templates.len() as u64,
        bytes,
        notices: sweep::sweep(host, requester)?,
    })
}
