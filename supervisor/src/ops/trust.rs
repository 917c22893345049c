//! `trust`: lets a profile's content run unasked. Trust is for that exact content, in that one repository.

use std::path::{Path, PathBuf};

use ccam_protocol::{Kind, LaneId, Notice, Trusted};

use crate::failure::Result;
use crate::git::Git;
use crate::host::Host;
use crate::inspect::Checkout;
use crate::inspect::trust::digest;
pub use crate::inspect::trust::{is_granted, repository_of};
use crate::profile::Profile;
use crate::requester::Requester;

/// For the lane; without one, for the checkout that the caller is in.
pub fn run(host: &Host, requester: &Requester, lane: Option<LaneId>, revoke: bool) -> Result<Trusted> {
    let lane = lane.map(|id| host.lane(id)).transpose()?;
    let (top, repository) = match &lane {
        Some(lane) => (lane.cwd.clone(), repository_of(lane).to_owned()),
        None => checkout_here(requester)?,
    };
    if revoke {
        host.store.write(|tables| tables.revoke_trust(&repository))?;
        return Ok(Trusted { repository, profile: None, trusted: false, notices: Vec::new() });
    }
    let profile = Profile::require_in("this checkout", &top, Some(&repository))?;
    grant(host, &repository, &profile.dir)?;
    let rest = lane.filter(|lane| lane.kind == Kind::Managed).map(|lane| Notice {
        warning: false,
        message: format!("nothing was run: `ccamctl up {}` does the rest of the lane's set-up", lane.id),
    });
    Ok(Trusted { repository, profile: Some(profile.dir), trusted: true, notices: Vec::from_iter(rest) })
}

/// The top of the caller's worktree, and its repository.
pub fn checkout_here(requester: &Requester) -> Result<(PathBuf, PathBuf)> {
    let here = requester.resolve(None)?;
    let checkout = Checkout::around(&Git::find(&requester.env)?, &here)
        .map_err(|error| error.hint("run this inside a git repository or a lane"))?;
    Ok(checkout.map_or((here.clone(), here), |it| (it.path, it.worktrees.main().path)))
}

pub fn grant(host: &Host, repository: &Path, profile_dir: &Path) -> Result<()> {
    let digest = digest(profile_dir)?;
    if !host.store.read(|tables| tables.is_trusted(repository, &digest))? {
        host.store.write(|tables| tables.trust(repository, &digest))?;
    }
    Ok(())
}
