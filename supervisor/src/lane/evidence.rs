//! Whether the project's code reaches the lane's own database, and no other. `migrate` and `seed` run unasked only then.

use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::time::{Duration, Instant};

use ccam_protocol::{Code, Error, Hook};
use strum::IntoEnumIterator;

use super::hooks::Hooks;
use crate::environment::catalog::{self, Uncommitted};
use crate::environment::servers::ServerKey;
use crate::environment::{self, Mode, Plan, file_kinds, literals};
use crate::failure::Result;
use crate::files::named;
use crate::job::Job;
use crate::profile::read_text;

/// PostgreSQL counts a session a moment after its client has gone.
const COUNT_PATIENCE: Duration = Duration::from_secs(2);
const COUNT_INTERVAL: Duration = Duration::from_millis(10);
/// A hook that is made of these alone connects to nothing.
const HARMLESS_COMMANDS: [&str; 11] =
    ["set", "echo", "printf", "touch", "mkdir", "cat", "test", "true", "false", "exit", "env"];

/// What the lane's code spells out.
#[derive(Default)]
pub struct Findings {
    /// Each file and line that names one of the user's databases, and that database.
    shared: Vec<(String, String)>,
    /// Each file and line that loads a tracked env file over the lane's variables.
    overrides: Vec<String>,
    sqlite_files: Vec<String>,
}

impl Findings {
    /// Uncommitted files take a look at the whole worktree, so they are read only where a database is at stake.
    pub fn gather(job: &Job, hooks: &Hooks, may_migrate: bool) -> Result<Self> {
        let Some(plan) = &hooks.resolved.plan else { return Ok(Self::default()) };
        let (git, record) = (job.git()?.at(&hooks.lane.cwd), job.record()?);
        if !record.git_dir.as_ref().is_some_and(|dir| dir.is_dir()) || !hooks.lane.cwd.join(".git").exists() {
            return Ok(Self::default());
        }
        let committed = catalog::code(&git, environment::source_of(&record))?;
        let is_at_stake = may_migrate || !plan.held.is_empty() || !plan.sources.named.is_empty();
        let uncommitted = is_at_stake.then(|| Uncommitted::read(&git)).transpose()?;
        let paths = committed.iter().chain(uncommitted.iter().flat_map(|it| it.changed.iter().chain(&it.ignored)));
        let variables =
            hooks.resolved.variables.keys().chain(hooks.resolved.moved.keys()).map(String::as_str).collect();
        let code = literals::Code::read(&hooks.lane.cwd, paths.collect(), &plan.sources, &variables);
        let mut data = job.data();
        let shared = code.literals.into_iter().filter(|literal| data.finds(literal, plan));
        let scripts = Hook::iter().filter_map(|hook| hooks.profile.script(hook));
        Ok(Self {
            shared: shared.map(|it| (it.place, it.name)).collect(),
            overrides: plan.overrides(&git, scripts)?,
            sqlite_files: code.sqlite_files,
        })
    }

    /// Unlike a literal, such a line harms only the commands that run it, so it does not stop `up`.
    pub fn overriding(&self) -> Option<String> {
        (!self.overrides.is_empty()).then(|| {
            format!(
                "{} loads a tracked env file over the lane's variables, and so reaches your own database; have git \
                 ignore that file and list it in ENV_FILES",
                named(self.overrides.iter())
            )
        })
    }

    /// The error with which `up` refuses.
    pub fn sharing(&self) -> Option<Error> {
        let names: BTreeSet<_> = self.shared.iter().map(|(_, name)| name.as_str()).collect();
        let names = Vec::from_iter(names).join(" ");
        let places = named(self.shared.iter().map(|(place, _)| place));
        let fact = format!("your own database ({names}) is spelled out in {places}, where a lane cannot move it");
        let hint = format!(
            "have that code read a variable which an env file sets, such as DATABASE_URL; or, to share the database, add \
             SHARED=\"{names}\" to profile.env"
        );
        (!self.shared.is_empty()).then(|| Error::new(Code::Shared, fact).hint(hint))
    }
}

/// `None` if there is evidence enough.
pub fn reason_not_to_migrate(job: &Job, hooks: &Hooks, findings: &Findings) -> Result<Option<Error>> {
    let Some(plan) = &hooks.resolved.plan else { return Ok(None) };
    if let Some(sharing) = findings.sharing() {
        return Ok(Some(sharing));
    } else if hooks.profile.keys.auto_migrate {
        return Ok(None);
    }
    let doubt = match findings.overriding() {
        None => doubt(job, hooks, plan, findings)?,
        found => found,
    };
    Ok(doubt.map(|doubt| Error::new(Code::Data, doubt).hint("AUTO_MIGRATE=true in profile.env runs it anyway")))
}

fn doubt(job: &Job, hooks: &Hooks, plan: &Plan, findings: &Findings) -> Result<Option<String>> {
    let is_sql = |engine| ServerKey::of(engine) != Some(ServerKey::Redis);
    let named: Vec<_> = plan
        .sources
        .named
        .iter()
        .filter(|it| it.mode != Mode::Production && is_sql(it.mention.address.engine))
        .collect();
    if let Some(shared) = named.iter().find(|it| it.is_shared(&hooks.profile.keys.shared)) {
        return Ok(Some(format!("{} is shared", shared.label())));
    } else if !hooks.profile.keys.shared.iter().all(|word| plan.is_harmless_to_share(word)) {
        return Ok(Some("SHARED may list a database that it would reach".into()));
    }
    let has_own = plan.held.iter().any(|held| held.kind == ServerKey::Database && held.role.is_main() && held.is_ready);
    if !has_own && named.is_empty() && plan.has_database_in_stack() {
        return Ok(None);
    } else if !has_own {
        let is_inside = |file: &String| {
            let path = Path::new(file);
            path.starts_with(&hooks.lane.cwd)
                || path.is_relative()
                    && !file.starts_with('~')
                    && !path.components().any(|it| it == Component::ParentDir)
        };
        let is_on_sqlite =
            named.is_empty() && hooks.profile.keys.database.is_none() && !findings.sqlite_files.is_empty();
        let is_safe = is_on_sqlite && findings.sqlite_files.iter().all(is_inside);
        return Ok((!is_safe).then(|| "the lane has no database of its own".into()));
    }
    if hooks.profile.script(Hook::DbStatus).is_some()
        && let Some(has_connected) = status_connects(job, hooks)?
    {
        return Ok((!has_connected).then(|| "db-status.sh did not connect to the lane's database".into()));
    }
    let is_evident = !named.is_empty() || reads_our_variables(job, hooks)?;
    Ok((!is_evident)
        .then(|| "nothing shows that it would use the lane's database, as reading DATABASE_URL would".into()))
}

/// `None` if the server cannot tell.
fn status_connects(job: &Job, hooks: &Hooks) -> Result<Option<bool>> {
    let mut data = job.data();
    let Some(before) = data.connections()? else { return Ok(None) };
    // Such commands fail when migrations are due, so only the connection counts.
    match hooks.run(Hook::DbStatus, &[]) {
        Err(error) if error.code != Code::Hook => return Err(error),
        Err(_) => crate::lane::last_error::clear(&hooks.dir),
        Ok(()) => {}
    }
    let deadline = Instant::now() + COUNT_PATIENCE;
    while data.connections()? == Some(before) {
        if Instant::now() > deadline {
            return Ok(Some(false));
        }
        std::thread::sleep(COUNT_INTERVAL);
    }
    Ok(Some(true))
}

/// For a database that only the profile asks for.
fn reads_our_variables(job: &Job, hooks: &Hooks) -> Result<bool> {
    let names = ServerKey::Database.variables();
    let mentions_one = |text: &str| names.iter().any(|name| text.contains(name));
    let is_safe = |hook| {
        let script =
            hooks.profile.script(hook).and_then(|script| read_text(&script).ok().flatten()).unwrap_or_default();
        let commands = script
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .flat_map(|line| line.split([';', '&', '|', '(', '`']));
        let is_harmless = |command: &str| match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["env", next, ..] => next.starts_with('>'),
            [program, ..] => HARMLESS_COMMANDS.contains(&program),
            [] => true,
        };
        mentions_one(&script) || commands.into_iter().all(is_harmless)
    };
    if [Hook::Migrate, Hook::Seed].into_iter().all(is_safe)
        || hooks
            .resolved
            .templates
            .iter()
            .any(|(key, value)| mentions_one(value) || key == "DJANGO_SETTINGS_MODULE" && value == "lane_settings")
    {
        return Ok(true);
    }
    let git = job.git()?.at(&hooks.lane.cwd);
    let found =
        git.run(["grep", "-z", "-l", "-I", "-w", "-e", names[0], "-e", names[1]]).bytes_if_any()?.unwrap_or_default();
    Ok(crate::git::fields(&found).any(|name| file_kinds::is_code(crate::git::to_path(name))))
}

/// The warning for a `migrate` that succeeded, and made no table in the lane.
pub fn left_empty(job: &Job) -> Option<String> {
    let name = job.data().empty_database().ok()??;
    Some(format!("migrate left the lane's database {name} empty: unless there are no migrations yet, it used another"))
}
