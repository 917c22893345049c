//! The project's `.env` files and the servers it uses. No value of theirs goes into the profile.

use ccam_protocol::{Code, Error};
use ccam_state::Engine;

use super::draft::Draft;
use super::project::Project;
use super::project::join;
use crate::environment::address::ServerUrl;
use crate::environment::servers::ServerKey;
use crate::environment::{Mode, frameworks};
use crate::failure::Result;
use crate::profile::{EXAMPLE_ENDINGS, pattern};

const ENV_FILES: [&str; 6] =
    [".env", ".env.local", ".env.development", ".env.development.local", ".env.test", ".env.test.local"];
const MANIFESTS: [&str; 9] = [
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "requirements/base.txt",
    "Gemfile",
    "prisma/schema.prisma",
    "go.mod",
    "Cargo.toml",
    "mix.exs",
];
/// For each kind of server: an example of its URL, and the signs of its client in a manifest.
const CLIENTS: [(Engine, &str, &str); 3] = [
    (
        Engine::Postgres,
        "postgresql://USER@localhost:5432",
        r#"psycopg|asyncpg|pg8000|["'](pg|pg-promise|postgres|postgresql)["']|backends\.post|lib/pq|jackc/pgx|:postgrex"#,
    ),
    (
        Engine::Mysql,
        "mysql://USER@127.0.0.1:3306",
        r#"(?i)pymysql|mysqlclient|["']mysql2?["']|backends\.mysql|go-sql-driver"#,
    ),
    (Engine::Redis, "redis://localhost:6379", r#"(?m)(^|["'\[])(io|django-)?redis\b|"bullmq""#),
];

pub fn env_files(project: &Project, folders: &[&str], draft: &mut Draft) {
    let mut seeded = Vec::new();
    for file in folders.iter().flat_map(|folder| ENV_FILES.map(|name| join(folder, name))) {
        let examples = EXAMPLE_ENDINGS.map(|ending| format!("{file}.{ending}"));
        let mut sources = std::iter::once(&file).chain(&examples);
        let Some(source) = sources.find(|source| project.top.join(source).is_file()) else { continue };
        draft.has_env_file |= file == ".env";
        let is_listable = !file.contains(|c: char| c.is_whitespace() || "\"\\".contains(c));
        if project.ignores(&file) && is_listable {
            draft.infer(format!("each lane gets its own {file}"), source);
            seeded.push(file);
        } else if project.ignores(&file) {
            draft.warn(format!("ENV_FILES cannot name {file}: list it in .worktreeinclude instead"));
        } else if !project.tracks(&file) {
            draft.warn(format!("lanes will have no {file}: have git ignore it, then list it in ENV_FILES"));
        }
    }
    if !seeded.is_empty() {
        draft.keys(format!("# Copied from the source checkout into each lane.\nENV_FILES=\"{}\"", seeded.join(" ")));
    }
}

/// An ignored file with a committed model is one that each developer makes, and that a lane will lack.
pub fn other_private_files(project: &Project, draft: &mut Draft) {
    const MOST: usize = 20;
    let is_handled =
        |name: &str| name.ends_with("config/database.yml") || ENV_FILES.iter().any(|it| name.ends_with(it));
    for (example, name) in project.examples().filter(|(_, name)| !is_handled(name)).take(MOST) {
        if project.ignores(name) && !project.text(".worktreeinclude").contains(name) {
            draft.warn(format!(
                "lanes will have no {name}: if they need it, make it from {example} and list it in .worktreeinclude"
            ));
        }
    }
}

/// Names each server that the project's files do. Returns the keys of those on another machine.
pub fn note_servers(project: &Project, shared: &[String], draft: &mut Draft) -> Result<Vec<String>> {
    if let Some(word) = shared.iter().find(|word| !word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))) {
        return Err(Error::new(Code::Usage, format!("'{word}' cannot be listed in SHARED"))
            .hint("give a key, or a database's name"));
    }
    let mut remote: Vec<String> = Vec::new();
    for named in
        project.plan.sources.named.iter().filter(|it| it.mode != Mode::Production && it.mention.login.is_some())
    {
        let (address, key) = (&named.mention.address, &named.mention.keys[0]);
        let server = format!("{} at {}", address.engine, address.server());
        if address.is_local() && address.effective_port().is_some_and(|port| draft.container_ports.contains(&port)) {
            continue;
        } else if named.is_shared(shared) {
            draft.infer(format!("lanes share {key}, on {server}"), &named.file);
        } else if address.is_local() && address.engine != Engine::Other {
            draft.infer(format!("each lane gets its own database for {key}, on {server}"), &named.file);
        } else {
            let word = if key.contains(char::is_lowercase) { &address.name } else { key };
            remote.extend((!remote.contains(word)).then(|| word.clone()));
            draft.infer(format!("{key} names {server}, which lanes will not reach"), &named.file);
        }
    }
    if !remote.is_empty() {
        let line = format!("SHARED=\"{}\"", remote.join(" "));
        draft.keys(format!("# With this line, every lane would use your own database on another machine.\n#{line}"));
        draft.warn(format!(
            "to give lanes their own, set DATABASE or REDIS in profile.env to a server for them; to share yours, add {line}"
        ));
    }
    if !shared.is_empty() {
        draft.keys(format!("# Every lane uses your own database for these.\nSHARED=\"{}\"", shared.join(" ")));
    }
    Ok(remote)
}

/// A server whose client the project has, and which none of its files names.
pub fn unnamed_servers(project: &Project, folders: &[&str], draft: &mut Draft) {
    let mut files: Vec<_> = folders.iter().flat_map(|folder| MANIFESTS.map(|name| join(folder, name))).collect();
    let settings = project.sources("", &["settings.py"]);
    let examples: Vec<_> = folders.iter().flat_map(|folder| project.settings(folder)).collect();
    files.extend(settings.iter().cloned());
    for (engine, example, clients) in CLIENTS {
        let (key, clients) = (ServerKey::of(engine), pattern(clients));
        let is_named = project.plan.sources.named.iter().any(|it| ServerKey::of(it.mention.address.engine) == key)
            || examples
                .iter()
                .any(|(_, set)| ServerUrl::parse(&set.value).is_some_and(|url| ServerKey::of(url.engine) == key))
            || engine.is_sql()
                && settings.iter().any(|file| !frameworks::django(&project.text(file), &|_| None).is_empty());
        for file in settings.iter().filter(|_| engine.is_sql()) {
            let urls = frameworks::django(&project.text(file), &|_| None).into_iter();
            for url in urls.filter_map(|(_, url)| ServerUrl::parse(&url)) {
                if url.engine == engine && url.database().is_local() {
                    draft.infer(format!("each lane gets its own database on {engine} at {}", url.address()), file);
                }
            }
        }
        let found = files.iter().find(|file| clients.is_match(&project.text(file)));
        let (Some(from), Some(key), false) = (found, key, is_named) else { continue };
        let variable = key.variables()[1];
        draft.infer(format!("the app may use {engine}"), from);
        draft.keys(format!(
            "# A {engine} server on which each lane gets its own database, as {variable}.\n\
             # To keep a password out of this file, name a variable that holds the URL: {key}=$MY_SERVER\n\
             #{key}={example}"
        ));
        draft.warn(format!("no env file names a {engine} database: if the app needs one, set {key} in profile.env"));
    }
}
