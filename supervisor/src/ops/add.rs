//! `add`: a new worktree and branch. All that can be refused is refused before the lane exists.

use std::path::PathBuf;

use bytesize::ByteSize;
use ccam_protocol::{Code, Kind, Lane, LaneId, Notice, Plan, Prepared, Reply, Slug, Status, request};
use ccam_state::{Entry, Intent, Record};

use super::{Admission, Job, Op, naming, provision, set, setup, up};
use crate::failure::{Result, no_space};
use crate::git::base::{self, Base, Wanted};
use crate::git::refs::{self, Refs};
use crate::git::worktrees::Worktrees;
use crate::git::{Config, Git, Location, size};
use crate::host::{Host, now};
use crate::requester::Requester;
use crate::spares::{self, Recipe};
use crate::{fault, files, parallel};

/// The source repository, as it stood when the lane was asked for.
pub struct Work {
    request: request::Add,
    git: Git,
    location: Location,
    config: Config,
    refs: Refs,
    worktrees: Worktrees,
    wanted: Wanted,
    /// An error here is met again, and kept in the lane's notes, unless a fetch cures it.
    base: Result<Base>,
    slug: Slug,
    prefix: String,
    recipe: Option<Recipe>,
    /// The commit for which there was room when the lane was admitted.
    measured: Option<String>,
}

struct Names {
    slug: Slug,
    path: PathBuf,
    branch: String,
    /// Where the branch is, if it exists already.
    borrowed: Option<String>,
}

pub fn examine(host: &Host, requester: &Requester, request: request::Add) -> Result<Work> {
    let title = request.title.as_deref().map(set::title).transpose()?;
    let slug = match &request.slug {
        Some(slug) => Slug::try_from(slug.clone())?,
        None => Slug::from_title(title.unwrap_or_default()),
    };
    let settings = requester.settings(&host.root)?;
    let prefix = settings.branch_prefix().to_owned();
    refs::check_prefix(&prefix)?;
    let wanted = match (&request.base, settings.base_branch()) {
        (Some(name), _) => Wanted::Exactly(name.clone()),
        (None, Some(name)) => Wanted::Preferably(name.into()),
        (None, None) => Wanted::Default,
    };
    let git = Git::find(&requester.env)?.at(&requester.resolve(request.repo.as_deref())?);
    let patterns = [wanted.patterns(), vec![refs::family(&prefix)]].concat();
    let ((location, config), (refs, worktrees)) = parallel::both(
        || parallel::both(|| Location::of(&git), || Config::read(&git)),
        || parallel::both(|| Refs::read(&git, &patterns), || Worktrees::read(&git)),
    );
    let location = location.map_err(|error| error.hint("run this inside a git repository, or name one with --repo"))?;
    let (config, refs, worktrees) = (config?, refs?, worktrees?.with_main_checkout(&git)?);
    let base = wanted.resolve(&git, &refs, &worktrees.main());
    let recipe = Recipe::of(&git, &location.git_dir, &config, &requester.env, host.root.path());
    match base {
        Err(error) if error.code == Code::BadBase && !request.fetch => Err(error),
        base => Ok(Work {
            request,
            git,
            location,
            config,
            refs,
            worktrees,
            wanted,
            base,
            slug,
            prefix,
            recipe,
            measured: None,
        }),
    }
}

impl Work {
    fn names(&self, host: &Host) -> Result<Names> {
        let (slug, path) = naming::free_slug(host, &self.location.git_dir, &self.worktrees, &self.slug)?;
        let branch = format!("{}{slug}", self.prefix);
        naming::check_branch(&self.refs, &self.worktrees, &branch, &path)?;
        Ok(Names { borrowed: self.refs.branch(&branch).map(Into::into), slug, path, branch })
    }

    fn check_room(&self, host: &Host, commit: &str) -> Result<(u64, u64)> {
        let (needed, free) =
            (size::estimate(&self.git, &self.location, &self.config, commit)?, files::free_bytes(host.root.path())?);
        if needed > free {
            let (needed, free, root) = (ByteSize(needed), ByteSize(free), host.root.path().display());
            return Err(no_space(format!("the checkout needs about {needed}, and {root} has {free} free")));
        }
        Ok((needed, free))
    }

    pub fn plan(self, host: &Host) -> Result<Plan> {
        let (Names { slug, path, branch, borrowed }, (base, stale)) = (self.names(host)?, self.current_base(host)?);
        let commit = borrowed.clone().unwrap_or_else(|| base.commit.clone());
        let (estimated_bytes, free_bytes) = self.check_room(host, &commit)?;
        let notices = stale
            .into_iter()
            .chain(base.local_lead(&self.git)?)
            .map(|message| Notice { warning: true, message })
            .collect();
        Ok(Plan {
            slug,
            path,
            branch,
            branch_exists: borrowed.is_some(),
            base: base.found_as,
            commit,
            estimated_bytes,
            free_bytes,
            notices,
        })
    }

    pub fn admission(mut self, host: &Host, requester: &Requester) -> Result<Admission> {
        // A spare has its room already. Should it fail, the cold checkout is measured before it starts.
        if let Ok(base) = &self.base
            && !self.recipe.as_ref().is_some_and(|recipe| spares::is_stocked(host, recipe))
        {
            let commit = self.names(host)?.borrowed.unwrap_or_else(|| base.commit.clone());
            self.check_room(host, &commit)?;
            self.measured = Some(commit);
        }
        let env = requester.journalled_env();
        Ok(Box::new(move |host| {
            let Names { slug, path, branch, borrowed } = self.names(host)?;
            let title = self.request.title.as_deref().map_or(slug.as_str(), str::trim);
            let lane = Lane {
                branch: Some(branch),
                source_repo: Some(self.worktrees.main().path),
                base_branch: self.base.as_ref().ok().map(|base| base.name.clone()),
                status: Status::Provisioning,
                ..new_lane(title, &slug, Kind::Managed, path)
            };
            let record = Record {
                lane,
                git_dir: Some(self.location.git_dir.clone()),
                owns_branch: borrowed.is_none(),
                setup: Default::default(),
            };
            let id = host.store.write(|tables| {
                let id = tables.insert_lane(None, &record)?;
                tables.journal(id, &Entry { intent: Intent::Add { from: self.from(), commit: None }, env })?;
                Ok(id)
            })?;
            Ok((id, Some(Op::Add(self.into()))))
        }))
    }

    pub fn boots(&self) -> bool {
        self.request.up
    }

    fn from(&self) -> PathBuf {
        self.location.top.clone().unwrap_or_else(|| self.location.git_dir.clone())
    }

    /// Fetches if that was asked for. A fetch that fails is only a warning, which comes second.
    fn current_base(&self, host: &Host) -> Result<(Base, Option<String>)> {
        if !self.request.fetch {
            return Ok((self.base.clone()?, None));
        }
        let _fetching = host.lock_fetching(&self.location.git_dir);
        let stale = base::fetch(&self.git, &self.config, false).warning;
        let refs = Refs::read(&self.git, &self.wanted.patterns())?;
        Ok((self.wanted.resolve(&self.git, &refs, &self.worktrees.main())?, stale))
    }

    /// The commit to check out.
    fn start(&self, job: &Job, record: &Record) -> Result<String> {
        if self.request.fetch {
            job.progress("fetching");
        }
        let ((base, stale), branch) =
            (self.current_base(&job.host)?, record.lane.branch.as_deref().unwrap_or_default());
        job.warn(stale);
        let commit = match self.refs.branch(branch) {
            Some(tip) => {
                job.note(format!("{branch} existed, so the lane continues it; `remove` will leave it in place"));
                tip.to_owned()
            }
            None => {
                if let Wanted::Preferably(name) = &self.wanted
                    && ![&base.name, &base.found_as].contains(&name)
                {
                    job.warn([format!("the repository has no '{name}' (LANE_BASE_BRANCH), so its HEAD was used")]);
                }
                job.note(format!("based on {}", base.describe()));
                job.warn(base.local_lead(&self.git)?);
                base.commit
            }
        };
        job.write(|tables| {
            tables.set_base(job.lane, &base.name)?;
            job.journal(tables, Intent::Add { from: self.from(), commit: Some(commit.clone()) })
        })?;
        Ok(commit)
    }
}

pub(super) fn new_lane(title: &str, slug: &Slug, kind: Kind, cwd: PathBuf) -> Lane {
    Lane {
        id: LaneId(0),
        title: title.into(),
        slug: slug.clone(),
        kind,
        cwd,
        branch: None,
        source_repo: None,
        base_branch: None,
        status: Status::Idle,
        stage: None,
        notes: None,
        slot: None,
        ports: Default::default(),
        created_at: now(),
    }
}

pub fn run(job: &Job, work: Work) -> Result<Reply> {
    fault::checkpoint("add:admitted");
    let record = job.record()?;
    let check_room = |commit: &str| match work.measured.as_deref() == Some(commit) {
        true => Ok(()),
        false => work.check_room(&job.host, commit).map(drop),
    };
    let recipe = work.recipe.clone();
    let source =
        provision::Source { dir: &work.from(), config: &work.config, recipe: recipe.as_ref(), check_room: &check_room };
    let make = |commit: String| Ok((provision::make(job, &record, &source, &commit, !record.owns_branch)?, commit));
    let (from_spare, head) = provision::conclude(job, work.start(job, &record).and_then(make))?;
    // The next lane is likelier to start from the base than from a branch that this one took over.
    let next = work.base.as_ref().ok().filter(|_| !record.owns_branch).map_or(head.clone(), |base| base.commit.clone());
    let (git, location, config) = (work.git.clone(), work.location.clone(), work.config.clone());
    job.afterwards(move |host| {
        let size = || size::estimate(&git, &location, &config, &next);
        recipe.map_or(Ok(()), |recipe| spares::replenish(host, &recipe, &next, size))
    });
    let ready = if work.request.up { up::run(job, false).map(Some) } else { setup::unasked(job).map(|()| None) };
    let done = format!("the lane itself is ready at {}", record.lane.cwd.display());
    let runtime = ready.map_err(|error| setup::lane_stays(&record.lane, &done, error))?;
    let lane = job.host.lane(job.lane)?;
    Ok(Reply::Prepared(
        Prepared { lane, head: Some(head), from_spare, runtime, saved: None, notices: job.take_notices() }.into(),
    ))
}
