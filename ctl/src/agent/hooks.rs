//! Our hooks among an agent's settings. Each root has its own, and leaves another root's alone.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ccam_protocol::{Agent, Code, Environment, Error, Root, settings};
use serde_json::{Map, Value, json};

use super::settings_file::{SettingsFile, refused};
use crate::{Result, launch};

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

pub struct Hooks {
    agent: Agent,
    pub file: PathBuf,
    /// `None` for the default root.
    root: Option<String>,
}

impl Hooks {
    pub fn of_user(agent: Agent, env: &Environment) -> Result<Self> {
        let variable = |name: &str| env.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from);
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
        let is_default = Root::locate(&unset).is_ok_and(|default| default == root);
        Ok(Self { agent, file, root: (!is_default).then(|| root.path().to_string_lossy().into()) })
    }

    /// Whether every event that we follow has this root's hook, and its program exists.
    pub fn are_installed(&self) -> Result<bool> {
        let settings = SettingsFile::read(&self.file)?.settings;
        let works = |handler| self.is_ours(handler) && which::which(&words(handler)[0]).is_ok();
        Ok(self.events().all(|event| handlers(&settings, event).any(works)))
    }

    /// Whether the file changed. Worktree hooks that are there already stay.
    pub fn install(&self, with_worktrees: bool) -> Result<bool> {
        let program = launch::installed(PROGRAM)?;
        let program = program.to_string_lossy();
        self.edit(|settings| {
            let (ours, others): (Vec<_>, Vec<_>) =
                handlers(settings, WORKTREE_EVENTS[0]).partition(|handler| self.is_ours(handler));
            if with_worktrees && !others.is_empty() {
                return Err(refused(&self.file, "has another WorktreeCreate hook, and only one can make the worktree"));
            }
            let worktree_events = WORKTREE_EVENTS.into_iter().filter(|_| with_worktrees || !ours.is_empty());
            let wanted = self.events().map(|event| (event, OBSERVER)).chain(worktree_events.map(|it| (it, WORKTREE)));
            for (event, command) in wanted.collect::<Vec<_>>() {
                self.put(settings, event, self.handler(&program, command))
                    .ok_or_else(|| refused(&self.file, &format!("has `hooks` in which {event} cannot be a list")))?;
            }
            Ok(())
        })
    }

    /// Whether the file changed. Lists that held only our hooks go with them.
    pub fn uninstall(&self) -> Result<bool> {
        self.edit(|settings| {
            let Some(Value::Object(events)) = settings.get_mut("hooks") else { return Ok(()) };
            let had_events = !events.is_empty();
            let is_all_ours = |group: &mut Value| {
                group.get_mut("hooks").is_some_and(|handlers| is_emptied(handlers, |handler| self.is_ours(handler)))
            };
            events.retain(|_, groups| !is_emptied(groups, is_all_ours));
            if had_events && events.is_empty() {
                settings.shift_remove("hooks");
            }
            Ok(())
        })
    }

    fn edit(&self, change: impl FnOnce(&mut Map<String, Value>) -> Result) -> Result<bool> {
        let mut file = SettingsFile::read(&self.file)?;
        let before = file.settings.clone();
        change(&mut file.settings)?;
        if file.settings == before { Ok(false) } else { file.write().map(|()| true) }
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
    fn put(&self, settings: &mut Map<String, Value>, event: &str, handler: Value) -> Option<()> {
        let events = settings.entry("hooks").or_insert(json!({})).as_object_mut()?;
        let groups = events.entry(event).or_insert(json!([])).as_array_mut()?;
        let mut present = groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten();
        match present.find(|present| self.is_ours(present)) {
            Some(earlier) => *earlier = handler,
            None => groups.push(json!({ "hooks": [handler] })),
        }
        Some(())
    }

    fn is_ours(&self, handler: &Value) -> bool {
        let words = words(handler);
        let [program, command, options @ ..] = &words[..] else { return false };
        let root = options.iter().skip_while(|word| *word != "--root").nth(1);
        Path::new(program).ends_with(PROGRAM)
            && [OBSERVER, WORKTREE].contains(&&**command)
            && root == self.root.as_ref()
    }
}

fn handlers<'a>(settings: &'a Map<String, Value>, event: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    let groups = settings.get("hooks").and_then(|events| events[event].as_array());
    groups.into_iter().flatten().filter_map(|group| group["hooks"].as_array()).flatten()
}

/// The program and its arguments.
fn words(handler: &Value) -> Vec<String> {
    let command = handler["command"].as_str().unwrap_or_default();
    match handler["args"].as_array() {
        Some(args) => [command].into_iter().chain(args.iter().filter_map(Value::as_str)).map(Into::into).collect(),
        None => shlex::split(command.strip_prefix("exec ").unwrap_or(command)).unwrap_or_default(),
    }
}

/// Takes items out of a list, and says whether that is what left it empty.
fn is_emptied(list: &mut Value, mut goes: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(items) = list.as_array_mut().filter(|items| !items.is_empty()) else { return false };
    items.retain_mut(|item| !goes(item));
    items.is_empty()
}
