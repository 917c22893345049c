//! `vacuum`: gives the history's free space back to the disk.

use ccam_protocol::Vacuumed;

use crate::agents::archive;
use crate::failure::Result;
use crate::host::Host;

pub fn run(host: &Host) -> Result<Vacuumed> {
    archive::upkeep(host, |history| {
        let bytes_before = history.bytes()?;
        history.vacuum()?;
        Ok(Vacuumed { bytes_before, bytes_after: history.bytes()? })
    })
}
