//! Databases that the app's code or config spells out, which we cannot move.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ccam_state::{Address, Engine};
use regex_lite::Regex;

use super::address::{self, ServerUrl, blocked};
use super::catalog::CODE_SIGNS;
use super::file_kinds::{Mode, is_code, text_of};
use super::frameworks;
use super::sources::Sources;
use crate::profile::pattern;

/// Every server has these, and a program enters one only to make or list others.
const BUILT_IN: [&str; 7] = ["postgres", "template0", "template1", "mysql", "information_schema", "sys", "test"];
const MAX_FILES: usize = 5000;
const MAX_LINE_BYTES: usize = 2000;

static NAME_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(?:dbname|database)["']?\s*[:=]\s*(?:[^"',]*(?:\|\||\?\?)\s*)?["']([\w-]+)["']"#));
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(\w+)["']?\s*[:=]>?\s*([^,\n]+)"#));
static LAST_LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^|["'\s])([^"'\s]+)["']?\s*$"#));
static READS_ENVIRONMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)env|config\(|\$\{|\?="));
static CONTINUES_A_READ: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s*(?:\|\||\?\?|or\b|default\s*=)?\s*f?["'`][\w+:]+://"#));
static SQLITE_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:sqlite[\w+]*:(?:///?)?|\bfile:)([\w./~-]*\w)|(?:^|["'])([\w./~-]+\.(?:db|sqlite3?))(?:$|["'])|(?:^|adapter:\s*|backends\.)sqlite3?\b"#,
    )
});

pub struct Literal {
    /// Such as `app/database.py:7`.
    pub place: String,
    pub name: String,
    /// Without one, only its name is spelled out, and it is on any of the project's servers.
    pub login: Option<ServerUrl>,
}

impl Literal {
    pub fn address(&self) -> Option<Address> {
        self.login.as_ref().map(ServerUrl::database)
    }
}

/// What a checkout's code says of databases.
#[derive(Default)]
pub struct Code {
    pub literals: Vec<Literal>,
    /// The SQLite files that it or the env files name. A path is empty where only the driver is named.
    pub sqlite_files: Vec<String>,
}

impl Code {
    /// `variables` are those that the lane sets, whose fallbacks are never used.
    pub fn read(top: &Path, paths: BTreeSet<&PathBuf>, sources: &Sources, variables: &BTreeSet<&str>) -> Self {
        let mut code = Self::default();
        let settings =
            sources.files.iter().filter(|it| it.mode == Mode::Development).flat_map(|it| &it.content.settings);
        let mut variables = variables.clone();
        for (key, value) in settings {
            variables.insert(key);
            code.note_sqlite(value);
        }
        let is_moved = |path: &Path| {
            sources.config.databases.iter().any(|(moved, _)| moved == path)
                || sources.files.iter().any(|it| it.path == path)
        };
        for path in paths.into_iter().filter(|path| is_code(path) && !is_moved(path)).take(MAX_FILES) {
            let text = text_of(&top.join(path));
            if CODE_SIGNS.iter().any(|sign| text.contains(sign)) {
                code.read_file(path, &text, sources, &variables);
            }
        }
        code
    }

    fn note_sqlite(&mut self, text: &str) {
        for found in SQLITE_FILE.captures_iter(text) {
            self.sqlite_files.push(found.get(1).or(found.get(2)).map_or("", |path| path.as_str()).into());
        }
    }

    fn read_file(&mut self, path: &Path, text: &str, sources: &Sources, variables: &BTreeSet<&str>) {
        let is_test = Mode::of(&path.to_string_lossy()) == Mode::Test;
        let shared = &sources.places.shared;
        let mut add = |line: usize, name: String, login: Option<ServerUrl>| {
            let is_the_projects = || sources.named.iter().any(|it| it.mention.address.name == name);
            let is_built_in = BUILT_IN.contains(&name.as_str()) && !(login.is_some() && is_the_projects());
            let place = format!("{}:{line}", path.display());
            let is_shared = shared.contains(&name) || shared.iter().any(|word| path == Path::new(word));
            if !is_built_in
                && !is_shared
                && !name.starts_with("ccam_")
                && self.literals.last().is_none_or(|last| last.place != place)
            {
                self.literals.push(Literal { place, name, login });
            }
        };
        let mentions = |value: &str| address::mentions(&[("line".into(), value.into())], &[], &sources.places);
        let lookup = |name: &str| variables.contains(name).then(|| "$variable".into());
        for (line, url) in frameworks::django(text, &lookup) {
            mentions(&url).into_iter().for_each(|it| add(line, it.address.name, it.login));
        }
        let (mut previous, mut sqlite) = ("", Vec::new());
        for (number, line) in (1..).zip(text.lines()) {
            let before = std::mem::replace(&mut previous, line);
            let is_comment =
                ["#", "//", "*", "/*", "--", ";", "<!--"].iter().any(|mark| line.trim_start().starts_with(mark));
            if is_comment || line.len() > MAX_LINE_BYTES || !CODE_SIGNS.iter().any(|sign| line.contains(sign)) {
                continue;
            }
            let statement = if CONTINUES_A_READ.is_match(line) { format!("{before} {line}") } else { line.into() };
            if is_fallback(&statement, text, variables) {
                continue;
            }
            sqlite.extend((!is_test && line.contains("sqlite")).then_some(line));
            for mention in mentions(line).into_iter().filter(|it| !blocked::is_blocked(&it.address.host)) {
                // Tests are full of Redis URLs that nothing connects to.
                let counts = mention.address.engine.is_sql() || mention.address.engine == Engine::Redis && !is_test;
                // Such as `ecto://USER:PASS@HOST/DATABASE`, in a message that shows the form of a URL.
                let is_example = ["host", "hostname"].iter().any(|it| mention.address.host.eq_ignore_ascii_case(it));
                let is_computed = mention.address.name.contains(['$', '{', '(']);
                if counts && mention.login.is_some() && !is_example && !is_computed {
                    add(number, mention.address.name, mention.login);
                }
            }
            if let Some(found) = NAME_ARGUMENT.captures(line) {
                add(number, found[1].into(), login_around(text, number, &found[1], sources));
            }
        }
        sqlite.into_iter().for_each(|line| self.note_sqlite(line));
    }
}

/// The server that the fields beside a database's name spell out, as in `{ host: "localhost", database: "shop" }`.
fn login_around(text: &str, line: usize, name: &str, sources: &Sources) -> Option<ServerUrl> {
    let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let at = start + text[start..].find(name)?;
    let from = text[..at].rfind(['{', '(']).unwrap_or(0);
    let fields = &text[from..text[at..].find(['}', ')']).map_or(text.len(), |end| at + end)];
    let value = |keys: &[&str]| {
        let found = FIELD.captures_iter(fields).find(|found| keys.contains(&&found[1]))?;
        let settings = sources.files.iter().flat_map(|file| &file.content.settings);
        let is_read = |key: &str| found[2].split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == key);
        let of_variable = settings.into_iter().find(|(key, _)| is_read(key)).map(|(_, value)| value.clone());
        of_variable.or(LAST_LITERAL.captures(&found[2]).map(|it| it[1].into()))
    };
    let mut settings = vec![("DB_HOST".to_owned(), value(&["host", "hostname"])?), ("DB_NAME".into(), name.into())];
    for (key, names) in [
        ("DB_PORT", &["port"][..]),
        ("DB_USER", &["user", "username"]),
        ("DB_PASSWORD", &["password", "passwd"]),
        ("DB_DRIVER", &["dialect", "adapter", "client", "type"]),
    ] {
        settings.extend(value(names).map(|value| (key.into(), value)));
    }
    address::mentions(&settings, &[], &sources.places).pop()?.login
}

/// Whether the statement reads one of `variables`, so that its literal is only what it would use without that.
fn is_fallback(statement: &str, file: &str, variables: &BTreeSet<&str>) -> bool {
    let code = statement.split("://").next().unwrap_or_default();
    let mut names = code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|name| !name.is_empty());
    // A field of pydantic's settings is read from the variable of its name, in any case.
    let is_field = file.contains("BaseSettings") && statement.starts_with([' ', '\t']) && code.contains(": ");
    if is_field && names.clone().next().is_some_and(|name| variables.contains(name.to_uppercase().as_str())) {
        return true;
    }
    // In `DATABASE_URL = getenv("OTHER", "…")`, the first name is only assigned to.
    let is_read = |name: &str| {
        READS_ENVIRONMENT.find(code).is_some_and(|read| code[read.start()..].contains(name) || read.as_str() == "?=")
    };
    names.any(|name| variables.contains(name) && is_read(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_is_a_fallback_only_where_one_of_the_lanes_variables_is_read() {
        let variables = BTreeSet::from(["DATABASE_URL"]);
        for (statement, wanted) in [
            (r#"url = os.getenv("DATABASE_URL", "postgres://localhost/a")"#, true),
            ("const url = process.env.DATABASE_URL ?? 'postgres://localhost/a'", true),
            ("url: ${DATABASE_URL:jdbc:postgresql://localhost/a}", true),
            ("DATABASE_URL ?= postgres://localhost/a", true),
            (r#"    database_url: str = "postgres://localhost/a""#, true),
            (r#"DATABASE_URL = "postgres://localhost/a""#, false),
            (r#"DATABASE_URL = os.getenv("OTHER", "postgres://localhost/a")"#, false),
        ] {
            assert_eq!(is_fallback(statement, "class Settings(BaseSettings)", &variables), wanted, "{statement}");
        }
    }
}
