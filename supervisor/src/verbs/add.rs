//! `add`: a new worktree and branch. All that can be refused is refused before the lane exists.

use std::borrow::Cow;
use std::path::PathBuf;

use bytesize::ByteSize;
use ccam_protocol::words::short;
use ccam_protocol::{Code, Error, Kind, Notice, Plan, Prepared, Reply, Slug, Status, request};
use ccam_state::{Entry, Footing, Intent, Record, Setup, StoredLane};

use crate::environment::catalog;
use crate::failure::{Result, no_space};
use crate::git::base::{self, Base, Wanted};
use crate::git::pull_request::PullRequest;
use crate::git::refs::{self, Refs};
use crate::git::remote::Upstream;
use crate::git::worktrees::Worktrees;
use crate::git::{Config, Git, Location, size};
use crate::host::{Host, Precedence};
use crate::job::{Admission, Chore, Job};
use crate::lane::branch_choice::{Choice, Start};
use crate::lane::row::{self, new_lane};
use crate::lane::stacking::{self, Parent};
use crate::lane::{provision, setup, take};
use crate::profile::{self, Profile, trust};
use crate::repository::fetch;
use crate::repository::installs::{self, Begun, Order};
use crate::repository::naming::{self, Taken};
use crate::repository::spares::{self, Recipe};
use crate::requester::Requester;
use crate::stack::boot;
use crate::turns::{Repositories, Subject, Turn};
use crate::undo::snapshot::Snapshot;
use crate::worktree::footing;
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
    choice: Choice,
    recipe: Option<Recipe>,
    /// The commit for which there was room when the lane was admitted.
    measured: Option<String>,
    precedence: Precedence,
    /// The lane that it is stacked on, if any.
    stacking: Footing,
    pull_request: Option<PullRequest>,
    takes_from: Option<take::Source>,
    /// Whoever marks the lane as a throwaway one here sets it up itself.
    pub setup: Setup,
}

struct Names {
    slug: Slug,
    path: PathBuf,
    branch: String,
}

pub fn examine(host: &Host, requester: &Requester, request: request::Add) -> Result<Work> {
    let title = request.title.as_deref().map(row::title).transpose()?;
    let precedence = host.spares.give_precedence();
    let settings = requester.settings(&host.root)?;
    let prefix = settings.branch_prefix();
    refs::check_prefix(prefix)?;
    if [request.branch.is_some(), request.pr.is_some(), request.take].into_iter().filter(|given| *given).count() > 1 {
        return Err(Error::new(Code::Usage, "`branch`, `pr` and `take` each say where the lane starts")
            .hint("give one of them"));
    }
    let git = Git::find(&requester.env)?.at(&requester.resolve(request.repo.as_deref())?);
    let pull_request = request.pr.map(|number| PullRequest::fetch(&git, &Config::read(&git)?, number)).transpose()?;
    let mut choice = match &pull_request {
        Some(request) => Choice::Named { name: request.branch(), remote: Some(request.folder()) },
        None => Choice::of(&request, prefix)?,
    };
    let slug_for = |choice: &Choice| {
        let unprefixed = choice.named().map(|name| name.strip_prefix(prefix).unwrap_or(name));
        match &request.slug {
            Some(slug) => Slug::try_from(slug.clone()).map_err(Error::from),
            None => Ok(Slug::from_title(title.or(unprefixed).unwrap_or_default())),
        }
    };
    let mut slug = slug_for(&choice)?;
    let mut wanted = match (&request.base, settings.base_branch()) {
        (Some(name), _) => Wanted::Exactly(name.clone()),
        (None, Some(name)) => Wanted::Preferably(name.into()),
        (None, None) => Wanted::Default,
    };
    let patterns = [wanted.patterns(), choice.patterns(&slug)].concat();
    let ((location, config), (refs, worktrees)) = parallel::both(
        || parallel::both(|| Location::of(&git), || Config::read(&git)),
        || parallel::both(|| Refs::read(&git, &patterns), || Worktrees::read(&git)),
    );
    let location = location.map_err(|error| error.hint("run this inside a git repository, or name one with --repo"))?;
    let (config, mut refs, worktrees) = (config?, refs?, worktrees?.with_main_checkout(&git)?);
    if let Some(plain) = choice.without_remote(&config, &refs) {
        slug = slug_for(&plain)?;
        refs = Refs::read(&git, &[wanted.patterns(), plain.patterns(&slug)].concat())?;
        choice = plain;
    }
    let mut base = wanted.resolve(&git, &config, &refs, &worktrees.main());
    let takes_from = request.take.then(|| take::Source::at(&git, &location)).transpose()?;
    // Edits that are taken belong on the branch that they were made on.
    let taken_branch = takes_from.as_ref().and_then(|source| source.branch.clone()).filter(|_| request.base.is_none());
    let parent = match request.base.as_ref().or(taken_branch.as_ref()) {
        Some(name) => stacking::parent_named(host, &worktrees.main().path, name, base.is_ok())?,
        None => None,
    };
    if let Some(other) = parent.as_ref().map(Parent::wanted).or(taken_branch.map(Wanted::Exactly)) {
        wanted = other;
        refs = Refs::read(&git, &[wanted.patterns(), choice.patterns(&slug)].concat())?;
        base = wanted.resolve(&git, &config, &refs, &worktrees.main());
    }
    let recipe = Recipe::of(&git, &location.git_dir, &config, &requester.env, host.root.path());
    let work = Work {
        request,
        git,
        location,
        config,
        refs,
        worktrees,
        wanted,
        base,
        slug,
        choice,
        recipe,
        measured: None,
        precedence,
        stacking: parent.map(|parent| parent.footing).unwrap_or_default(),
        pull_request,
        takes_from,
        setup: Setup::default(),
    };
    match work.base.clone().and_then(|base| work.start_among(&work.refs, &base, &work.choice.name(&work.slug))) {
        Err(error) if error.code == Code::BadBase && !work.request.fetch => Err(error),
        _ => Ok(work),
    }
}

impl Work {
    fn names(&self, host: &Host, turn: &Turn) -> Result<Names> {
        let taken = Taken::read(host, turn, &self.location.git_dir, None)?;
        let is_distinct = |slug: &Slug| {
            let branch = self.choice.name(slug);
            self.choice.named().is_some()
                || match self.refs.branch(&branch) {
                    // Taken edits need a new branch, on the commit that they were made on.
                    Some(_) => self.takes_from.is_none(),
                    None => self.refs.variant_of(&branch).is_none(),
                }
        };
        let (slug, path) = taken.first_free(&host.root, &self.worktrees, self.slug.variants().filter(is_distinct))?;
        let branch = self.choice.name(&slug);
        naming::check_branch(&self.refs, &self.worktrees, &taken, &branch, &path)?;
        Ok(Names { slug, path, branch })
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

    fn turn_at_names(&self, repositories: &dyn Repositories) -> Result<Turn> {
        repositories.take_turn(&self.location.git_dir, Subject::Names)
    }

    pub fn plan(self, host: &Host, repositories: &dyn Repositories) -> Result<Plan> {
        let Names { slug, path, branch } = self.names(host, &self.turn_at_names(repositories)?)?;
        let (base, Start { found_as, commit, .. }, mut notices) = self.choose_start(host, repositories, &branch)?;
        let (checkout_bytes, free_bytes) = self.check_room(host, &commit)?;
        let install_bytes = installs::expected_bytes(host, &self.location.git_dir);
        if install_bytes.is_none() && self.from().join(profile::FOLDER).join("install.sh").exists() {
            let message = "the size leaves out what install.sh adds, since no install is kept".into();
            notices.push(Notice { warning: false, message });
        }
        let estimated_bytes = checkout_bytes + install_bytes.unwrap_or_default();
        Ok(Plan {
            slug,
            path,
            branch,
            branch_exists: found_as.is_some(),
            base: base.found_as,
            commit,
            estimated_bytes,
            free_bytes,
            notices,
        })
    }

    pub fn admission(
        mut self,
        host: &Host,
        requester: &Requester,
        repositories: &dyn Repositories,
    ) -> Result<Admission<Self>> {
        // A spare has its room already. Should it fail, the cold checkout is measured before it starts.
        if let Ok(base) = &self.base
            && !self.recipe.as_ref().is_some_and(|recipe| spares::is_stocked(host, recipe))
            && let Ok(Start { commit, .. }) = self.start_among(&self.refs, base, &self.choice.name(&self.slug))
        {
            self.check_room(host, &commit)?;
            self.measured = Some(commit);
        }
        let env = requester.journalled_env();
        fault::checkpoint("add:examined")?;
        let turn = self.turn_at_names(repositories)?;
        Ok(Box::new(move |host| {
            let Names { slug, path, branch } = self.names(host, &turn)?;
            let owns_branch = self.refs.branch(&branch).is_none();
            let title = self.request.title.as_deref().or(self.choice.named()).map_or(slug.as_str(), str::trim);
            let lane = StoredLane {
                own_branch: Some(branch),
                source_repo: Some(self.worktrees.main().path),
                base_branch: self.base.as_ref().ok().map(|base| base.name.clone()),
                status: Status::Provisioning,
                ..new_lane(title, &slug, Kind::Managed, path)
            };
            let (setup, footing) = (self.setup.clone(), self.stacking.clone());
            let record = Record { lane, git_dir: Some(self.location.git_dir.clone()), owns_branch, setup, footing };
            let id = host.store.write(|tables| {
                let id = tables.insert_lane(None, &record)?;
                tables.journal(id, &Entry { intent: self.intent(None, None), env })?;
                Ok(id)
            })?;
            Ok((id, self))
        }))
    }

    /// Makes what this lane would take, and not the lane. One that is added meanwhile waits for the install.
    pub fn spares_for_first_lane(self, host: &Host, requester: &Requester) -> Result<Vec<Chore>> {
        let (commit, repository) = (self.base.clone()?.commit, self.worktrees.main().path);
        let source = crate::environment::checkout(&repository, &self.from()).to_owned();
        let git_dir = self.location.git_dir.clone();
        let order = Order { git_dir, repository, source, commit: commit.clone(), requester: requester.quiet() };
        let install = Begun::new(host, order)?.map(|begun| Box::new(|host: &Host| begun.run(host)) as Chore);
        Ok(install.into_iter().chain([self.next_checkout(commit)]).collect())
    }

    fn next_checkout(&self, commit: String) -> Chore {
        let (git, location, config) = (self.git.clone(), self.location.clone(), self.config.clone());
        let recipe = self.recipe.clone();
        Box::new(move |host| {
            let size = || size::estimate(&git, &location, &config, &commit);
            recipe.map_or(Ok(()), |recipe| spares::replenish(host, &recipe, &commit, size))
        })
    }

    pub fn boots(&self) -> bool {
        self.request.up
    }

    fn from(&self) -> PathBuf {
        self.location.top.clone().unwrap_or_else(|| self.location.git_dir.clone())
    }

    /// The branch is to be made from a remote's.
    fn tracks(&self) -> bool {
        self.choice.named().is_some_and(|name| self.refs.branch(name).is_none())
    }

    fn intent(&self, commit: Option<String>, remote: Option<String>) -> Intent {
        Intent::Add { from: self.from(), commit, remote }
    }

    /// The base's remote branch, and the named branch's if the same fetch would not bring it.
    fn upstreams(&self) -> Vec<Upstream> {
        let base = match (&self.wanted, &self.base) {
            (Wanted::Exactly(name) | Wanted::Preferably(name) | Wanted::Stacked(name), _) => name,
            (Wanted::Default, Ok(base)) => &base.name,
            (Wanted::Default, Err(_)) => "main",
        };
        let of_base = base::upstream(&self.config, base);
        let of_branch = self.choice.upstream(&self.config, &self.refs);
        let of_branch = of_branch.filter(|it| it.remote != of_base.remote || !it.is_fetched_by_default(&self.config));
        std::iter::once(of_base).chain(of_branch).collect()
    }

    fn start_among(&self, refs: &Refs, base: &Base, branch: &str) -> Result<Start> {
        match &self.takes_from {
            Some(source) => Ok(Start::new_branch(&source.head)),
            None => self.choice.start(branch, self.refs.branch(branch), refs, base),
        }
    }

    /// Fetches first, if that was asked for. A fetch that fails is only a warning.
    fn choose_start(
        &self,
        host: &Host,
        repositories: &dyn Repositories,
        branch: &str,
    ) -> Result<(Base, Start, Vec<Notice>)> {
        let (git, git_dir) = (&self.git, &self.location.git_dir);
        let (refs, base, failures) = if self.request.fetch {
            let _turn = repositories.take_turn(git_dir, Subject::Fetch)?;
            let fetch = |upstream: &Upstream| fetch::fetch(host, git, git_dir, &self.config, upstream, false).warning;
            let failures = self.upstreams().iter().filter_map(fetch).collect();
            let refs = Refs::read(git, &[self.wanted.patterns(), self.choice.patterns(&self.slug)].concat())?;
            let base = self.wanted.resolve(git, &self.config, &refs, &self.worktrees.main())?;
            (Cow::Owned(refs), base, failures)
        } else {
            (Cow::Borrowed(&self.refs), self.base.clone()?, Vec::new())
        };
        let start = self.choice.catch_up(git, &self.config, &refs, self.start_among(&refs, &base, branch)?)?;
        let mut notices = Vec::from_iter(failures.into_iter().map(|message| Notice { warning: true, message }));
        let is_from_remote = if start.found_as.is_some() { start.remote.is_some() } else { base.is_remote };
        if self.takes_from.is_some() {
            return Ok((base, start, notices));
        } else if !self.request.fetch && self.pull_request.is_none() && is_from_remote {
            let age = fetch::long_ago(host, git_dir, start.found_as.as_ref().unwrap_or(&base.found_as), &start.commit);
            notices.extend(age.map(|message| Notice { warning: false, message }));
        }
        notices.extend(self.choice.notices(git, branch, &start, &refs, &base)?);
        Ok((base, start, notices))
    }

    /// Whether the lane takes over a local copy of a colleague's branch, or is based on one that only a remote has.
    fn starts_on_others_work(&self, base: &Base, start: &Start) -> Result<bool> {
        let is_of_remote = match &start.found_as {
            Some(branch) => {
                self.refs.remote_with(branch).is_some() || self.config.get(&format!("branch.{branch}.merge")).is_some()
            }
            None => self.request.base.is_some() && base.is_remote && self.refs.branch(&base.name).is_none(),
        };
        if !is_of_remote {
            return Ok(false);
        }
        let refs = Refs::read(&self.git, &Wanted::Default.patterns())?;
        let usual = Wanted::Default.resolve(&self.git, &self.config, &refs, &self.worktrees.main())?;
        let known = [&usual.commit].into_iter().chain(start.found_as.as_ref().map(|_| &base.commit));
        refs::has_others_commits(&self.git, &start.commit, known)
    }

    /// Chooses the commit to check out, and journals it.
    fn start(&self, job: &Job, record: &Record) -> Result<Start> {
        if self.request.fetch {
            job.progress("fetching");
        }
        let branch = record.lane.own_branch.as_deref().unwrap_or_default();
        let (base, start, notices) = self.choose_start(&job.host, &*job.registry, branch)?;
        if let Some(from) = &start.moves_from {
            let _turn = job.registry.take_turn(&self.location.git_dir, Subject::Refs)?;
            refs::move_branch(&self.git, branch, Some(from), &start.commit, "ccam: fast-forward")?;
            job.note(format!("{branch} was only behind its remote, so it was fast-forwarded from {}", short(from)));
        }
        if self.takes_from.is_some() {
            job.note(format!("its base is {}", base.name));
        } else if let Some(PullRequest { number, remote, .. }) = &self.pull_request {
            job.note(format!("this is request {number} of {remote}; `remove` will leave {branch} in place"));
        } else if let Some(found_as) = &start.found_as {
            job.note(format!("{found_as} existed, so the lane continues it; `remove` will leave {branch} in place"));
        } else {
            if let Wanted::Preferably(name) = &self.wanted
                && ![&base.name, &base.found_as].contains(&name)
            {
                job.warn([format!("the repository has no '{name}' (LANE_BASE_BRANCH), so its HEAD was used")]);
            }
            job.note(format!("based on {}", base.describe()));
        }
        job.notices.lock().extend(notices.into_iter().map(|notice| (notice, None)));
        let is_from_remote = start.remote.is_some() || start.moves_from.is_some();
        let is_by_others = !self.request.trust && (is_from_remote || self.starts_on_others_work(&base, &start)?);
        job.write(|tables| {
            tables.set_base(job.lane, &base.name, &footing::at(&base, self.stacking.clone()))?;
            // The branch stays someone else's when it is opened again, or when a lane is based on it.
            let repository = trust::repository_of(&record.lane);
            let origin = if start.found_as.is_some() { branch } else { &base.name };
            let is_foreign = is_by_others || !self.request.trust && tables.is_foreign(repository, origin)?;
            tables.set_foreign(repository, branch, is_foreign)?;
            if is_foreign {
                tables.set_setup(job.lane, &Setup { is_foreign, ..record.setup.clone() })?;
            }
            job.journal(tables, self.intent(Some(start.commit.clone()), start.remote.clone()))
        })?;
        Ok(start)
    }
}

pub fn run(job: &Job, work: Work) -> Result<Reply> {
    fault::checkpoint("add:admitted")?;
    let record = job.record()?;
    let check_room = |commit: &str| match work.measured.as_deref() == Some(commit) {
        true => Ok(()),
        false => work.check_room(&job.host, commit).map(drop),
    };
    let recipe = work.recipe.clone();
    let make = |Start { commit, remote, .. }| {
        let source = provision::Source {
            dir: &work.from(),
            config: &work.config,
            recipe: recipe.as_ref(),
            check_room: &check_room,
            remote: remote.as_deref(),
        };
        Ok((provision::make(job, &record, &source, &commit, !record.owns_branch)?, commit))
    };
    let (from_spare, head) = provision::conclude(job, work.start(job, &record).and_then(make))?;
    // The next lane is likelier to start from the base than from a branch that this one took over.
    let is_new_copy = work.tracks();
    let took_over = !record.owns_branch || is_new_copy;
    let next = work.base.as_ref().ok().filter(|_| took_over).map_or(head.clone(), |base| base.commit.clone());
    job.afterwards(work.next_checkout(next));
    drop(work.precedence);
    if work.setup.is_throwaway() {
        return Ok(Reply::Accepted { lane: job.lane });
    }
    if let Some(request) = work.pull_request.as_ref().filter(|_| is_new_copy) {
        let _turn = job.registry.take_turn(&work.location.git_dir, Subject::Refs)?;
        refs::track(&work.git, &request.branch(), &request.remote, &request.theirs)?;
    }
    // Before the set-up, so that it installs what the edits ask for.
    let mut snapshot = Snapshot::not_needed(job);
    if let Some(source) = &work.takes_from {
        take::run(job, source)?;
        snapshot = Snapshot::new(job, "setup");
    }
    if let Some(dir) = Profile::locate(&record.lane) {
        if work.request.trust {
            trust::grant(&job.host, trust::repository_of(&record.lane), &dir)?;
        }
        // So that the lane's first `up` need not wait for the search of its code.
        let (git, source) = (work.git.at(&record.lane.cwd), crate::environment::source_of(&job.record()?).to_owned());
        job.afterwards(move |_| crate::process::at_low_priority(|| catalog::code(&git, &source)).map(drop));
    }
    let ready = boot::or_only_set_up(job, work.request.up, &mut snapshot);
    let ready = snapshot.finish(ready);
    let done = format!("the lane itself is ready at {}", record.lane.cwd.display());
    let runtime = ready.map_err(|error| setup::lane_stays(&record.lane, done, error))?;
    let lane = job.host.shown(job.lane)?;
    let review = trust::review(&job.host, &job.record()?).ok().flatten();
    Ok(Reply::Prepared(
        Prepared { lane, head: Some(head), from_spare, runtime, saved: None, review, notices: job.take_notices() }
            .into(),
    ))
}
