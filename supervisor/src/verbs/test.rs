//! `test`: runs the `test` hook once it has its turn among all lanes, and remembers the result for that content.

use std::path::PathBuf;

use ccam_protocol::words::count;
use ccam_protocol::{Code, Details, Ending, Error, Hook, Kind, Outcome, Reply, Verb, advice};
use ccam_state::{Record, TestResult};

use crate::failure::{Context, Result};
use crate::files;
use crate::host::{Place, label};
use crate::job::Job;
use crate::lane::evidence::Findings;
use crate::lane::hooks::Hooks;
use crate::lane::setup;
use crate::profile::{self, Profile, trust};
use crate::review::{self, test_results};
use crate::undo::snapshot::Snapshot;
use crate::worktree::{Checkout, content};

pub fn run(job: &Job, place: Place) -> Result<Reply> {
    let record = job.record()?;
    let profile = trusted_profile(job, &record)?;
    wait_for_turn(job, &place)?;
    let hooks = apart(job, setup::catch_up(job, Hooks::prepare(job, job.usable_lane()?, profile, false)?)?)?;

    let before = tested(job)?;
    let holds_anywhere =
        before.as_ref().map_or(Ok(false), |(checkout, ..)| has_only_what_any_lane_has(job, checkout))?;
    let outcome = hooks.run(Hook::Test, &[]).map_err(as_failed_tests);
    drop(place);
    let has_verdict = outcome.as_ref().err().is_none_or(|error| error.code == Code::Tests);
    if let Some((checkout, mut tree, hook)) = before.filter(|_| has_verdict) {
        if !tested(job).is_ok_and(|now| now.is_some_and(|now| (&now.1, &now.2) == (&tree, &hook))) {
            let fact = format!("files of {} changed while its tests ran, so the result is stale", label(&record.lane));
            job.warn([format!("{fact}; if the tests write them, have git ignore them")]);
            tree.clear();
        }
        let result = TestResult { tree, hook, passed: outcome.is_ok(), holds_anywhere };
        job.write(|tables| tables.add_test_result(&checkout.git_dir, Some(job.lane), &result))?;
        job.host.publish_lane(job.lane)?;
    }
    outcome.map(|()| job.reply_with(Outcome::new(job.lane, &record.lane.slug, Ending::Passed, "passed")))
}

/// The lane's checkout, the tree of its files and the digest of its hook. A folder outside git has none.
fn tested(job: &Job) -> Result<Option<(Checkout, String, String)>> {
    let record = job.record()?;
    let reviewed = review::one(&job.host, &job.requester, &record)?;
    Ok(reviewed.and_then(|it| Some((it.checkout, it.content?.tree.clone(), test_results::hook_of(&record.lane)?))))
}

/// Whether each of its ignored files is a cache, or was put there by the set-up.
fn has_only_what_any_lane_has(job: &Job, checkout: &Checkout) -> Result<bool> {
    let Record { lane, setup, .. } = job.record()?;
    let outputs = setup.installed.iter().flat_map(|installed| &installed.outputs);
    let of_set_up: Vec<_> =
        setup.env_files.iter().chain(outputs).map(PathBuf::as_path).chain([profile::TOP.as_ref()]).collect();
    let is_usual =
        |path: &PathBuf| of_set_up.iter().any(|it| path.starts_with(it)) || files::is_cache(&checkout.path.join(path));
    Ok(lane.kind == Kind::Managed && content::scan(checkout)?.kept.iter().all(is_usual))
}

/// In the throwaway lane of a merge. With `profile_from`, the profile is that commit's.
pub fn candidate(job: &Job, place: Place, profile_from: Option<&str>) -> Result<Reply> {
    if let Some(commit) = profile_from {
        let git = job.guard()?.checkout().git();
        let restore = git.run(["restore", "--staged", "--worktree", "--source", commit, "--", profile::TOP]);
        restore.config(["core.hooksPath=/dev/null"]).done()?;
    }
    let profile = trusted_profile(job, &job.record()?).map_err(|error| match error.code {
        Code::Untrusted => Error::new(Code::Untrusted, "the base's profile is not trusted, so its tests were not run")
            .hint(advice!["read it, then run ", Verb::Trust, " in a checkout that has it; or merge with --no-test"]),
        _ => error,
    })?;
    wait_for_turn(job, &place)?;
    let hooks = Hooks::prepare(job, job.usable_lane()?, profile, false)?;
    let set_up = setup::complete(job, hooks, &mut Snapshot::not_needed(job));
    let ran = set_up.and_then(|set_up| apart(job, set_up)?.run(Hook::Test, &[]));
    let Err(mut failure) = ran.map_err(as_failed_tests) else { return Ok(Reply::Accepted { lane: job.lane }) };
    if failure.code == Code::Tests {
        // The lane is about to go, with its name and its logs.
        failure.message = failure.message.replace(&format!(" of {}", label(&job.record()?.lane)), "");
        if let Some(Details::Log { log, .. }) = failure.details.as_deref_mut() {
            files::create_private_dir(&job.host.scratch_dir())?;
            let kept = job.host.scratch_dir().join(format!("merge-{}.log", job.lane));
            std::fs::rename(&log, &kept).at("keep", log)?;
            *log = kept;
        }
    }
    Err(failure)
}

/// A suite empties the databases that it reaches, so it is refused wherever `up` would be.
fn apart<'a>(job: &Job, (hooks, findings): (Hooks<'a>, Option<Findings>)) -> Result<Hooks<'a>> {
    let findings = findings.map_or_else(|| Findings::gather(job, &hooks, false), Ok)?;
    findings.sharing().map_or(Ok(hooks), Err)
}

/// These verbs never grant trust.
fn trusted_profile(job: &Job, record: &Record) -> Result<Profile> {
    let profile = Profile::require(&job.usable_lane()?)?;
    profile.require_script(Hook::Test)?;
    trust::check_not_foreign(&job.host, record)?;
    let Some(review) = trust::review(&job.host, record)? else { return Ok(profile) };
    Err(Error::new(
        Code::Untrusted,
        format!("{} is new or has changed, so its tests were not run", profile.dir.display()),
    )
    .hint(advice!["read it, then agree with ", Verb::Trust.of(job.lane)])
    .details(Details::Review(review)))
}

fn wait_for_turn(job: &Job, place: &Place) -> Result<()> {
    let tell = |ahead| job.progress(format!("waiting to test, behind {}", count(ahead, "other run")));
    match place.wait(job.host.settings()?.jobs()?.into(), &job.interrupt, tell) {
        true => Ok(()),
        false => {
            Err(Error::new(Code::Interrupted, format!("lane {} was told to go down before its tests began", job.lane)))
        }
    }
}

fn as_failed_tests(error: Error) -> Error {
    if error.code == Code::Hook { Error { code: Code::Tests, ..error } } else { error }
}
