//! One program that `boot.sh` starts.

use super::draft::quote;
use super::place::Place;
use super::project::{Project, join};
use super::table::Row;

const FRONT_NAMES: [&str; 7] = ["frontend", "front-end", "front", "web", "client", "ui", "webapp"];
const BACK_NAMES: [&str; 5] = ["backend", "back-end", "back", "api", "server"];

/// How a command or a variable stands for the service's port, until that has a name.
pub const PORT: &str = "\"$PORT\"";

#[derive(Clone, Default)]
pub struct Service {
    /// Empty until it is chosen, unless the project has one for it.
    pub name: String,
    pub folder: String,
    pub stack: Option<&'static Row>,
    /// Words of a shell.
    pub command: String,
    /// The port that it usually has, if it listens at all.
    pub port: Option<u16>,
    /// It takes its port from the variable `PORT`.
    pub reads_port: bool,
    /// The command is the project's own, and expects its tools on `PATH`.
    pub needs_path: bool,
    /// `NAME=value` words.
    pub env: Vec<String>,
    /// The file that it comes from.
    pub from: String,
}

pub fn has_usual_name(folder: &str) -> bool {
    let name = folder.rsplit('/').next().unwrap_or_default();
    FRONT_NAMES.contains(&name) || BACK_NAMES.contains(&name)
}

impl Service {
    pub fn is_front_end(&self) -> bool {
        let name = self.folder.rsplit('/').next().unwrap_or_default();
        let Some(stack) = self.stack.filter(|stack| stack.language == "node") else { return false };
        FRONT_NAMES.contains(&name) || stack.public_prefix.is_some() && !BACK_NAMES.contains(&name)
    }

    /// What its stack runs beside it, unless a Procfile says what runs.
    pub fn workers(&self, project: &Project) -> Option<Self> {
        let stack = self.stack.filter(|_| !self.from.starts_with("Procfile"))?;
        let command = self.place(project)?.first(stack, &stack.worker)?;
        Some(Self { command, folder: self.folder.clone(), from: self.from.clone(), ..Self::default() })
    }

    pub fn place<'a>(&self, project: &'a Project) -> Option<Place<'a>> {
        Place::find(project, &self.folder, &self.stack?.language)
    }
}

/// A `PATH=…` word with the programs that the project's packages bring.
pub fn tools_on_path(project: &Project, folder: &str) -> Option<String> {
    let mut folders = Vec::new();
    folders.extend(Place::find(project, folder, "python").map(|place| join(&place.home, ".venv/bin")));
    if let Some(place) = Place::find(project, folder, "node") {
        folders.extend([folder, &place.home].map(|folder| join(folder, "node_modules/.bin")));
    }
    folders.dedup();
    let path: String = folders.iter().map(|folder| format!("\"$LANE_DIR\"/{}:", quote(folder))).collect();
    (!path.is_empty()).then(|| format!("PATH={path}\"$PATH\""))
}
