//! The project's `.env` files and the servers it uses. No value of theirs goes into the profile.

use super::project::join;
use super::{Draft, Project};
use crate::profile::pattern;

const ENV_FILES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.development.local"];
const MANIFESTS: [&str; 6] =
    ["package.json", "pyproject.toml", "requirements.txt", "requirements/base.txt", "Gemfile", "prisma/schema.prisma"];
const DATABASE_NAME_KEYS: [&str; 5] =
    ["POSTGRES_DB", "POSTGRES_DATABASE", "PGDATABASE", "DB_DATABASE", "DATABASE_NAME"];

struct Server {
    name: &'static str,
    key: &'static str,
    example: (&'static str, &'static str),
    /// The variable in which a lane gets its own.
    variable: &'static str,
    schemes: &'static str,
    clients: &'static str,
}

const SERVERS: [Server; 2] = [
    Server {
        name: "PostgreSQL",
        key: "DATABASE",
        example: ("postgresql://", "USER@localhost:5432"),
        variable: "DATABASE_URL",
        schemes: r"^postgres(ql)?(\+\w+)?://",
        clients: r#"psycopg|asyncpg|pg8000|["'](pg|pg-promise|postgres|postgresql)["']|backends\.post"#,
    },
    Server {
        name: "Redis",
        key: "REDIS",
        example: ("redis://", "localhost:6379"),
        variable: "REDIS_URL",
        schemes: r"^rediss?://",
        clients: r#"(?m)(^|["'\[])(io|django-)?redis\b|"bullmq""#,
    },
];

pub fn env_files(project: &Project, folders: &[&str], draft: &mut Draft) {
    let mut seeded = Vec::new();
    for file in folders.iter().flat_map(|folder| ENV_FILES.map(|name| join(folder, name))) {
        let sources = [file.clone(), format!("{file}.example")];
        let Some(source) = sources.iter().find(|source| project.top.join(source).is_file()) else { continue };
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

pub fn servers(project: &Project, folders: &[&str], draft: &mut Draft) {
    let settings: Vec<_> = folders.iter().flat_map(|folder| project.settings(folder)).collect();
    let mut files: Vec<_> = folders.iter().flat_map(|folder| MANIFESTS.map(|name| join(folder, name))).collect();
    files.extend(project.sources("", &["settings.py"]));
    for Server { name, key, example, variable, schemes, clients } in SERVERS {
        let (schemes, clients) = (pattern(schemes), pattern(clients));
        let urls: Vec<_> = settings.iter().filter(|(_, set)| schemes.is_match(&set.value)).collect();
        let in_manifest = || files.iter().find(|file| clients.is_match(&project.text(file)));
        let Some(from) = urls.first().map(|(file, _)| file).or_else(in_manifest) else { continue };
        draft.infer(format!("the app uses {name}"), from);
        // A driver's name in the scheme, as SQLAlchemy has it, must reach the lane's URL.
        let scheme = urls.first().and_then(|(_, set)| schemes.find(&set.value)).map_or(example.0, |it| it.as_str());
        let example = [scheme, example.1].concat();
        draft.keys(format!(
            "# Your {name} server, on which each lane gets its own database, as {variable}.\n\
             # To keep a password out of this file, name a variable that holds the URL: {key}=$MY_SERVER\n\
             #{key}={example}"
        ));
        draft.warn(format!(
            "lanes share your {name} data until you set {key} in profile.env to the server's URL; \
             then run `ccamctl trust`"
        ));
        for (file, set) in urls.iter().filter(|(_, set)| set.key != variable && !set.key.contains("TEST")) {
            draft.variable(&format!("{}=${{{variable}}}", set.key));
            draft.infer(format!("{} is the lane's {variable}", set.key), file);
        }
        for (file, set) in
            settings.iter().filter(|(_, set)| key == "DATABASE" && DATABASE_NAME_KEYS.contains(&&*set.key))
        {
            draft.variable(&format!("{}=${{DB_NAME}}", set.key));
            draft.infer(format!("{} is the lane's DB_NAME", set.key), file);
        }
    }
}
