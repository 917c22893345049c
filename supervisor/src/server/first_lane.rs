//! After `profile init` and `trust`: starts a repository's spares, so that its first lane need not wait either.

use std::path::PathBuf;
use std::sync::Arc;

use ccam_protocol::request;

use crate::actors::janitor;
use crate::failure::{Result, internal};
use crate::host::Host;
use crate::profile::Profile;
use crate::requester::Requester;
use crate::verbs::add;

/// A failure costs the first lane nothing but time, so it is only logged.
pub async fn prepare(host: Arc<Host>, requester: Requester, profile: PathBuf) {
    let started = tokio::task::spawn_blocking(move || start_spares(&host, &requester, profile)).await;
    if let Err(failure) = started.map_err(internal).flatten() {
        tracing::info!("{failure}");
    }
}

/// Only for a profile whose install can be kept.
fn start_spares(host: &Arc<Host>, requester: &Requester, profile: PathBuf) -> Result<()> {
    if Profile::read(profile.clone())?.keys.install_inputs.is_empty() {
        return Ok(());
    }
    let request = request::Add { title: Some("first".into()), repo: Some(profile), ..Default::default() };
    let chores = add::examine(host, requester, request)?.spares_for_first_lane(host, requester)?;
    janitor::after_verb(host, requester, chores, false);
    Ok(())
}
