//! Our hooks among an agent's settings. Each root has its own, and leaves another's alone unless it is gone.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ccam_protocol::{Agent, Code, Environment, Error, Root, settings};
use serde_json::{Value, json};

use super::settings_file::{SettingsFile, refused};
use crate::programs;
use crate::result::Result;

const PROGRAM: &str = "ccamctl";
pub const OBSERVER: &str = "agent-hook";
const WORKTREE: &str = "agent-worktree";

const EVENTS: [&str; 8] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "SubagentStop",
    "Stop",
    "SessionEnd",
];
const CLAUDE_EVENTS: [&str; 3] = ["PostToolUseFailure", "Notification", "StopFailure"];
const CODEX_EVENTS: [&str; 1] = ["Interrupt"];
const WORKTREE_EVENTS: [&str; 2] = ["WorktreeCreate", "WorktreeRemove"];
/// In seconds; the most that Codex allows for some events.
const OBSERVER_TIMEOUT: u32 = 3;
/// A new lane's `bootstrap` runs within it.
const WORKTREE_TIMEOUT: u32 = 3600;

#[derive(Clone)]
pub struct Hooks {
    agent: Agent,
    pub file: PathBuf,
    /// `None` for the default root.
    root: Option<String>,
    default_root: Option<Root>,
}

#[derive(Debug, PartialEq)]
pub enum State {
    Absent,
    Working,
    /// They name this program, which is not there.
    Stale(String),
}

/// A hook, and where it stands.
struct Placed<'a> {
    event: &'a str,
    group: usize,
    place: usize,
    handler: &'a Value,
}

impl Hooks {
    pub fn of_user(agent: Agent, env: &Environment) -> Result<Self> {
        let variable = |name: &str| settings::variable(env, name).map(PathBuf::from);
        let (moved_by, folder, name) = match agent {
            Agent::Claude => ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
            Agent::Codex => ("CODEX_HOME", ".codex", "hooks.json"),
        };
        let folder = variable(moved_by).or_else(|| Some(variable("HOME")?.join(folder))).ok_or_else(|| {
            Error::new(Code::Config, format!("cannot find the settings of {agent}"))
                .hint(format!("set HOME or {moved_by}"))
        })?;
        Self::new(agent, folder.join(name), env)
    }

    /// Claude Code's local file, since the hooks name this machine's paths, and since linked worktrees share it.
    pub fn of_project(agent: Agent, checkout: &Path, env: &Environment) -> Result<Self> {
        let file = if agent == Agent::Claude { ".claude/settings.local.json" } else { ".codex/hooks.json" };
        Self::new(agent, checkout.join(file), env)
    }

    fn new(agent: Agent, file: PathBuf, env: &Environment) -> Result<Self> {
        let (root, mut unset) = (Root::locate(env)?, env.clone());
        unset.remove(OsStr::new(settings::ROOT));
        let default_root = Root::locate(&unset).ok();
        let root = (default_root.as_ref() != Some(&root)).then(|| root.path().to_string_lossy().into());
        Ok(Self { agent, file, root, default_root })
    }

    /// `Working` if every event that we follow has this root's hook, and its program exists.
    pub fn state(&self) -> Result<State> {
        let settings = SettingsFile::read(&self.file)?.settings()?;
        let ours: Vec<_> = handlers(&settings).filter(|it| root_of(it.handler).as_ref() == Some(&self.root)).collect();
        let missing = ours.iter().map(|it| words(it.handler).remove(0)).find(|program| which::which(program).is_err());
        let is_complete = self.events().all(|event| ours.iter().any(|it| it.event == event));
        Ok(missing.map_or(if is_complete { State::Working } else { State::Absent }, State::Stale))
    }

    /// What this file says of `disableAllHooks`, a setting of Claude Code's.
    pub fn are_disabled(&self) -> Option<bool> {
        let settings = SettingsFile::read(&self.file).ok()?.settings().ok()?;
        settings["disableAllHooks"].as_bool().filter(|_| self.agent == Agent::Claude)
    }

    /// Whether the file changed. Worktree hooks that are there already stay.
    pub fn install(&self, with_worktrees: bool) -> Result<bool> {
        let program = programs::installed(PROGRAM)?;
        let program = program.to_string_lossy();
        self.edit(|file| {
            let settings = file.settings()?;
            let (ours, others): (Vec<_>, Vec<_>) = handlers(&settings)
                .filter(|it| it.event == WORKTREE_EVENTS[0])
                .partition(|it| self.is_ours(it.handler));
            if with_worktrees && !others.is_empty() {
                return Err(refused(&self.file, "has another WorktreeCreate hook, and only one can make the worktree"));
            }
            let worktree_events = WORKTREE_EVENTS.into_iter().filter(|_| with_worktrees || !ours.is_empty());
            let wanted = self.events().map(|event| (event, OBSERVER)).chain(worktree_events.map(|it| (it, WORKTREE)));
            for (event, command) in wanted.collect::<Vec<_>>() {
                self.put(file, event, self.handler(&program, command))
                    .ok_or_else(|| refused(&self.file, &format!("has `hooks` in which {event} cannot be a list")))?;
            }
            Ok(())
        })
    }

    /// Whether the file changed. Lists that were made for our hooks go with them.
    pub fn uninstall(&self) -> Result<bool> {
        self.edit(|file| {
            loop {
                let settings = file.settings()?;
                let Some(ours) = handlers(&settings).find(|it| self.is_ours(it.handler)) else { return Ok(()) };
                take_out(file, &settings, &ours)
                    .ok_or_else(|| refused(&self.file, "has a hook that cannot be removed"))?;
            }
        })
    }

    fn edit(&self, change: impl FnOnce(&mut SettingsFile) -> Result) -> Result<bool> {
        let mut file = SettingsFile::read(&self.file)?;
        let before = file.settings()?;
        change(&mut file)?;
        if file.settings()? == before { Ok(false) } else { file.write().map(|()| true) }
    }

    fn events(&self) -> impl Iterator<Item = &'static str> + use<> {
        let own: &[_] = if self.agent == Agent::Claude { &CLAUDE_EVENTS } else { &CODEX_EVENTS };
        EVENTS.into_iter().chain(own.iter().copied())
    }

    fn handler(&self, program: &str, command: &str) -> Value {
        let (agent, mut args) = (self.agent.to_string(), vec![command]);
        args.extend((command == OBSERVER).then_some(["--agent", &agent]).into_iter().flatten());
        args.extend(self.root.iter().flat_map(|root| ["--root", root]));
        let timeout = if command == OBSERVER { OBSERVER_TIMEOUT } else { WORKTREE_TIMEOUT };
        if self.agent == Agent::Claude {
            return json!({ "type": "command", "command": program, "args": args, "timeout": timeout });
        }
        // Codex takes only shell code, and does not give its pid. After `exec`, it is the hook's parent.
        let words = [&["exec", program][..], &args, &["--agent-is-parent"]].concat();
        json!({ "type": "command", "command": shlex::try_join(words).unwrap_or_default(), "timeout": timeout })
    }

    /// An earlier hook of ours is replaced where it stands. `None` if the settings have no room for hooks.
    fn put(&self, file: &mut SettingsFile, event: &str, handler: Value) -> Option<()> {
        let settings = file.settings().ok()?;
        let ours: Vec<_> = handlers(&settings).filter(|it| it.event == event && self.is_ours(it.handler)).collect();
        match &ours[..] {
            [] => {}
            [only] if *only.handler == handler => return Some(()),
            [only] => {
                let route = ["hooks", event, &only.group.to_string(), "hooks", &only.place.to_string()];
                return file.text.replace(&route, &handler);
            }
            [.., extra] => return take_out(file, &settings, extra).and_then(|()| self.put(file, event, handler)),
        }
        let group = json!({ "hooks": [handler] });
        let Some(events) = settings.get("hooks") else {
            return file.text.append(&[], Some("hooks"), &json!({ event: [group] }));
        };
        match events.as_object()?.get(event) {
            None => file.text.append(&["hooks"], Some(event), &json!([group])),
            Some(Value::Array(_)) => file.text.append(&["hooks", event], None, &group),
            Some(_) => None,
        }
    }

    /// This root's, or left by a root that is gone.
    fn is_ours(&self, handler: &Value) -> bool {
        root_of(handler).is_some_and(|root| {
            let path = root.as_deref().map(Path::new).or(self.default_root.as_ref().map(Root::path));
            root == self.root || path.is_some_and(|path| matches!(path.try_exists(), Ok(false)))
        })
    }
}

/// For a hook that runs our program, its `--root`.
fn root_of(handler: &Value) -> Option<Option<String>> {
    let words = words(handler);
    let [program, command, options @ ..] = &words[..] else { return None };
    let root = options.iter().skip_while(|word| *word != "--root").nth(1);
    (Path::new(program).ends_with(PROGRAM) && [OBSERVER, WORKTREE].contains(&&**command)).then(|| root.cloned())
}

fn handlers(settings: &Value) -> impl Iterator<Item = Placed<'_>> {
    fn listed(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    settings["hooks"].as_object().into_iter().flatten().flat_map(|(event, groups)| {
        listed(groups).flat_map(move |(group, it)| {
            listed(&it["hooks"]).map(move |(place, handler)| Placed { event, group, place, handler })
        })
    })
}

/// Removes a hook, and whatever is there only to hold it.
fn take_out(file: &mut SettingsFile, settings: &Value, hook: &Placed) -> Option<()> {
    let route = ["hooks", hook.event, &hook.group.to_string(), "hooks", &hook.place.to_string()];
    let (events, groups) = (settings["hooks"].as_object()?, settings["hooks"][hook.event].as_array()?);
    let depth = if groups[hook.group]["hooks"].as_array()?.len() > 1 {
        route.len()
    } else if groups.len() > 1 || file.text.was_found_empty(&route[..2]) {
        3
    } else if events.len() > 1 || file.text.was_found_empty(&route[..1]) {
        2
    } else {
        1
    };
    file.text.remove(&route[..depth])
}

/// The program and its arguments.
fn words(handler: &Value) -> Vec<String> {
    let command = handler["command"].as_str().unwrap_or_default();
    match handler["args"].as_array() {
        Some(args) => [command].into_iter().chain(args.iter().filter_map(Value::as_str)).map(Into::into).collect(),
        None => shlex::split(command.strip_prefix("exec ").unwrap_or(command)).unwrap_or_default(),
    }
}
