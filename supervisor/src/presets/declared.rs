//! What a project has told other tools about itself: how to start it, set it up and test it.

use serde_json::Value;

use super::command::Command;
use super::draft::{Draft, quote};
use super::project::{Project, follow};
use crate::profile::{password, pattern};

type Reader = fn(&Value) -> Declared;

/// In the order in which they are believed.
const FILES: [(&str, Reader); 6] = [
    (".claude/launch.json", claude),
    (".codex/environments/environment.toml", codex),
    (".conductor/settings.toml", conductor),
    ("conductor.json", conductor),
    (".cursor/worktrees.json", cursor),
    (".config/wt.toml", worktrunk),
];

#[derive(Default)]
pub struct Declared {
    pub file: &'static str,
    pub run: Vec<Command>,
    /// Lines of a shell.
    pub setup: Vec<String>,
    pub test: Option<String>,
}

/// These files count even if git ignores them, as it often does, since the profile gets what they say.
pub fn all(project: &Project, draft: &mut Draft) -> Vec<Declared> {
    let mut all = Vec::new();
    for (file, read) in FILES {
        let text = project.text(file);
        if text.trim().is_empty() {
            continue;
        }
        let parsed = match file.ends_with(".toml") {
            true => toml::from_str(&text).map_err(|cause| {
                let line = text[..cause.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
                format!("{} on line {line}", cause.message())
            }),
            false => jsonc_parser::parse_to_serde_value(&text, &Default::default()).map_err(|cause| cause.to_string()),
        };
        match parsed {
            Ok(document) => all.push(in_our_words(Declared { file, ..read(&document) }, draft)),
            Err(cause) => draft.warn(format!("{file} is left out, as it does not parse: {cause}")),
        }
    }
    all
}

/// Puts the lane's variables in place of those tools' own, and leaves out what would not work in a lane.
fn in_our_words(mut declared: Declared, draft: &mut Draft) -> Declared {
    let port = pattern(r"\$CONDUCTOR_PORT\b|\$\{CONDUCTOR_PORT[^}]*\}|\{\{[^}]*hash_port[^}]*\}\}");
    let lane = pattern(r"\$\{?(?:CONDUCTOR_WORKSPACE_PATH|CODEX_WORKTREE_PATH)\b\}?|\{\{ *worktree_path *\}\}");
    let venv = pattern(r"(?:\./)?\.?venv/(?:bin|Scripts)/|(?:source|\.) \S*venv/bin/activate *(?:&&|\n) *");
    let elsewhere = pattern(r#"\{\{|CONDUCTOR_|CODEX_|ROOT_WORKTREE_PATH|(?:^|[\s="'])(?:/Users/|/home/|~/|[A-Z]:\\)"#);
    let translate = |text: &str| {
        venv.replace_all(&lane.replace_all(&port.replace_all(text, "$$PORT"), "$$LANE_DIR"), "").into_owned()
    };
    let file = declared.file;
    declared.run.retain_mut(|command| {
        (command.text, command.from) = (translate(&command.text), file.into());
        let is_usable = !elsewhere.is_match(&command.text) && !password::may_be_in(&command.text);
        if !is_usable {
            draft.note(format!(
                "a command in {file} is passed over, as it holds a secret, or a path or name that is no lane's"
            ));
        }
        is_usable
    });
    declared.setup = declared.setup.iter().map(|line| translate(line)).collect();
    declared.test =
        declared.test.map(|text| translate(&text)).filter(|it| !elsewhere.is_match(it) && !password::may_be_in(it));
    declared
}

fn command(text: &str) -> Command {
    Command { text: text.trim().into(), ..Command::default() }
}

fn lines(script: &Value) -> Vec<String> {
    script.as_str().unwrap_or_default().replace("\\\n", " ").lines().map(Into::into).collect()
}

/// Several configurations are often other ways to run one app, so those that are not for development are left out.
fn claude(document: &Value) -> Declared {
    let other_use = pattern(r"(?i)preview|prod|storybook|studio|docs|\btest|e2e");
    let read = |entry: &Value| {
        let texts =
            |key: &str| entry[key].as_array().into_iter().flatten().filter_map(|it| it.as_str().map(String::from));
        let runtime = entry["runtimeExecutable"].as_str().or(entry["program"].as_str().map(|_| "node"))?;
        // People write the path of their own npm here.
        let runtime =
            if runtime.starts_with('/') { runtime.rsplit('/').next()? } else { runtime.trim_end_matches(".cmd") };
        let arguments: Vec<String> =
            texts("runtimeArgs").chain(entry["program"].as_str().map(Into::into)).chain(texts("args")).collect();
        let text = match (runtime, &arguments[..]) {
            ("bash" | "sh" | "zsh" | "cmd", [option, script @ ..]) if option.ends_with('c') => script.join(" "),
            _ => arguments.iter().fold(quote(runtime), |text, word| format!("{text} {}", quote(word))),
        };
        let folder = follow(
            "",
            entry["cwd"].as_str().unwrap_or_default().trim_start_matches("${workspaceFolder}").trim_start_matches('/'),
        )?;
        let settings =
            entry["env"].as_object().into_iter().flatten().filter_map(|(name, value)| Some((name, value.as_str()?)));
        let is_plain = |(name, value): &(&String, &str)| {
            pattern(r"^[A-Za-z_]\w*$").is_match(name)
                && !["PORT", "PATH"].contains(&name.as_str())
                && !value.contains("://")
                && !password::may_be_in(&format!("{name}={value}"))
        };
        let env = settings.filter(is_plain).map(|(name, value)| format!("{name}={}", quote(value))).collect();
        let port = entry["port"].as_u64().and_then(|port| port.try_into().ok()).or(Some(3000));
        let is_for_other_use = other_use.is_match(&format!("{} {text}", entry["name"]));
        (!is_for_other_use).then(|| Command { folder, env, port, ..command(&text) })
    };
    Declared {
        run: document["configurations"].as_array().into_iter().flatten().filter_map(read).collect(),
        ..Declared::default()
    }
}

fn codex(document: &Value) -> Declared {
    let action = |names: &str| {
        let is_it = |action: &&Value| {
            pattern(names).is_match(action["name"].as_str().unwrap_or_default()) && action["platform"] != "win32"
        };
        document["actions"].as_array()?.iter().find(is_it)?["command"].as_str()
    };
    Declared {
        run: action(r"(?i)^(run|dev|start|serve)\b( (the )?(dev|app|server|web))*$").map(command).into_iter().collect(),
        setup: lines(&document["setup"]["script"]),
        test: action(r"(?i)^(run )?tests?$").map(Into::into),
        ..Declared::default()
    }
}

fn conductor(document: &Value) -> Declared {
    let (run, named) = (&document["scripts"]["run"], document["scripts"]["run"].as_object());
    let usual =
        named.and_then(|all| all.values().find(|it| it["default"] == true).or(all.get("dev")).or(all.values().next()));
    let text = run.as_str().or(usual.and_then(|it| it["command"].as_str()));
    // A script that it starts may read this too.
    let with_port = |text: &str| {
        let is_script = pattern(r"^(?:(?:ba|z)?sh )?[\w.]*/[\w./-]+$").is_match(text.trim());
        let env = Vec::from_iter(is_script.then(|| "CONDUCTOR_PORT=\"$PORT\"".to_owned()));
        Command { port: is_script.then_some(3000), env, ..command(text) }
    };
    Declared {
        run: text.map(with_port).into_iter().collect(),
        setup: lines(&document["scripts"]["setup"]),
        test: run["test"]["command"].as_str().map(Into::into),
        ..Declared::default()
    }
}

/// Each key holds a list of commands, or the path of a script from `.cursor/`.
fn cursor(document: &Value) -> Declared {
    let setup = ["setup-worktree-unix", "setup-worktree"].into_iter().find_map(|key| document.get(key));
    let setup = match setup {
        Some(Value::Array(commands)) => commands.iter().flat_map(lines).collect(),
        Some(Value::String(script)) => vec![format!(".cursor/{script}")],
        _ => Vec::new(),
    };
    Declared { setup, ..Declared::default() }
}

/// A hook is a command, a table of named ones, or a list of those.
fn worktrunk(document: &Value) -> Declared {
    fn commands(name: &str, hook: &Value) -> Vec<(String, String)> {
        match hook {
            Value::String(text) => vec![(name.into(), text.clone())],
            Value::Object(named) => named.iter().flat_map(|(name, hook)| commands(name, hook)).collect(),
            Value::Array(steps) => steps.iter().flat_map(|hook| commands(name, hook)).collect(),
            _ => Vec::new(),
        }
    }
    let of = |hooks: &[&str]| hooks.iter().flat_map(|hook| commands("", &document[hook])).collect::<Vec<_>>();
    let starts = |(name, text): &(String, String)| {
        text.contains("hash_port")
            || ["server", "dev"].contains(&&**name)
            || pattern(r"\b(dev|start|server?)$").is_match(text)
    };
    let (run, setup): (Vec<_>, Vec<_>) = of(&["post-create", "pre-start", "post-start"]).into_iter().partition(starts);
    Declared {
        run: run.iter().map(|(_, text)| command(text.trim_start_matches("wt step tether -- "))).collect(),
        setup: setup.into_iter().map(|(_, text)| text).collect(),
        test: of(&["pre-merge"])
            .into_iter()
            .find(|(name, text)| name == "test" || text.contains("test"))
            .map(|it| it.1),
        ..Declared::default()
    }
}
