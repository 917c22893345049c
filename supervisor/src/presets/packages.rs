//! Node's package managers, and how each installs without changing the lock file.
//!
//! pnpm and bun hard-link to their caches by default. An edit under one lane's `node_modules` would then show in every
//! lane and in the source checkout, so they are told to copy.

use std::path::Path;

use ccam_protocol::Hook;

use super::project::join;
use super::{Draft, Project};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

const LOCKS: [(&str, Tool); 6] = [
    ("pnpm-lock.yaml", Tool::Pnpm),
    ("bun.lock", Tool::Bun),
    ("bun.lockb", Tool::Bun),
    ("yarn.lock", Tool::Yarn),
    ("package-lock.json", Tool::Npm),
    ("npm-shrinkwrap.json", Tool::Npm),
];

pub struct Packages {
    pub tool: Tool,
    /// Where to install: the package's folder, or the top of its workspace.
    folder: String,
    lock: Option<String>,
}

pub fn is_workspace(project: &Project, folder: &str) -> bool {
    project.text(&join(folder, "pnpm-workspace.yaml")).contains("packages:")
        || project.text(&join(folder, "package.json")).contains("\"workspaces\"")
}

impl Packages {
    pub fn find(project: &Project, folder: &str) -> Self {
        let above = Path::new(folder).ancestors().skip(1).filter_map(Path::to_str);
        let places: Vec<_> = std::iter::once(folder).chain(above.filter(|top| is_workspace(project, top))).collect();
        let locked = places.iter().find_map(|place| {
            let manifest = project.text(&join(place, "package.json"));
            let locks = LOCKS.iter().filter(|(lock, _)| project.has(&join(place, lock)));
            // Among several lock files, `packageManager` decides.
            let (lock, tool) = locks.min_by_key(|(_, tool)| !manifest.contains(&format!("\"{tool}@")))?;
            Some(Self { tool: *tool, folder: place.to_string(), lock: Some(join(place, lock)) })
        });
        locked.unwrap_or_else(|| Self { tool: Tool::Npm, folder: places[places.len() - 1].into(), lock: None })
    }

    pub fn install(&self, project: &Project, draft: &mut Draft) {
        let is_classic = self.lock.as_ref().is_some_and(|lock| {
            let mut head = [0; 256];
            let read = std::fs::File::open(project.top.join(lock))
                .and_then(|mut file| std::io::Read::read(&mut file, &mut head));
            String::from_utf8_lossy(&head[..read.unwrap_or(0)]).contains("yarn lockfile v1")
        });
        let command = match self.tool {
            Tool::Npm if self.lock.is_none() => "npm install --no-package-lock --include=dev --no-audit --no-fund",
            Tool::Npm => "npm ci --prefer-offline --include=dev --no-audit --no-fund",
            Tool::Pnpm => "pnpm install --frozen-lockfile --prefer-offline --package-import-method=copy",
            Tool::Yarn if is_classic => "yarn install --frozen-lockfile --prefer-offline --non-interactive",
            Tool::Yarn => "yarn install --immutable",
            Tool::Bun => "bun install --frozen-lockfile --backend=copyfile",
        };
        let mut lines = command.to_owned();
        if !project.ignores(&join(&self.folder, "node_modules/x")) {
            lines += "\nif [[ -d node_modules ]]; then echo '*' >node_modules/.gitignore; fi";
        }
        draft.step(Hook::Bootstrap, &self.folder, &lines);
        match &self.lock {
            Some(lock) => draft.infer(format!("{} installs the packages", self.tool), lock),
            None => draft.infer("npm installs the packages, with no lock file", &join(&self.folder, "package.json")),
        }
    }

    /// Words that may follow go to the script.
    pub fn run(&self, script: &str, takes_arguments: bool) -> String {
        format!("{} run {script}{}", self.tool, if takes_arguments && self.tool == Tool::Npm { " --" } else { "" })
    }

    /// Runs a program of an installed package, and never downloads one.
    pub fn exec(&self, command: &str) -> String {
        match self.tool {
            Tool::Npm => format!("npm exec --no -- {command}"),
            Tool::Pnpm => format!("pnpm exec {command}"),
            Tool::Yarn | Tool::Bun => format!("{} run {command}", self.tool),
        }
    }
}
