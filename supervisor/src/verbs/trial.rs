//! `profile check --run`: the parts of a trial that run as operations of its lanes. `server/trial.rs` orders them.

use std::path::Path;
use std::sync::Arc;

use ccam_protocol::{Code, Error, Reply, Verb, advice, request};
use parking_lot::Mutex;

use super::profile::Here;
use crate::failure::Result;
use crate::host::Host;
use crate::job::Job;
use crate::profile::{Profile, trust};
use crate::requester::Requester;
use crate::trial::steps::{self, Step};
use crate::trial::{Sheet, Source};

/// To ask for a trial is to trust the profile, as `up` does.
pub fn prepare(host: &Host, requester: &Requester, dir: Option<&Path>) -> Result<Source> {
    let Here { top, repository, git } = Here::find(requester, dir)?;
    let dir = Profile::folder_in("this checkout", &top, Some(&repository))?;
    let git = git.ok_or_else(|| {
        Error::new(Code::Git, format!("a trial makes lanes, and {} is in no git repository", top.display()))
            .hint(advice!["try the profile with ", Verb::Adopt, " and ", Verb::Up])
    })?;
    for record in host.records()?.iter().filter(|record| record.lane.cwd == top) {
        trust::check_not_foreign(host, record)?;
    }
    trust::grant(host, &repository, &dir)?;
    Source::read(git, repository, Profile::read_despite_mistakes(dir))
}

/// The random name keeps it off any branch that exists.
pub fn request_for_a_lane(source: &Source) -> request::Add {
    request::Add {
        title: Some("Trial of the profile".into()),
        slug: Some(format!("trial-{:08x}", fastrand::u32(..))),
        repo: Some(source.tops[0].clone()),
        base: Some(source.head.clone()),
        ..Default::default()
    }
}

pub fn step(job: &Job, step: Step, sheet: &Arc<Mutex<Sheet>>) -> Result<Reply> {
    steps::run(job, step, &mut sheet.lock());
    Ok(Reply::Accepted { lane: job.lane })
}
