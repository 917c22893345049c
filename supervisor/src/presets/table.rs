//! The shape of `stacks.toml`, in which each stack is a few lines.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Deserializer};

use super::sign::Sign;
use crate::profile::pattern;

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("stacks.toml")).expect("a valid table of stacks"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub installer: Vec<Row>,
    pub tests: Vec<Row>,
    pub server: Vec<Row>,
    pub migrator: Vec<Row>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    /// A server's is what `--preset` takes.
    pub name: String,
    title: Option<String>,
    pub language: String,
    /// All of these hold in a folder that has the stack.
    pub when: Many<Sign>,
    /// The project names this installer, which settles it among several lock files.
    pub chosen: Option<Sign>,
    /// The installer serves the folders below this one too.
    pub workspace: Option<Sign>,
    /// What `{name}` stands for in a command.
    pub words: BTreeMap<String, Steps>,

    pub install: Steps,
    /// Every one of these that fits is taken, as with `env`, `keys`, `variables` and `doubts`.
    pub bootstrap: Steps,
    pub status: Steps,
    pub migrate: Steps,
    pub seed: Steps,
    pub test: Steps,
    /// The globs for `INSTALL_INPUTS` or `MIGRATE_INPUTS`. Where none fits, the result is not kept.
    pub inputs: Steps,
    /// The same for `seed`, which runs the project's own code.
    pub seed_inputs: Steps,
    /// The manifest of each package in a workspace, which is an input too.
    pub manifest: Option<String>,

    /// How the server is started in a command of the project's own.
    #[serde(deserialize_with = "program")]
    pub program: Option<Regex>,
    /// The command, for a project that has none.
    pub serve: Steps,
    /// A service to run beside it.
    pub worker: Steps,
    /// What makes it listen on `"$PORT"`. A server without any gets the variables `PORT` and `HOST`.
    pub flags: Option<String>,
    /// `NAME=value` words for the service.
    pub env: Steps,
    /// The port that it usually has.
    pub port: u16,
    /// Captures the port that the project has chosen instead.
    pub port_from: Option<Sign>,
    pub port_name: Option<String>,
    /// Set for a front end: how the name of a variable must start to reach the browser.
    pub public_prefix: Option<String>,
    /// A front end in its folder only serves its assets.
    pub has_assets: bool,
    pub reads_no_env_file: bool,

    /// Paragraphs of `profile.env`.
    pub keys: Steps,
    /// Lines of `lane.env`.
    pub variables: Steps,
    /// What `init` must say that it is unsure of.
    pub doubts: Steps,
}

impl Row {
    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.name)
    }
}

pub type Steps = Many<Step>;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Step {
    Always(String),
    If(Conditional),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conditional {
    #[serde(default)]
    pub when: Many<Sign>,
    /// Matches `name = text` of a script in `package.json`, whose name is then `{script}`.
    pub script: Option<String>,
    /// A script that matches this does not count.
    pub unless: Option<String>,
    /// A file of ours to put in the profile.
    pub file: Option<String>,
    /// One more port to declare, and its base.
    pub port: Option<(String, u16)>,
    pub run: String,
}

/// A list, which may be written as its one item.
pub struct Many<T>(pub Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written<T> {
            List(Vec<T>),
            One(T),
        }
        Ok(Self(match Written::deserialize(from)? {
            Written::List(items) => items,
            Written::One(item) => vec![item],
        }))
    }
}

/// The first group is the program with its subcommand. Only an option, an address or the command's end may follow, so
/// that `vite build` is not taken for `vite`.
fn program<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Regex>, D::Error> {
    let written = String::deserialize(from)?;
    Ok(Some(pattern(&format!(r#"(?:^|[\s/])({written})(?:\s*$|\s+(?:[-.&|;>$"\[\d]|localhost))"#))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Patterns are compiled when they are first tried, which for most is on someone else's project.
    #[test]
    fn every_pattern_compiles() {
        let mut compiled = 0;
        for row in [&TABLE.installer, &TABLE.tests, &TABLE.server, &TABLE.migrator].into_iter().flatten() {
            let Row { install, bootstrap, status, migrate, seed, test, serve, env, keys, variables, doubts, .. } = row;
            let lists =
                [install, bootstrap, status, migrate, seed, test, serve, env, keys, variables, doubts, &row.worker];
            let mut signs =
                Vec::from_iter(row.when.0.iter().chain(&row.chosen).chain(&row.workspace).chain(&row.port_from));
            for step in lists
                .into_iter()
                .chain([&row.inputs, &row.seed_inputs])
                .chain(row.words.values())
                .flat_map(|steps| &steps.0)
            {
                let Step::If(step) = step else { continue };
                signs.extend(&step.when.0);
                step.script.iter().chain(&step.unless).for_each(|text| drop(pattern(text)));
            }
            compiled += signs.into_iter().filter_map(Sign::pattern).count();
        }
        assert!(compiled > 50);
    }

    #[test]
    fn a_program_is_told_from_its_other_commands() {
        let vite = TABLE.server.iter().find(|row| row.name == "vite").and_then(|row| row.program.as_ref()).unwrap();
        for command in ["vite", "tsc -b && vite --open", "cross-env A=1 vite dev", "vite & node api.js"] {
            assert!(vite.is_match(command), "{command}");
        }
        for command in ["vitest", "vite build --watch", "vite preview", "invite", ""] {
            assert!(!vite.is_match(command), "{command}");
        }
    }
}
