//! `profile check --run`: the parts of a trial that run as operations of its lanes. `server/trial.rs` orders them.

use std::path::Path;
use std::sync::Arc;

use ccam_protocol::{Blocker, Code, Error, Force, LaneId, Reply, Verb, advice, request};
use parking_lot::Mutex;

use super::profile::Here;
use super::remove;
use crate::failure::Result;
use crate::host::Host;
use crate::job::Job;
use crate::profile::{Profile, trust};
use crate::requester::Requester;
use crate::trial::steps::{self, Step};
use crate::trial::{Sheet, Source};
use crate::undo::{record, sweep};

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

/// Removes the lane as any other is removed. A `teardown` that fails is the error, and does not keep the lane.
pub fn discard(job: &Job) -> Result<Reply> {
    let remove_with = |more: &[Blocker]| {
        let force = Force([&Force::all().0, more].concat());
        remove::run(job, request::Remove { confirm: true, force, ..Default::default() })
    };
    let removed = remove_with(&[]);
    if removed.is_err() {
        remove_with(&[Blocker::SkipTeardown])?;
    }
    drop_records(&job.host, &job.requester, job.lane)?;
    removed
}

/// They stay if somebody made a commit in the lane.
pub fn drop_records(host: &Host, requester: &Requester, lane: LaneId) -> Result<()> {
    let mut records = record::list(host)?;
    records.retain(|record| record.lane == lane);
    if records.iter().all(|record| record.counts.unpushed == 0) {
        sweep::condemn(host, records.iter().map(|record| record.id))?;
    }
    sweep::sweep(host, requester).map(drop)
}
