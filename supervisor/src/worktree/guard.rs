//! The guard. A [`Destroyable`] exists only if the lane is managed, lies inside the root, and is the linked worktree
//! that we made. No flag leads around it.

use std::path::Path;

use ccam_protocol::{Code, Error, Kind, Root, Verb, advice};
use ccam_state::{Record, StoredLane};

use super::Checkout;
use crate::failure::Result;
use crate::git::{Git, Location};
use crate::host::{Host, label, way_to_drop};
use crate::{files, parallel};

#[derive(Clone)]
pub struct Destroyable {
    record: Record,
    checkout: Checkout,
}

impl Destroyable {
    /// If the directory is gone, only kind and root are checked, and the checkout is not present.
    pub fn check(host: &Host, git: &Git, record: Record) -> Result<Self> {
        let lane = &record.lane;
        check_kind_and_root(host, lane)?;
        let refusal = |reason: &dyn std::fmt::Display| {
            Error::new(
                Code::NotWorktree,
                format!("{} is no longer the worktree of {}: {reason}", lane.cwd.display(), label(lane)),
            )
            .hint(advice![
                "if the repository has moved, run ",
                Verb::Repair,
                " in it; or drop the lane and keep its files with ",
                Verb::Forget.of(lane.id)
            ])
        };
        let git_dir = record.git_dir.as_deref().ok_or_else(|| refusal(&"it has no repository"))?;
        let Some(found) = files::lstat(&lane.cwd)? else {
            let checkout = Checkout::listed(git, git_dir, &lane.cwd)?.beside(&host.records()?);
            return Ok(Self { record, checkout });
        };
        if !found.is_dir() {
            return Err(refusal(&"it is a link or a file"));
        }
        let (checkout, seen_inside) =
            parallel::both(|| Checkout::listed(git, git_dir, &lane.cwd), || Location::of(&git.at(&lane.cwd)));
        let checkout = checkout.map_err(|error| refusal(&error))?.beside(&host.records()?);
        if checkout.admin_dir.is_none() {
            return Err(refusal(&"its repository does not list it"));
        } else if !checkout.is_at(&seen_inside.map_err(|error| refusal(&error))?) {
            return Err(refusal(&"git, run there, finds another repository"));
        }
        Ok(Self { record, checkout })
    }

    /// A folder that was adopted, or that other lanes were made from, must not go with the lane around it.
    pub fn check_holds_no_other_lane(&self, host: &Host) -> Result<()> {
        let is_inside = |path: &Path| path.starts_with(self.path());
        let depends = |other: &Record| {
            is_inside(&other.lane.cwd) && other.lane.cwd.exists()
                || other.lane.kind == Kind::Managed && other.git_dir.as_deref().is_some_and(is_inside)
        };
        match host.records()?.into_iter().find(|other| other.lane.id != self.lane().id && depends(other)) {
            None => Ok(()),
            Some(Record { lane: other, .. }) => Err(Error::new(
                Code::Blocked,
                format!("{} needs a folder inside {}", label(&other), label(self.lane())),
            )
            .hint(advice!["run ", way_to_drop(&other), " first"])),
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn lane(&self) -> &StoredLane {
        &self.record.lane
    }

    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    pub fn path(&self) -> &Path {
        &self.checkout.path
    }
}

/// The first two checks, which need no git.
pub fn check_kind_and_root(host: &Host, lane: &StoredLane) -> Result<()> {
    let forget = advice![Verb::Forget.of(lane.id), " drops the lane and touches no file"];
    if lane.kind != Kind::Managed {
        let fact = format!(
            "{} is adopted: {} is your own folder, which we never reset or remove",
            label(lane),
            lane.cwd.display()
        );
        return Err(Error::new(Code::NotManaged, fact).hint(forget));
    }
    let (real, root) = (Root::real_path(&lane.cwd), host.root.path());
    if !real.starts_with(root)
        || real == root
        || real.starts_with(host.root.state_dir())
        || real.iter().any(|part| part == "..")
    {
        let fact = format!("{} lies at {}, outside the lanes of {}", label(lane), real.display(), root.display());
        let hint = advice!["if LANES_ROOT has moved, run ", Verb::Repair, "; otherwise ", forget];
        return Err(Error::new(Code::OutsideRoot, fact).hint(hint));
    }
    Ok(())
}

/// A managed lane passes the guard first, or the counts could be those of a repository around it.
pub fn checkout_of(host: &Host, git: &Git, record: &Record) -> Result<Option<Checkout>> {
    match record.lane.kind {
        Kind::Managed => Ok(Some(Destroyable::check(host, git, record.clone())?.checkout().clone())),
        Kind::Adopted if record.git_dir.is_some() && record.lane.cwd.is_dir() => {
            Checkout::around(git, &record.lane.cwd)
        }
        Kind::Adopted => Ok(None),
    }
}
