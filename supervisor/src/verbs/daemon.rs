//! `daemon status`.

use ccam_protocol::{DaemonStatus, wire};

use crate::failure::Result;
use crate::host::Host;

pub fn status(host: &Host) -> Result<DaemonStatus> {
    Ok(DaemonStatus {
        pid: std::process::id(),
        socket: host.daemon.socket.clone(),
        root: host.root.path().into(),
        version: env!("CARGO_PKG_VERSION").into(),
        protocol: wire::VERSION,
        started_at: host.daemon.started_at,
        lanes: host.records()?.len() as u64,
        spares: host.store.read(|tables| tables.spares())?.iter().filter(|(_, ready)| ready.is_some()).count() as u64,
    })
}
