//! A lane's whole environment. Hooks, services, `run`, `env`, agents and the shell all get it from here.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use ccam_protocol::{Environment, Hook, Kind};
use ccam_state::{Record, StoredLane};

use super::address::blocked::{self, Reason};
use super::address::{self, Places, Setting};
use super::notices::{self, Blocked};
use super::plan::{self, Plan};
use super::servers::ServerKey;
use super::site::{Site, Whereabouts};
use super::sources::Sources;
use super::{shims, variables};
use crate::failure::Result;
use crate::git::Git;
use crate::host::{Host, SlotDir};
use crate::profile::lane_env::{self, Templates};
use crate::profile::{Profile, Variables, port_variable, trust};
use crate::requester::Requester;

#[derive(Default)]
pub struct Resolved {
    pub is_trusted: bool,
    /// The lane's own, which are dropped when a request is made from inside it.
    pub variables: Variables,
    /// The caller's variables that held an address.
    pub moved: Variables,
    /// What the `test` hook gets in place of some of `variables`.
    pub for_tests: Variables,
    /// Those of `profile.env` that mean nothing to us.
    pub for_hooks: Variables,
    /// The settings in `LOAD_ENV_FILES`, with their addresses moved.
    loaded: Variables,
    /// The lines of `lane.env` that are in force.
    pub templates: Templates,
    /// An adopted lane has none, since its addresses are the user's own.
    pub plan: Option<Plan>,
    pub(super) from_lane_env: Variables,
    /// The main databases' variables, where the profile names their servers.
    pub(super) forced: Variables,
    blocked_for_caller: Blocked,
}

/// Where the lane's ignored files come from.
pub fn source_of(record: &Record) -> &Path {
    record.setup.seeded_from.as_deref().unwrap_or(trust::repository_of(&record.lane))
}

/// What the profile sets for the project's programs, less the lines that are made from the lane's own variables.
pub fn literal_lines(profile: Option<&Profile>, templates: &Templates) -> Vec<Setting> {
    let others = profile.into_iter().flat_map(|profile| profile.keys.others.clone());
    others.chain(templates.iter().filter(|(_, value)| !value.contains("${")).cloned()).collect()
}

impl Resolved {
    /// It changes nothing, and a lane that has no slot yet gets no variables that need one.
    pub fn of(host: &Host, requester: &Requester, record: &Record, profile: Option<&Profile>) -> Result<Self> {
        let lane = &record.lane;
        let own = |slot| variables::of(&host.root, lane, slot, &SlotDir::of(&host.root, slot), profile);
        let mut resolved = Self {
            variables: lane.slot.map(own).unwrap_or_default(),
            for_hooks: profile.map(|profile| profile.keys.others.clone()).unwrap_or_default(),
            ..Self::default()
        };
        if lane.kind != Kind::Managed {
            return Ok(resolved);
        }
        if let Some(profile) = profile {
            resolved.is_trusted = trust::is_granted_in(host, record, &profile.dir)?;
            // What the last trusted file set must follow the lane, or it would come to name another lane's port or data.
            resolved.templates = match resolved.is_trusted {
                true => lane_env::read(profile)?,
                false => lane_env::reveal(record.setup.lane_env.clone(), profile),
            };
        }
        let from_profile = literal_lines(profile, &resolved.templates);
        let git = Git::find(&requester.env)?.at(&lane.cwd);
        let siblings: Vec<_> = host.store.read(|tables| tables.managed_lanes_of(trust::repository_of(lane)))?;
        let former = requester
            .former_lane
            .as_ref()
            .and_then(|dir| siblings.iter().find(|(id, cwd)| cwd == dir && *id != lane.id));
        let former = former.and_then(|(id, _)| host.record(*id).ok());
        let held = plan::held_by(host, record)?;
        let others = former.as_ref().map(|former| plan::held_by(host, former)).transpose()?.unwrap_or_default();
        let of_sql = held.iter().chain(&others).filter(|it| it.kind == ServerKey::Database);
        let originals: Vec<_> =
            of_sql.filter_map(|it| Some((it.address.name.clone(), it.role.original()?.name.clone()))).collect();
        let site = Site {
            top: &lane.cwd,
            source: source_of(record),
            // A lane that has lost its repository can still be stopped and looked at.
            git: (record.git_dir.as_ref().is_some_and(|dir| dir.is_dir()) && lane.cwd.join(".git").exists())
                .then_some(&git),
            profile,
            env: &requester.env,
            known: &record.setup.env_files,
            from_profile: &from_profile,
            originals: &originals,
        };
        let sources = Sources::read(&site, places(host, requester, record, profile, &siblings))?;
        let plan = Plan::for_lane(host, record, &site, sources, held, others, resolved.is_trusted);

        resolved.add_project_variables(&plan, record, profile, &from_profile)?;
        resolved.move_callers_variables(&plan, lane, profile, former.as_ref().map(|it| &it.lane));
        for path in profile.filter(|_| resolved.is_trusted).iter().flat_map(|profile| &profile.keys.load_env_files) {
            let file = plan.sources.files.iter().find(|file| file.path == *path);
            let file = file.filter(|file| file.whereabouts != Whereabouts::OnlyInSource);
            resolved.loaded.extend(file.into_iter().flat_map(|file| plan.settings_for(file, &resolved.forced).0));
        }
        shims::add(host, &plan, &mut resolved.moved)?;
        resolved.plan = Some(plan);
        Ok(resolved)
    }

    fn add_project_variables(
        &mut self,
        plan: &Plan,
        record: &Record,
        profile: Option<&Profile>,
        from_profile: &[Setting],
    ) -> Result<()> {
        let keys = profile.map(|profile| &profile.keys);
        let mut main = Variables::new();
        for kind in ServerKey::BOTH {
            let variables = plan.main_variables(kind, keys);
            if keys.is_some_and(|keys| kind.value(keys).is_some()) {
                self.forced.extend(variables.clone());
            }
            main.extend(variables);
        }
        // The profile may well mean the source's paths and ports, but a database there is moved like any other.
        let shared = from_profile.iter().map(|(key, _)| key.clone()).collect();
        let moved = plan.moved(from_profile, &[], &Places { shared, ..plan.sources.places.clone() });
        let changed: Variables = moved.into_iter().filter(|setting| !from_profile.contains(setting)).collect();
        self.for_hooks
            .extend(changed.clone().into_iter().filter(|(key, _)| self.templates.iter().all(|it| it.0 != *key)));

        let is_own = |key: &String| self.variables.contains_key(key) || self.forced.contains_key(key);
        let line = |(key, value): &Setting| (key.clone(), changed.get(key).unwrap_or(value).clone());
        let lines: Templates = self.templates.iter().filter(|(key, _)| !is_own(key)).map(line).collect();
        main.retain(|key, _| lines.iter().all(|(set, _)| set != key));
        self.from_lane_env = lane_env::fill(&lines, &main.clone().into_iter().chain(self.variables.clone()).collect())?;

        let from_files = plan.exports_for_files(&self.forced, record.setup.is_foreign);
        main.retain(|key, _| {
            // Rails takes this one URL for every environment, its tests included.
            let would_override_tests = key == "DATABASE_URL" && plan.sources.config.has_rails;
            let is_the_projects = from_files.left_to_files.contains(key) || from_files.taken.contains(key);
            !would_override_tests && !is_the_projects && !plan.sources.places.shared.contains(key)
        });
        let mut exported = main;
        exported.extend(from_files.variables);
        exported.extend(changed.into_iter().filter(|_| self.is_trusted));
        let config = &plan.sources.config;
        if !config.databases.is_empty() || config.moves_django || config.has_mix {
            exported.insert("LANE_DATABASES".into(), plan.database_map());
        }
        // RQ's worker reads this, and would otherwise serve the user's own queues on number 0.
        if let Some(url) =
            exported.get("REDIS_URL").filter(|_| !plan.env.contains_key(OsStr::new("RQ_REDIS_URL"))).cloned()
        {
            exported.entry("RQ_REDIS_URL".into()).or_insert(url);
        }
        exported.extend(self.from_lane_env.clone());
        self.for_tests = from_files.for_tests;
        self.for_tests.retain(|key, _| !self.from_lane_env.contains_key(key) && !self.variables.contains_key(key));
        exported.append(&mut self.variables);
        self.variables = exported;
        Ok(())
    }

    /// `former` is the lane that the caller stands in, whose ports its variables may have been moved to.
    fn move_callers_variables(
        &mut self,
        plan: &Plan,
        lane: &StoredLane,
        profile: Option<&Profile>,
        former: Option<&StoredLane>,
    ) {
        let mut places = plan.sources.places.clone();
        if let Some(former) = former {
            places.former_hosts.push(former.host.clone());
            places.ports.extend(former.ports.iter().filter_map(|(name, port)| Some((*port, *lane.ports.get(name)?))));
        }
        let (blocked, variables) = (&mut self.blocked_for_caller, &self.variables);
        self.moved = plan.moved_for_caller(profile.map(|it| &it.keys), &places, &mut |mention, reason| {
            let key = &mention.keys[0];
            if !variables.contains_key(key) {
                blocked.entry(reason).or_default().push((format!("your variable {key}"), key.clone()));
            }
        });
        self.moved.retain(|key, _| !self.variables.contains_key(key));
    }

    /// All that a program in the lane gets on top of its caller's environment.
    pub fn exported(&self) -> Variables {
        self.moved.clone().into_iter().chain(variables::sealed(self.variables.clone())).collect()
    }

    /// The whole environment of a hook.
    pub fn hook_environment(&self, hook: Hook, lane: &StoredLane, callers: &Environment) -> Environment {
        let mut env = callers.clone();
        env.extend(self.for_hook(hook, lane).into_iter().map(|(name, value)| (name.into(), value.into())));
        env.insert("PWD".into(), lane.cwd.clone().into());
        env
    }

    /// The settings in the project's files that are the same in every lane.
    pub fn common_settings(&self, lane: &StoredLane) -> BTreeSet<Setting> {
        let Some(plan) = &self.plan else { return BTreeSet::new() };
        let ports = lane.ports.values().map(u16::to_string);
        let own: Vec<_> = ports.chain([lane.host.clone(), lane.cwd.to_string_lossy().into()]).collect();
        let mut common = BTreeSet::new();
        for file in &plan.sources.files {
            let (mut settings, database_keys) = plan.settings_for(file, &self.forced);
            settings.retain(|(key, _)| !database_keys.contains(key) && !self.from_lane_env.contains_key(key));
            common.extend(settings.into_iter().filter(|(_, value)| !own.iter().any(|it| value.contains(it))));
        }
        common
    }

    fn for_hook(&self, hook: Hook, lane: &StoredLane) -> Variables {
        let mut own = self.for_hooks.clone();
        if ![Hook::Install, Hook::Test].contains(&hook) {
            own.extend(self.loaded.clone());
        }
        own.extend(self.variables.clone());
        if hook == Hook::Test {
            own.extend(self.for_tests.clone());
        }
        let all = self.moved.clone().into_iter().chain(variables::sealed(own)).collect();
        if hook == Hook::Install { self.without_ports_and_databases(all, lane) } else { all }
    }

    /// A database's variable is blocked and not dropped, since a program would fall back to the user's own.
    fn without_ports_and_databases(&self, mut variables: Variables, lane: &StoredLane) -> Variables {
        lane.ports.keys().for_each(|name| drop(variables.remove(&port_variable(name))));
        let settings = address::rewrite(&Vec::from_iter(variables), &[], &Places::default(), &mut |mention| {
            blocked::block(&blocked::unblock(&mention.address), Reason::NotReady).into()
        });
        let held = self.plan.iter().flat_map(|plan| &plan.held).filter(|held| held.kind == ServerKey::Database);
        let unnamed =
            |value: String| held.clone().fold(value, |it, held| it.replace(&held.address.name, blocked::NAME));
        settings.into_iter().map(|(key, value)| (key, unnamed(value))).collect()
    }

    /// About the project's own keys.
    pub fn warnings(&self, lane: &StoredLane, has_profile: bool) -> Vec<String> {
        let Some(plan) = &self.plan else { return Vec::new() };
        [notices::words(&plan.blocked_in_project(), Some(lane.id), has_profile), plan.missing_servers(lane)].concat()
    }

    /// The same, without what the set-up says in its own words.
    pub fn warnings_after_set_up(&self, lane: &StoredLane, has_profile: bool, has_failed: bool) -> Vec<String> {
        let mut blocked = self.plan.as_ref().map(Plan::blocked_in_project).unwrap_or_default();
        blocked.retain(|reason, _| *reason != Reason::Malformed && !(has_failed && *reason == Reason::NotReady));
        notices::words(&blocked, Some(lane.id), has_profile)
    }

    /// About the caller's variables, which the project may have no use for.
    pub fn notes(&self, lane: &StoredLane) -> Vec<String> {
        notices::words(&self.blocked_for_caller, Some(lane.id), true)
    }
}

fn places(
    host: &Host,
    requester: &Requester,
    record: &Record,
    profile: Option<&Profile>,
    siblings: &[(ccam_protocol::LaneId, std::path::PathBuf)],
) -> Places {
    let (lane, written) = (&record.lane, &record.setup.written);
    let text = |path: &Path| path.to_string_lossy().into_owned();
    // In a repository of dotfiles, the whole home would count as the checkout.
    let holds_home =
        |path: &Path| requester.env.get(OsStr::new("HOME")).is_some_and(|home| Path::new(home).starts_with(path));
    let source = Some(source_of(record)).filter(|source| !holds_home(source) && source.join(".git").exists());
    let checkouts = source.into_iter().chain(siblings.iter().map(|(_, cwd)| cwd.as_path()));
    let bases = profile.iter().flat_map(|profile| &profile.keys.ports).map(|port| (&port.name, port.base));
    let former = written.ports.iter().map(|(name, port)| (name, *port));
    Places {
        checkouts: checkouts.map(text).collect(),
        lane: text(&lane.cwd),
        lanes_root: text(host.root.path()),
        ports: bases.chain(former).filter_map(|(name, port)| Some((port, *lane.ports.get(name)?))).collect(),
        host: lane.host.clone(),
        former_hosts: written.hosts.clone(),
        ..Places::default()
    }
}
