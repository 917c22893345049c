//! What a merge would do with each lane, and what keeps a lane out of it. This changes nothing but what a fetch does.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use ccam_protocol::words::count;
use ccam_protocol::{Advice, Blocker, Code, Error, LaneId, Preflight, Proposal, Proposed, Verb, advice, request};
use ccam_state::Record;
use sha2::{Digest, Sha256};

use super::base_branch::{BaseBranch, Position};
use crate::agents::blocker;
use crate::failure::Result;
use crate::git::standing::Standing;
use crate::git::{Config, Git, replay};
use crate::host::{Host, label};
use crate::lane::stacking;
use crate::profile::trust;
use crate::repository::fetch;
use crate::requester::Requester;
use crate::turns::Repositories;
use crate::watcher::Tree;
use crate::worktree::preflight::{self, Subject};
use crate::worktree::survey::{Fetch, Purpose, Survey};
use crate::worktree::{Checkout, Destroyable, footing};
use crate::{consent, job, parallel, review};

/// A lane that may go in.
pub struct Examined {
    pub record: Record,
    pub config: Config,
    pub base: BaseBranch,
    pub position: Position,
    /// The lane that it is stacked on, if that one goes in too, and so must go first.
    pub parent: Option<LaneId>,
    pub standing: Standing,
    pub work_digest: String,
    pub has_edits: bool,
    /// Why it is squashed, if it is.
    pub squash: Option<&'static str>,
    /// Why it is not removed afterwards, if it is not.
    pub kept: Option<String>,
    removal: Preflight,
    /// The commits of a former base that stay out, in words.
    dropped: Option<String>,
    /// Absent where the watcher cannot vouch for the files.
    watched: Option<Watched>,
    branch: Option<String>,
}

/// The watcher's eye on a lane, for as long as this lives.
struct Watched(Arc<Host>, Tree);

impl Drop for Watched {
    fn drop(&mut self) {
        self.0.watcher.forget(&self.1);
    }
}

pub struct Plan {
    /// In the order in which they go in.
    pub lanes: Vec<(Record, Result<Examined>)>,
    pub warnings: Vec<String>,
}

pub fn examine(
    host: &Arc<Host>,
    requester: &Requester,
    repositories: &dyn Repositories,
    lanes: &[Record],
    request: &request::Merge,
) -> Result<Plan> {
    let lanes = stacking::parents_first(lanes);
    let (git, fetched) = (Git::find(&requester.env)?, OnceLock::new());
    // It runs while the first lanes' files are looked at.
    let fetch = |_: &Config| _ = fetched.get_or_init(|| fetch::bases(host, &git, repositories, &lanes));
    let examined = parallel::map(&lanes, |record| examine_lane(host, requester, record, &lanes, request, &fetch));
    let mut warnings = fetched.into_inner().transpose()?.unwrap_or_default();
    warnings.extend(examined.iter().flatten().filter_map(|it| it.position.divergence(&it.base)));
    warnings.dedup();
    Ok(Plan { lanes: lanes.into_iter().zip(examined).collect(), warnings })
}

fn examine_lane(
    host: &Arc<Host>,
    requester: &Requester,
    record: &Record,
    all: &[Record],
    request: &request::Merge,
    fetch: Fetch,
) -> Result<Examined> {
    job::usable(record.clone())?;
    let lane = Destroyable::check(host, &requester.git_for(record.lane.id)?, record.clone())?;
    // Its commits would reach the user's checkout, and git's hooks may be among them.
    trust::check_not_foreign(host, record)?;
    let (checkout, purpose) = (lane.checkout(), Purpose::Remove);
    let watched = Watched(host.clone(), Tree::Queued(fastrand::u64(..)));
    let (destination, survey) = parallel::both(
        || Destination::of(&lane, all, fetch),
        || {
            let watch = request.confirm.then(|| host.watcher.begin(&watched.1, lane.path()));
            Survey::take_with(record, checkout, purpose, watch.as_ref().map(|watch| watch as _), Some(fetch))
        },
    );
    let survey = survey?;
    let subject = Subject { record, checkout, survey: &survey, purpose };
    let removal = preflight::without_warnings(host, requester, &subject)?;
    let kept = reason_to_keep(host, requester, record, &removal, request)?;

    let has_edits = removal.counts.dirty + removal.counts.untracked > 0;
    if has_edits && request.commit.is_none() {
        let names = [&removal.samples.dirty[..], &removal.samples.untracked].concat().join(", ");
        return Err(refusal(record, Code::Blocked, &format!("it has uncommitted work ({names})"))
            .hint("commit it, or add --commit MESSAGE to take it in"));
    }
    let Survey { history, inventory, .. } = survey;
    if history.base.is_none_or(|base| footing::is_replacement(record, &base)) {
        let hint = advice![Verb::Sync.of(record.lane.id), " moves it to the default branch, or ", choose_base(record)];
        return Err(refusal(record, Code::BadBase, "its base has been deleted").hint(hint));
    }
    let Destination { base, position, parent, standing } = destination?;
    if request.push && !history.config.has_remote() {
        return Err(refusal(record, Code::Usage, "the repository has no remote to push to").hint("leave out --push"));
    } else if request.push {
        position.check_can_push(&base)?;
    }

    let must_be_squashed = standing.has_merge_commits().then_some("squashed, since it holds merge commits");
    Ok(Examined {
        record: record.clone(),
        config: history.config,
        work_digest: inventory.work_digest(&checkout.worktree),
        squash: request.squash.then_some("squashed").or(must_be_squashed),
        dropped: standing.describe_dropped(&checkout.repo)?,
        // A submodule has an index of its own, and a write through another link is not reported.
        watched: (inventory.submodules.is_empty() && !inventory.has_hard_links).then_some(watched),
        branch: checkout.worktree.branch.clone(),
        base,
        position,
        parent,
        standing,
        has_edits,
        kept,
        removal,
    })
}

fn refusal(record: &Record, code: Code, fact: &str) -> Error {
    Error::new(code, format!("cannot merge {}: {fact}", label(&record.lane)))
}

fn choose_base(record: &Record) -> Advice {
    advice!["choose one with ", Verb::Set.of(record.lane.id).with("--base").with("BRANCH")]
}

/// What would block a removal either keeps the lane after the merge, or is an error that keeps it out.
fn reason_to_keep(
    host: &Host,
    requester: &Requester,
    record: &Record,
    removal: &Preflight,
    request: &request::Merge,
) -> Result<Option<String>> {
    let agents = blocker::sessions(host, requester, record.lane.id)?;
    if let Some(fact) = agents.busy() {
        return Err(refusal(record, Code::Blocked, &fact).hint("wait until its turn has ended"));
    }
    let of_agent = agents.has_caller.then_some("since you are its agent");
    let mut reason = request.keep.then_some("as you asked").or(of_agent).map(String::from);
    for blocker in &removal.blocked {
        let finding = removal.findings.iter().find(|finding| finding.name == blocker.to_string());
        let fact = finding.map_or("", |finding| &finding.message);
        match blocker {
            Blocker::UnpushedCommits | Blocker::AgentActive => {}
            Blocker::OperationInProgress | Blocker::SubmoduleCommits => {
                return Err(refusal(record, Code::Blocked, fact).hint(consent::way_out(*blocker)));
            }
            _ => reason = reason.or(Some(format!("since {fact}"))),
        }
    }
    Ok(reason)
}

/// Where a lane's commits go, and which they are.
struct Destination {
    base: BaseBranch,
    position: Position,
    parent: Option<LaneId>,
    standing: Standing,
}

impl Destination {
    /// A lane that goes in together with those that it is stacked on goes where the lowest of them does.
    fn of(lane: &Destroyable, all: &[Record], fetch: Fetch) -> Result<Self> {
        let (record, checkout) = (lane.record(), lane.checkout());
        let bad_base = |fact: String| refusal(record, Code::BadBase, &fact).hint(choose_base(record));
        let root = stacking::ancestors(all, record).last().unwrap_or(record);
        let base = BaseBranch::of(record, root.lane.base_branch.as_deref().unwrap_or_default());
        if checkout.worktree.branch.as_ref() == Some(&base.name) {
            return Err(bad_base(format!("it is on {} itself", base.name)));
        }
        let config = Config::read(&checkout.repo)?;
        fetch(&config);
        let position = base.position(&checkout.repo, &config).map_err(|error| error.hint(choose_base(record)))?;

        let parent = record.footing.parent.filter(|_| root.lane.id != record.lane.id);
        let onto = match parent {
            Some(_) => footing::read_base(record, checkout)?.map(|parent| parent.commit),
            None => Some(position.start.clone()),
        };
        let past = footing::known_past(&record.footing);
        let ends = checkout.worktree.head.as_ref().zip(onto);
        let standing = ends.map(|(head, onto)| Standing::of(&checkout.repo, head, &onto, past)).transpose()?.flatten();
        let standing = standing.ok_or_else(|| bad_base(format!("it shares no history with {}", base.name)))?;
        Ok(Self { base, position, parent, standing })
    }
}

impl Examined {
    /// Whether it is certain, without a look at its files, that the lane has not changed.
    pub fn is_untouched(&self, Checkout { worktree, .. }: &Checkout) -> bool {
        (worktree.head.as_ref(), &worktree.branch) == (Some(&self.standing.head), &self.branch)
            && self.watched.as_ref().is_some_and(|Watched(host, tree)| host.watcher.is_quiet(tree))
    }

    /// Such as "2 commits into main, squashed".
    pub fn describe(&self) -> String {
        let (commits, base) = (count(self.standing.own.len(), "commit"), &self.base.name);
        let what = match (self.standing.own.is_empty(), self.has_edits) {
            (true, false) => return format!("nothing that {base} lacks"),
            (true, true) => "its uncommitted work".into(),
            (false, true) => format!("{commits} and its uncommitted work"),
            (false, false) => commits,
        };
        let remarks = self.squash.into_iter().chain(self.dropped.as_deref());
        remarks.fold(format!("{what} into {base}"), |all, remark| format!("{all}, {remark}"))
    }

    fn commits_to_publish(&self, git: &Git, request: &request::Merge) -> Result<Vec<String>> {
        let new = |message: &str| format!("(new) {}", message.lines().next().unwrap_or_default());
        if self.squash.is_some() {
            return Ok(vec![new(request.commit.as_ref().unwrap_or(&self.record.lane.title))]);
        }
        let mut titles = replay::titles(git, &self.standing.head, &[&self.standing.fork])?;
        titles.extend(request.commit.as_deref().filter(|_| self.has_edits).map(new));
        Ok(titles)
    }
}

impl Plan {
    pub fn examined(&self) -> impl Iterator<Item = &Examined> {
        self.lanes.iter().filter_map(|(_, lane)| lane.as_ref().ok())
    }

    pub fn proposal(&self, host: &Host, requester: &Requester, request: &request::Merge) -> Result<Proposal> {
        let (mut published, mut of_bases) = (Vec::new(), HashMap::new());
        for lane in self.examined().filter(|_| request.push) {
            let git = Git::find(&requester.env)?.on(&lane.base.git_dir);
            if of_bases.insert(&lane.base, ()).is_none() {
                published.extend(replay::titles(&git, &lane.position.start, &[&lane.position.published()])?);
            }
            published.extend(lane.commits_to_publish(&git, request)?);
        }
        // What `list` would say of these lanes, for whoever is about to be asked.
        let asked_about = Vec::from_iter(self.examined().filter(|_| !request.confirm).map(|it| it.record.clone()));
        let reviewed = review::all(host, requester, &asked_about)?;
        let proposed = |lane: &Examined| {
            let fate = lane.kept.as_ref().map_or("removed".into(), |reason| format!("kept, {reason}"));
            let push = if request.push {
                format!(", and on to {}", lane.position.upstream.short_name())
            } else {
                String::new()
            };
            let plan = format!("{}{push}; the lane is {fate}", lane.describe());
            let progress = reviewed.get(&lane.record.lane.id).and_then(|it| it.as_ref().ok()?.progress.clone());
            Proposed { plan, progress, is_kept: lane.kept.is_some(), removal: lane.removal.clone() }
        };
        let refused = |(Record { lane, .. }, examined): &(Record, Result<Examined>)| {
            examined.as_ref().err().map(|error| error.as_outcome(lane.id, &lane.slug))
        };
        let facts = Vec::from_iter(self.examined().map(|it| (it.record.lane.id, &it.work_digest, &it.base.name)));
        Ok(Proposal {
            lanes: self.examined().map(proposed).collect(),
            refused: self.lanes.iter().filter_map(refused).collect(),
            fingerprint: format!("{:.16}", hex::encode(Sha256::digest(format!("{facts:?} {published:?}")))),
            published,
        })
    }
}
