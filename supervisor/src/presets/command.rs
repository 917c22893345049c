//! Turns a command of the project's own into services that listen on the lane's ports.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::draft::quote;
use super::package::{self, Package};
use super::place::Place;
use super::project::{Project, follow};
use super::script::{self, Call};
use super::service::{PORT, Service};
use super::table::{Row, TABLE};
use crate::profile::{password, pattern};

/// How many scripts deep a command is followed.
const MAX_DEPTH: usize = 8;

static CHANGE_OF_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^cd\s+["']?([\w./@-]+)["']?\s*(?:&&|;|\n)\s*((?s).+)"#));
static ADDRESS_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\s(?:-p|--port|-b|--binding|--bind|--host|--hostname|-H)(?:[ =]+[^\s&|;>-]\S*|\b)|\s--open\b")
});
/// As Django's `runserver` takes it.
static LEADING_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s+"?(?:\S+:)?(?:\d{2,5}|\$\S+)"?"#));
static FIXED_PORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(\s(?:-p|--port|--listen|-l)[ =]|\bPORT=|\s(?:-b|--bind)[ =][\w.]*:|http\.server )(\d{4,5})\b")
});
static USES_PORT: LazyLock<Regex> = LazyLock::new(|| pattern(r#""?\$(?:PORT\b|\{PORT(?::?-\d+)?\})"?"#));
static EVERY_INTERFACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\s="'/])0\.0\.0\.0\b|(\s-b\s*|--bind[\s=])(:)"#));
static INSPECTOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"--inspect(?:=[\w.:]+)?([^\w=-]|$)"));

#[derive(Clone, Default)]
pub struct Command {
    pub name: String,
    pub folder: String,
    pub text: String,
    /// The usual port, if the project says that this is a server.
    pub port: Option<u16>,
    /// `NAME=value` words.
    pub env: Vec<String>,
    pub from: String,
}

/// A service, and what it would take to make the command as written into it.
struct Resolved {
    service: Service,
    /// Set if adding these words to its end is all.
    suffix: Option<String>,
}

impl Command {
    pub fn services(&self, project: &Project) -> Vec<Service> {
        self.resolve(project, 0).into_iter().map(|resolved| resolved.service).collect()
    }

    fn with(&self, text: String) -> Self {
        Self { text, ..self.clone() }
    }

    fn resolve(&self, project: &Project, depth: usize) -> Vec<Resolved> {
        let deeper = |command: Self| {
            let resolved = command.resolve(project, depth + 1).into_iter();
            resolved.map(|it| Resolved { suffix: None, ..it }).collect::<Vec<_>>()
        };
        let (before, last) = script::split_last(self.text.trim());
        if depth > MAX_DEPTH {
            return vec![self.as_written()];
        }
        if let Some(found) = CHANGE_OF_FOLDER.captures(self.text.trim()).filter(|found| !found[2].contains(" & "))
            && let Some(folder) = follow(&self.folder, &found[1])
        {
            return deeper(Self { folder, ..self.with(found[2].into()) });
        }
        if script::is_compose(&self.text) {
            return Vec::new();
        } else if let Some((_, rest)) = self.text.split_once("&&").filter(|(first, _)| script::is_compose(first)) {
            return deeper(self.with(rest.trim().into()));
        }
        let package = Package::read(project, &self.folder);
        let whole = self.text.contains(" & ").then(|| script::parallel_parts(&self.text, &package)).flatten();
        let parts = whole.map(|parts| ("", parts)).or_else(|| Some((before, script::parallel_parts(last, &package)?)));
        if let Some((before, parts)) = parts.filter(|(_, parts)| !parts.is_empty()) {
            // What came before the runner is done once.
            let part = |(place, part)| Self {
                name: String::new(),
                port: None,
                ..self.with(format!("{}{part}", if place == 0 { before } else { "" }))
            };
            let resolved: Vec<_> = parts.into_iter().enumerate().map(part).flat_map(deeper).collect();
            if resolved.iter().any(|it| it.service.port.is_some()) {
                return resolved;
            }
        }
        let known = || self.as_known_server(project).map(|it| vec![it]);
        let followed = || self.through_script(project, before, script::call(last)?, depth);
        // `pnpm with-env next dev` hands its arguments on, where `npm run vite` names a script.
        let is_wrapper =
            script::call(last).is_some_and(|call| !call.arguments.is_empty() && !call.arguments[0].starts_with('-'));
        let resolved = if is_wrapper { known().or_else(followed) } else { followed().or_else(known) };
        resolved.unwrap_or_else(|| vec![self.as_written()])
    }

    fn through_script(&self, project: &Project, before: &str, call: Call, depth: usize) -> Option<Vec<Resolved>> {
        let folder =
            call.package.as_ref().map_or(Some(self.folder.clone()), |it| package::locate(project, &self.folder, it))?;
        let (package, place) = (Package::read(project, &folder), Place::find(project, &folder, "node")?);
        let arguments = call.arguments.iter().map(|it| if it.contains("$PORT") { it.clone() } else { quote(it) });
        let arguments =
            ADDRESS_OPTION.replace_all(&arguments.map(|it| format!(" {it}")).collect::<String>(), "").into_owned();
        let script = package.script(&call.script)?;
        // The package manager runs this first, and it must still run if the script is taken apart.
        let first = format!("pre{}", call.script);
        let first = package.script(&first).map(|_| place.run_script(&first, "") + " && ").unwrap_or_default();
        let before = if folder == self.folder { before } else { "" };
        let inner = Self { folder, ..self.with(format!("{before}{first}{script}{arguments}")) };
        let mut resolved = inner.resolve(project, depth + 1);
        let has_secret = password::may_be_in(script);
        if let [only] = &mut resolved[..]
            && before.is_empty()
            && only.service.folder == inner.folder
            && let Some(suffix) = only
                .suffix
                .clone()
                .or(has_secret.then(|| only.service.stack.and_then(|it| it.flags.clone()).unwrap_or_default()))
        {
            only.service.command = place.run_script(&call.script, format!("{arguments} {suffix}").trim());
            only.service.needs_path = false;
            only.service.reads_port &= suffix.is_empty();
        } else if has_secret {
            return None;
        }
        let name =
            call.script.rsplit(':').next().unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        for it in resolved.iter_mut().filter(|it| it.service.port.is_none() && it.service.name.is_empty()) {
            it.service.name.clone_from(&name);
        }
        Some(resolved.into_iter().map(|it| Resolved { suffix: None, ..it }).collect())
    }

    /// The row whose program this runs, and where in the text that ends. A row that the folder shows comes first.
    fn server(&self, project: &Project) -> Option<(&'static Row, usize)> {
        let mut rows: Vec<_> = TABLE
            .server
            .iter()
            .filter_map(|row| Some((row, row.program.as_ref()?.captures(&self.text)?.get(1)?.end())))
            .collect();
        // A runtime such as `node` may only be there to start one of the others.
        let is_runtime = |row: &Row| row.name == row.language;
        if rows.iter().any(|(row, _)| !is_runtime(row)) {
            rows.retain(|(row, _)| !is_runtime(row));
        }
        let is_shown =
            |row: &Row| Place::find(project, &self.folder, &row.language).is_some_and(|it| it.shows(row).is_some());
        rows.iter().find(|(row, _)| is_shown(row)).or(rows.last().filter(|(row, _)| !is_runtime(row))).copied()
    }

    fn as_known_server(&self, project: &Project) -> Option<Resolved> {
        let (stack, end) = self.server(project)?;
        let port = Some(
            self.fixed_port()
                .or(self.port.filter(|_| !self.from.starts_with("Procfile")))
                .unwrap_or_else(|| usual_port(project, &self.folder, stack)),
        );
        let Some(flags) = &stack.flags else {
            let Resolved { service, suffix } = Self { port, ..self.clone() }.as_written();
            return Some(Resolved { service: Service { stack: Some(stack), port, ..service }, suffix });
        };
        let (head, tail) = self.text.split_at(end);
        let (own, others) = tail.split_at(tail.find(['&', '|', ';', '\n']).unwrap_or(tail.len()));
        let kept = ADDRESS_OPTION.replace_all(&LEADING_ADDRESS.replace(own, ""), "").replace(" --strictPort", "");
        let head = on_free_inspector_port(head);
        let is_unchanged = kept == own && others.is_empty() && !own.contains('>') && self.text.starts_with(&head);
        let service = self.service(&format!("{head} {flags}{kept}{others}"), port, false);
        Some(Resolved {
            service: Service { stack: Some(stack), ..service },
            suffix: is_unchanged.then(|| flags.clone()),
        })
    }

    fn fixed_port(&self) -> Option<u16> {
        FIXED_PORT.captures(&self.text)?[2].parse().ok()
    }

    fn as_written(&self) -> Resolved {
        let port = self.fixed_port().or(self.port).or(USES_PORT.is_match(&self.text).then_some(5000));
        let mut text = on_free_inspector_port(&self.text);
        if port.is_some() {
            text = FIXED_PORT.replace_all(&text, "${1}$$PORT").into();
            text = EVERY_INTERFACE.replace_all(&text, "${1}${2}127.0.0.1${3}").into();
        }
        let mut service = self.service(&text, port, port.is_some());
        // Given only PORT, gunicorn listens on every interface.
        if port.is_some() && text.contains("gunicorn") {
            service.env.push(format!("GUNICORN_CMD_ARGS=--bind=127.0.0.1:{PORT}"));
        }
        Resolved { service, suffix: (text == self.text).then(String::new) }
    }

    fn service(&self, text: &str, port: Option<u16>, reads_port: bool) -> Service {
        let text = text.trim();
        let is_plain =
            USES_PORT.replace_all(text, "").chars().all(|c| c.is_ascii_alphanumeric() || " _-./:=@,+".contains(c))
                && !["exec ", "cd ", "source ", ". ", "export "].iter().any(|word| text.starts_with(word));
        let command = match text.split(' ').next() {
            _ if !is_plain => format!("bash -c {}", quote(text)),
            Some(first) if first.contains('=') => {
                format!("env {}", USES_PORT.replace_all(text, regex_lite::NoExpand(PORT)))
            }
            _ => USES_PORT.replace_all(text, regex_lite::NoExpand(PORT)).into(),
        };
        Service {
            name: self.name.clone(),
            folder: self.folder.clone(),
            stack: None,
            reads_port: reads_port || port.is_some() && !is_plain,
            needs_path: !is_plain
                || !["bundle ", "bin/", "./", "npm ", "php ", "mix ", "go ", "cargo "]
                    .iter()
                    .any(|it| text.starts_with(it)),
            command,
            port,
            env: self.env.clone(),
            from: self.from.clone(),
        }
    }
}

pub fn usual_port(project: &Project, folder: &str, stack: &Row) -> u16 {
    let chosen = stack.port_from.as_ref().and_then(|sign| sign.find(project, folder)?.captured.parse().ok());
    chosen.unwrap_or(stack.port)
}

/// Node prints the port that it gets for 0.
fn on_free_inspector_port(text: &str) -> String {
    INSPECTOR.replace_all(text, "--inspect=127.0.0.1:0$1").into()
}
