//! Tests a candidate with the base's own hook, and finds the lane at fault by halving.

use std::collections::HashMap;

use ccam_protocol::words::count;
use ccam_protocol::{Code, Error, Hook, LaneId, Verb, advice};
use ccam_state::TestResult;

use super::base_branch::BaseBranch;
use super::candidate::Step;
use super::entry::Entry;
use crate::failure::{Context, Result};
use crate::git::{Git, trees};
use crate::host::{Host, label};
use crate::profile;
use crate::requester::Requester;
use crate::review::test_results;

pub struct TestRun<'a> {
    pub base: &'a BaseBranch,
    pub commit: &'a str,
    /// The base's commit, if the candidate has another profile. A lane must not choose the test that it is judged by.
    pub profile_from: Option<&'a str>,
    pub requester: &'a Requester,
    /// It turns false when one of the lanes leaves the queue.
    pub is_wanted: &'a dyn Fn() -> bool,
}

pub trait Tester {
    /// Runs the set-up and the `test` hook in a throwaway lane. A hook that fails is [`Code::Tests`].
    fn test(&self, run: &TestRun) -> Result<()>;
}

pub struct Judge<'a> {
    host: &'a Host,
    tester: &'a dyn Tester,
    git: Git,
    base: &'a BaseBranch,
    start: &'a str,
    hook: String,
    /// By tree. Only a pass is believed beyond this merge, since a failure may have been the machine's.
    failures: HashMap<String, Error>,
    pub runs: usize,
}

impl<'a> Judge<'a> {
    /// `None` if the base has no `test` hook.
    pub fn new(
        host: &'a Host,
        tester: &'a dyn Tester,
        git: &Git,
        base: &'a BaseBranch,
        start: &'a str,
    ) -> Result<Option<Self>> {
        let git = git.on(&base.git_dir);
        let hook = hook_of(&git, base, start)?.map(|hook| test_results::digest(&hook));
        Ok(hook.map(|hook| Self { host, tester, git, base, start, hook, failures: HashMap::new(), runs: 0 }))
    }

    /// The first lane with which the tests fail, unless they pass with all.
    pub fn find_fault(&mut self, steps: &[Step]) -> Result<Option<(LaneId, Error)>> {
        let Some(mut failure) = self.failure_of(steps)? else { return Ok(None) };
        let (mut passing, mut failing) = (0, steps.len());
        while failing - passing > 1 {
            let half = passing.midpoint(failing);
            match self.failure_of(&steps[..half])? {
                Some(earlier) => (failing, failure) = (half, earlier),
                None => passing = half,
            }
        }
        let (Step { entry, before, .. }, base) = (&steps[passing], &self.base.name);
        let lane = &entry.lane;
        let slugs: Vec<_> = steps[..passing].iter().map(|step| step.entry.lane.slug.as_str()).collect();
        let after = if slugs.is_empty() { String::new() } else { format!(", after {}", slugs.join(", ")) };
        let fact = format!("with {} on {base}{after}, {}", label(lane), failure.message);
        // With no lane before it, nothing has shown that the base passes by itself.
        let error = if passing == 0 && self.failure_at(before, &[], entry)?.is_some() {
            Error { message: format!("{fact}; {base} fails without it too"), ..failure }
                .hint(format!("mend {base} first, or merge this together with a lane that does"))
        } else {
            let hint = advice![Verb::Sync.of(lane.id), " and ", Verb::Test.of(lane.id), " show it in the lane"];
            Error { message: fact, ..failure }.hint(hint)
        };
        Ok(Some((lane.id, error)))
    }

    fn failure_of(&mut self, steps: &[Step]) -> Result<Option<Error>> {
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return Ok(None) };
        self.failure_at(&last.after, steps, first.entry)
    }

    /// `steps` are the lanes that `commit` has, and the run is on behalf of `asker`.
    fn failure_at(&mut self, commit: &str, steps: &[Step], asker: &Entry) -> Result<Option<Error>> {
        let tree = trees::tree_of(&self.git, commit)?;
        let difference =
            self.git.run(["diff-tree", "-r", "--name-only", self.start, commit, "--", profile::TOP]).bytes()?;
        let profile_from = (!difference.is_empty()).then_some(self.start);
        // A lane's own run was with its own profile.
        let hook = format!("{}{}", self.hook, profile_from.unwrap_or_default());
        if let Some(failure) = self.failures.get(&tree) {
            return Ok(Some(failure.clone()));
        } else if self.host.store.read(|tables| tables.has_passed(&self.base.git_dir, &tree, &hook))? {
            return Ok(None);
        }

        self.runs += 1;
        let message = match steps.len() {
            0 => format!("testing {} by itself", self.base.name),
            lanes => format!("testing {} on {}", count(lanes, "lane"), self.base.name),
        };
        let entries = || steps.iter().map(|step| step.entry).chain(steps.is_empty().then_some(asker));
        entries().for_each(|entry| entry.tell(self.host, &message));
        let is_wanted = || entries().all(|entry| !entry.interrupt.is_raised());
        let requester = &asker.requester;
        let run = TestRun { base: self.base, commit, profile_from, requester, is_wanted: &is_wanted };
        let failure = match self.tester.test(&run) {
            Err(error) if error.code != Code::Tests => return Err(error),
            outcome => outcome.err(),
        };
        let lane = (steps.len() == 1).then_some(asker.lane.id);
        let result = TestResult { tree: tree.clone(), hook, passed: failure.is_none(), holds_anywhere: true };
        self.host.store.write(|tables| tables.add_test_result(&self.base.git_dir, lane, &result))?;
        self.failures.extend(failure.clone().map(|failure| (tree, failure)));
        Ok(failure)
    }
}

/// The text of the hook that a new lane on that commit would have: the commit's own if it has a profile, else the
/// source's.
fn hook_of(git: &Git, base: &BaseBranch, commit: &str) -> Result<Option<Vec<u8>>> {
    let look_up = |path: &str, kind: &str| -> Result<Option<Vec<u8>>> {
        let read = git.run(["cat-file", "--batch=%(objecttype)", "--follow-symlinks"]);
        let found = read.input(format!("{commit}:{path}\n")).bytes()?;
        Ok(found.strip_prefix(format!("{kind}\n").as_bytes()).and_then(|rest| rest.strip_suffix(b"\n")).map(Into::into))
    };
    let script = format!("{}/{}.sh", profile::FOLDER, Hook::Test);
    match look_up(profile::FOLDER, "tree")? {
        Some(_) => look_up(&script, "blob"),
        None => Ok(crate::failure::if_present(std::fs::read(base.source.join(&script))).at("read", script.as_ref())?),
    }
}
