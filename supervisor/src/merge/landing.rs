//! Moving the base to a candidate, finding out after a crash whether that happened, and taking it back.

use ccam_protocol::words::{count, short};
use ccam_protocol::{Code, Error};
use ccam_state::{Landing, PendingMerge};

use super::base_branch::{BaseBranch, Position};
use crate::failure::Result;
use crate::fault;
use crate::git::refs::{self, head_ref};
use crate::git::{Client, Config, Git, base, remote, replay};
use crate::host::Host;
use crate::repository::fetch;
use crate::turns::{Repositories, Subject};

pub enum Landed {
    Done {
        warning: Option<String>,
    },
    /// Nothing was changed, and the merge must start again.
    BaseHasMoved,
}

/// What the git commands that move a base to `tip` are marked with, so that a restarted daemon can wait for them.
pub fn owner(host: &Host, tip: &str) -> String {
    format!("{}merge-{tip}", host.root.mark_prefix())
}

pub struct Mover<'a> {
    pub host: &'a Host,
    pub repositories: &'a dyn Repositories,
    pub git: &'a Git,
    pub config: &'a Config,
    pub base: &'a BaseBranch,
}

impl Mover<'_> {
    /// A push comes first, so that one which is rejected leaves the local branch where it was.
    pub fn land(&self, position: &Position, tip: &str, push: bool) -> Result<Landed> {
        let client = Client { owner: Some(owner(self.host, tip)), interrupt: None, on_slow: Box::new(|_| ()) };
        let (git, base) = (self.git.clone().working_for(client), self.base);
        let advance = || base.advance(self.repositories, &git, position.local.as_deref(), tip);
        if !push {
            if tip == position.start {
                return Ok(Landed::Done { warning: None });
            } else if !advance()? {
                return Ok(Landed::BaseHasMoved);
            }
            let _ = fault::checkpoint("merge:moved");
            let noted = position.remote.as_ref().map(|_| base.note_last_merge(self.repositories, &git, Some(tip)));
            return Ok(Landed::Done { warning: noted.and_then(Result::err).map(|failure| failure.message) });
        }

        let has_moved = || base.position(&git, self.config).map(|now| now != *position);
        if has_moved()? {
            return Ok(Landed::BaseHasMoved);
        } else if let Some(checkout) = base.checkout(&git)? {
            checkout.check_can_go_to(tip)?;
        }
        // A `pre-push` hook expects to run in a checkout.
        let pusher = if base.source == base.git_dir { git.on(&base.git_dir) } else { git.at(&base.source) };
        if let Err(rejection) = remote::push(&pusher, tip, &position.upstream) {
            let _turn = self.repositories.take_turn(&base.git_dir, Subject::Fetch)?;
            fetch::fetch(self.host, &git.on(&base.git_dir), &base.git_dir, self.config, &position.upstream, false);
            let hint =
                "nothing was merged; without --push it is merged only here, or push the lane's branch for review";
            return if has_moved()? { Ok(Landed::BaseHasMoved) } else { Err(rejection.hint(hint)) };
        }
        let _ = fault::checkpoint("merge:pushed");
        let stayed = match advance() {
            Ok(true) => None,
            Ok(false) => Some("it has moved meanwhile".into()),
            Err(failure) => Some(failure.message),
        };
        let warning =
            stayed.map(|why| format!("the merge was pushed, but local {} lacks it until you pull: {why}", base.name));
        Ok(Landed::Done { warning })
    }

    /// After a crash: whether the base has the merge. If it does, the rest of [`Self::land`] is done.
    pub fn has_landed(&self, PendingMerge { tip, pushes, .. }: &PendingMerge) -> Result<bool> {
        let (git, base) = (self.git.on(&self.base.git_dir), self.base);
        let Ok(Position { local, remote, .. }) = base.position(&git, self.config) else { return Ok(false) };
        let has_it = |commit: &Option<String>| commit.as_ref().is_some_and(|it| refs::holds(&git, it, tip) == Ok(true));
        let (is_here, is_pushed) = (has_it(&local), has_it(&remote));
        if is_here && remote.is_some() && !is_pushed {
            base.note_last_merge(self.repositories, &git, Some(tip))?;
        } else if *pushes && is_pushed && local.as_ref().is_none_or(|it| refs::holds(&git, tip, it) == Ok(true)) {
            // It is on the remote, whatever stands in the way here.
            let _ = base.advance(self.repositories, &git, local.as_deref(), tip);
        }
        Ok(is_here || is_pushed)
    }
}

/// What an undo can do about a merge.
pub enum WayBack {
    /// The base no longer has the commits, or never needed any.
    NothingToDo,
    /// This many commits come off the base, where they now lie as `landing` says.
    Open { commits: usize, landing: Landing },
    /// They stay, for this reason.
    Closed { reason: &'static str, landing: Landing },
}

pub fn way_back(git: &Git, base: &BaseBranch, landing: &Landing) -> Result<WayBack> {
    let git = git.on(&base.git_dir);
    if landing.before == landing.after || refs::commit_of(&git, &landing.after)?.is_none() {
        return Ok(WayBack::NothingToDo);
    }
    let tip = refs::commit_of(&git, &head_ref(&base.name))?;
    let commits = replay::titles(&git, &landing.after, &[&landing.before])?.len();
    let on_base = tip.as_ref().map(|tip| find_on(&git, tip, landing, commits)).transpose()?.flatten();
    let is_on_base = on_base.is_some();
    let landing = on_base.unwrap_or(landing.clone());
    Ok(if replay::titles(&git, &landing.after, &[&landing.before, "--remotes"])?.len() < commits {
        WayBack::Closed { reason: "they were pushed", landing }
    } else if tip.as_ref() == Some(&landing.after) {
        WayBack::Open { commits, landing }
    } else if is_on_base {
        WayBack::Closed { reason: "newer commits lie on top of them", landing }
    } else {
        WayBack::NothingToDo
    })
}

/// Where the landing's commits lie behind `tip`, even if a `git pull --rebase` has since made copies of them.
fn find_on(git: &Git, tip: &str, landing: &Landing, commits: usize) -> Result<Option<Landing>> {
    if refs::holds(git, tip, &landing.after)? {
        return Ok(Some(landing.clone()));
    }
    let options = ["rev-list", "--cherry-mark", "--right-only", "--no-merges", "--topo-order", "--parents"];
    let listing =
        git.run(options).args([format!("{}...{tip}", landing.after), format!("^{}", landing.before)]).text()?;
    let copies: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix('=')?.split_once(' ')).collect();
    let (Some((after, _)), Some((_, before))) = (copies.first(), copies.last()) else { return Ok(None) };
    let is_one_run = copies.len() == commits && copies.array_windows().all(|[(_, parent), (next, _)]| parent == next);
    Ok(is_one_run.then(|| Landing { before: (*before).into(), after: (*after).into(), ..landing.clone() }))
}

/// Refuses if the commits could come off the base, but its checkout stands in the way.
pub fn check_way_back(git: &Git, base: &BaseBranch, landing: &Landing) -> Result<()> {
    if let WayBack::Open { landing, .. } = way_back(git, base, landing)?
        && let Some(checkout) = base.checkout(git)?
    {
        checkout.check_can_go_to(&landing.before)?;
    }
    Ok(())
}

/// If it did that, returns what is to be said, and the newest commit that came off. It is safe to repeat. An error
/// means that the commits stay.
pub fn take_back(
    repositories: &dyn Repositories,
    git: &Git,
    base: &BaseBranch,
    landing: &Landing,
) -> Result<Option<(String, String)>> {
    let stay =
        |Landing { before, after, .. }: &Landing, reason: &str| {
            Error::new(Code::Blocked, format!("the lane's commits stay on {}, since {reason}", base.name))
                .hint(format!("`git revert {}..{}` on {} reverts them", short(before), short(after), base.name))
        };
    let (commits, landing) = match way_back(git, base, landing)? {
        WayBack::NothingToDo => return Ok(None),
        WayBack::Closed { reason, landing } => return Err(stay(&landing, reason)),
        WayBack::Open { commits, landing } => (commits, landing),
    };
    let Landing { before, after, earlier_merge, .. } = &landing;
    if !base.step_back(repositories, git, after, before).map_err(|failure| stay(&landing, &failure.message))? {
        return Err(stay(&landing, "it has just moved"));
    }
    if base::last_merge(&Config::read(&git.on(&base.git_dir))?, &base.name).is_some() {
        base.note_last_merge(repositories, git, earlier_merge.as_deref())?;
    }
    let note = format!("took {} off {}, which is now at {}", count(commits, "commit"), base.name, short(before));
    Ok(Some((note, after.clone())))
}
