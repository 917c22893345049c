//! `profile init` and `profile check`, for the checkout that the caller is in.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use ccam_protocol::words::count;
use ccam_protocol::{
    Code, Details, Error, Problem, ProfileAction, ProfileChecked, ProfileMade, Reply, Verb, advice, request,
};

use crate::databases::Sessions;
use crate::environment::servers::ServerKey;
use crate::environment::{self, Plan, Site, catalog, literals, variables};
use crate::failure::{Context, Result, if_present};
use crate::files;
use crate::git::Git;
use crate::host::Host;
use crate::presets::{self, Preset, Project};
use crate::profile::check::{self, Surroundings};
use crate::profile::{FOLDER, Profile, lane_env, trust};
use crate::requester::Requester;
use crate::worktree::Checkout;

/// The checkout that the caller names, or is in.
pub struct Here {
    pub top: PathBuf,
    pub repository: PathBuf,
    /// Any folder can be adopted, so one outside a repository can have a profile too.
    pub git: Option<Git>,
}

impl Here {
    pub fn find(requester: &Requester, dir: Option<&Path>) -> Result<Self> {
        let here = requester.resolve(dir)?;
        if !here.is_dir() {
            return Err(
                Error::new(Code::Io, format!("{} is not a folder", here.display())).hint("name a project's folder")
            );
        }
        let git = Git::find(&requester.env)?;
        let checkout = Checkout::around(&git, &here).ok().flatten();
        let top = checkout.as_ref().map_or(here, |checkout| checkout.path.clone());
        let repository = checkout.as_ref().map_or(top.clone(), |checkout| checkout.worktrees.main().path);
        Ok(Self { git: checkout.map(|_| git.at(&top)), top, repository })
    }

    fn source(&self) -> &Path {
        environment::checkout(&self.repository, &self.top)
    }

    /// What a lane of this checkout would get.
    pub fn plan(&self, requester: &Requester, profile: Option<&Profile>) -> Result<Plan> {
        let templates = profile.and_then(|profile| lane_env::read(profile).ok()).unwrap_or_default();
        let from_profile = &environment::literal_lines(profile, &templates);
        let (top, source, git) = (&self.top, self.source(), self.git.as_ref());
        let mut known = git.map(catalog::Uncommitted::read).transpose()?.map(|it| it.ignored).unwrap_or_default();
        known.retain(|path| environment::is_env_file(path));
        let (env, originals) = (&requester.env, &[]);
        Plan::for_checkout(&Site { top, source, git, profile, env, known: &known, from_profile, originals })
    }
}

pub fn run(host: &Host, requester: &Requester, request: request::Profile) -> Result<Reply> {
    match request.action {
        ProfileAction::Init => {
            let here = Here::find(requester, request.dir.as_deref())?;
            let plan = here.plan(requester, None)?;
            let project = Project::read(&here.top, here.git.as_ref(), &plan)?;
            init(host, requester, &project, &here.repository, &request).map(Reply::ProfileMade)
        }
        ProfileAction::Check => check(host, requester, request.dir.as_deref()).map(Reply::ProfileChecked),
    }
}

fn init(
    host: &Host,
    requester: &Requester,
    project: &Project,
    source: &Path,
    request: &request::Profile,
) -> Result<ProfileMade> {
    let dir = project.top.join(FOLDER);
    // Adding to files that are there already would also trust them unread.
    if if_present(fs::read_dir(&dir)).at("read", &dir)?.is_some_and(|mut entries| entries.next().is_some()) {
        return Err(Error::new(Code::Exists, format!("{} already holds a profile", dir.display())).hint(advice![
            "check it with ",
            Verb::ProfileCheck,
            ", or move it aside to start again"
        ]));
    }
    let mut draft = presets::detect(project, request.preset.as_deref().map(Preset::named).transpose()?)?;
    let remote_keys = presets::note_servers(project, &request.shared, &mut draft)?;
    if draft.is_skeleton() {
        draft.warn("found nothing to install or start, so this profile is a skeleton: fill in its files".into());
    }
    // Lanes look in their own folder and in the source, and never in each other.
    let is_linked = environment::checkout(source, project.top) != project.top;
    if is_linked {
        draft.warn(format!(
            "other lanes get this profile only once it is merged; to give it to all of them now, move {} to {}",
            dir.display(),
            source.join(FOLDER).display()
        ));
    }
    if project.ignores(&format!("{FOLDER}/profile.env")) && !project.ignores(&format!("{FOLDER}/boot.sh")) {
        draft.file(".gitignore", "# These hold no secret, and belong with the hooks.\n!profile.env\n!lane.env\n");
    }
    let texts = draft.files();
    for (_, tool) in texts
        .iter()
        .filter(|(name, _)| name.ends_with(".sh"))
        .flat_map(|(_, text)| check::tools::missing(text, &requester.env))
    {
        draft.warn(format!("the profile needs {tool}, which is not installed, or not on PATH"));
    }
    if !request.dry_run {
        files::create_dirs_inside(project.top, FOLDER.as_ref())?;
        write_all(&dir, &texts)?;
        trust::grant(host, source, &dir)?;
    }
    Ok(ProfileMade {
        dir,
        skeleton: draft.is_skeleton(),
        files: texts.into_keys().collect(),
        inferred: draft.inferred,
        notices: draft.notices,
        remote_keys,
        next: Verb::ProfileCheck.with("--run").command(),
    })
}

fn write_all(dir: &Path, texts: &std::collections::BTreeMap<String, String>) -> Result<()> {
    let mut written = Vec::new();
    let outcome = texts.iter().try_for_each(|(name, text)| {
        let path = dir.join(name);
        let mut file = File::create_new(&path).at("create", &path)?;
        written.push(path.clone());
        file.write_all(text.as_bytes()).at("write", &path)
    });
    // Half a profile would be in the way of the next try.
    outcome.inspect_err(|_| written.iter().for_each(|path| drop(fs::remove_file(path))))
}

pub fn check(host: &Host, requester: &Requester, dir: Option<&Path>) -> Result<ProfileChecked> {
    let here = &Here::find(requester, dir)?;
    let dir = Profile::folder_in("this checkout", &here.top, Some(&here.repository))?;
    let is_trusted = trust::is_granted(host, &here.repository, &dir)?;
    let profile = Profile::read_despite_mistakes(dir.clone());
    let plan = here.plan(requester, Some(&profile))?;
    let kinds =
        ServerKey::BOTH.into_iter().filter(|kind| plan.wanted.iter().any(|it| it.kind == *kind && it.role.is_main()));
    let lane_variables: &Vec<_> = &variables::NAMES.into_iter().chain(kinds.flat_map(ServerKey::variables)).collect();
    let around =
        Surroundings { source: here.source(), git: here.git.as_ref(), env: &requester.env, is_trusted, lane_variables };
    let mut problems = check::run(&dir, &around)?;
    problems.extend(address_problems(requester, here, &profile, &plan, &around)?);
    passed(ProfileChecked { dir, trusted: is_trusted, problems, proven: Vec::new() }, "has")
}

/// The report, or the error that holds it. `verb` leads up to the number of errors.
pub fn passed(checked: ProfileChecked, verb: &str) -> Result<ProfileChecked> {
    match checked.problems.iter().filter(|problem| problem.error).count() {
        0 => Ok(checked),
        errors => {
            Err(Error::new(Code::BadProfile, format!("{} {verb} {}", checked.dir.display(), count(errors, "error")))
                .details(Details::Problems { problems: checked.problems })
                .hint("fix them, and check again"))
        }
    }
}

/// The addresses that a lane could not move. An untrusted profile does not get to choose whom we connect to.
fn address_problems(
    requester: &Requester,
    here: &Here,
    profile: &Profile,
    plan: &Plan,
    around: &Surroundings,
) -> Result<Vec<Problem>> {
    let mut warnings = plan.warnings_for_checkout();
    let committed = here.git.as_ref().map(|git| catalog::code(git, here.source())).transpose()?.unwrap_or_default();
    let templates = lane_env::read(profile).unwrap_or_default();
    let set_by_profile = templates.iter().map(|(key, _)| key).chain(profile.keys.others.keys()).map(String::as_str);
    let variables = around.lane_variables.iter().copied().chain(set_by_profile).collect();
    let code = literals::Code::read(&here.top, committed.iter().collect(), &plan.sources, &variables);
    let mut sessions = Sessions::new(&requester.env);
    for literal in &code.literals {
        let (place, name) = (&literal.place, &literal.name);
        if around.is_trusted && sessions.finds(literal, plan) {
            warnings.push(format!(
                "{place} spells out your database {name}, so `up` will refuse: have it read a variable, or add SHARED=\"{name}\""
            ));
        } else if literal.address().is_some_and(|address| !address.is_local()) {
            warnings.push(format!("{place} spells out a database on another machine, which a lane cannot move"));
        }
    }
    let has_database = around.lane_variables.contains(&"DB_NAME") || !code.sqlite_files.is_empty();
    let skipped = ["migrate.sh", "seed.sh"]
        .into_iter()
        .filter(|hook| !has_database && !profile.keys.auto_migrate && profile.dir.join(hook).exists());
    let skipped = skipped.map(|hook| {
        let message =
            "`add` will not run it, as lanes get no database: set DATABASE, or AUTO_MIGRATE=true if none is shared";
        Problem { error: false, file: Some(hook.into()), message: message.into(), ..Problem::default() }
    });
    Ok(skipped.chain(warnings.into_iter().map(|message| Problem { message, ..Problem::default() })).collect())
}
