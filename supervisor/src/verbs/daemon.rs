//! `daemon status`.

use ccam_protocol::{DaemonStatus, wire};
use ccam_state::Content;

use crate::databases::templates;
use crate::failure::Result;
use crate::host::Host;
use crate::repository::spares;

pub fn status(host: &Host) -> Result<DaemonStatus> {
    let (spares, templates) = (spares::ready(host), templates::all(host)?);
    let count = |content: Content| spares.iter().filter(|(_, ready)| ready.content == content).count() as u64;
    Ok(DaemonStatus {
        pid: std::process::id(),
        socket: host.daemon.socket.clone(),
        root: host.root.path().into(),
        version: env!("CARGO_PKG_VERSION").into(),
        protocol: wire::VERSION,
        started_at: host.daemon.started_at,
        lanes: host.records()?.len() as u64,
        spares: count(Content::Checkout),
        spare_installs: count(Content::SpareInstall),
        spare_bytes: spares.iter().map(|(_, ready)| ready.bytes).sum(),
        templates: templates.len() as u64,
        template_bytes: templates.iter().map(|template| template.bytes).sum(),
    })
}
