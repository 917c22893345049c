//! Says what a reset's own fetch took away. It may be the only other ref that held the lane's commits.

use std::sync::OnceLock;

use ccam_protocol::Error;
use ccam_protocol::words::short;

use super::Job;
use crate::git::refs::{Refs, origin_ref};
use crate::git::{Config, Git, base};
use crate::inspect::Checkout;
use crate::inspect::preflight::named;

/// A fetch with `--prune`, which remembers origin's refs as they were before it.
#[derive(Default)]
pub struct Fetch(OnceLock<Refs>);

impl Fetch {
    pub fn run(&self, job: &Job, checkout: &Checkout, config: &Config) {
        let _fetching = job.host.lock_fetching(&checkout.git_dir);
        if let Some(before) = config.get("remote.origin.url").and_then(|_| of_origin(&checkout.repo)) {
            self.0.get_or_init(|| before);
        }
        job.warn(base::fetch(&checkout.git(), config, true));
    }

    pub fn explain(&self, refusal: Error, repo: &Git, branch: Option<&str>) -> Error {
        let Some((before, after)) = self.0.get().and_then(|before| Some((before, of_origin(repo)?))) else {
            return refusal;
        };
        let (own, mut changes) = (branch.map(origin_ref), Vec::new());
        for name in before.names() {
            let (was, is_own) = (before.get(name).unwrap_or_default(), own.as_deref() == Some(name));
            let verb = match after.get(name) {
                None => "pruned",
                Some(now) if is_own && now != was => "moved",
                Some(_) => continue,
            };
            let change = format!("{verb} {} (was at {})", name.trim_start_matches("refs/remotes/"), short(was));
            changes.insert(if is_own { 0 } else { changes.len() }, change.into());
        }
        if changes.is_empty() {
            return refusal;
        }
        Error { message: format!("{refusal}; to match origin, its fetch {}", named(changes.iter())), ..refusal }
    }
}

fn of_origin(repo: &Git) -> Option<Refs> {
    Refs::read(repo, &["refs/remotes/origin".into()]).ok()
}
