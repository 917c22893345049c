//! Finds the apps in a project, and picks at most one front end and one back end.

use ccam_protocol::Hook;

use super::django::Django;
use super::fastapi::FastApi;
use super::node::Node;
use super::{Draft, Project, wiring};

const FRONT_NAMES: [&str; 7] = ["frontend", "front-end", "front", "web", "client", "ui", "webapp"];
const BACK_NAMES: [&str; 5] = ["backend", "back-end", "back", "api", "server"];
/// Folders that hold one app in each subfolder.
const GROUPS: [&str; 3] = ["apps", "packages", "services"];

pub struct App {
    pub folder: String,
    pub stack: Stack,
}

pub enum Stack {
    Node(Node),
    Django(Django),
    FastApi(FastApi),
}

/// How an app is to be started.
pub struct Launch {
    /// The name of the service, and of its port.
    pub name: String,
    /// `NAME=value` words for `env`.
    pub variables: Vec<String>,
    /// For a front end: the name of its back end's port.
    pub back_end: Option<String>,
}

impl Launch {
    pub fn spawn(&self, variables: &[String], command: &str) -> String {
        let variables: String = variables.iter().chain(&self.variables).map(|word| format!("{word} \\\n  ")).collect();
        format!("harness_spawn {} {}{variables}{command}", self.name, if variables.is_empty() { "" } else { "env " })
    }
}

impl App {
    fn name(&self) -> &str {
        self.folder.rsplit('/').next().unwrap_or_default()
    }

    fn has_usual_name(&self) -> bool {
        FRONT_NAMES.contains(&self.name()) || BACK_NAMES.contains(&self.name())
    }

    fn is_front_end(&self) -> bool {
        let Stack::Node(node) = &self.stack else { return false };
        FRONT_NAMES.contains(&self.name()) || node.public_prefix().is_some() && !BACK_NAMES.contains(&self.name())
    }

    /// A plain `start` script may as well be the production server.
    pub fn has_dev_server(&self) -> bool {
        if let Stack::Node(node) = &self.stack { node.has_dev_server() } else { true }
    }

    fn usual_port(&self) -> u16 {
        if let Stack::Node(node) = &self.stack { node.usual_port() } else { 8000 }
    }

    pub fn set_up(&self, project: &Project, draft: &mut Draft) {
        match &self.stack {
            Stack::Node(node) => node.set_up(project, &self.folder, draft),
            Stack::Django(django) => django.set_up(project, &self.folder, draft),
            Stack::FastApi(api) => api.set_up(project, &self.folder, draft),
        }
    }

    fn start(&self, project: &Project, launch: &Launch, draft: &mut Draft) {
        let lines = match &self.stack {
            Stack::Node(node) => node.start(project, &self.folder, launch, draft),
            Stack::Django(django) => django.start(project, launch),
            Stack::FastApi(api) => api.start(project, launch, draft),
        };
        draft.step(Hook::Boot, &self.folder, &lines);
    }
}

/// The front end comes first.
pub fn find(project: &Project, draft: &mut Draft) -> Vec<App> {
    let mut folders = project.subfolders("");
    folders.extend(GROUPS.iter().flat_map(|group| project.subfolders(group)));
    let mut below: Vec<App> = folders.iter().flat_map(|folder| in_folder(project, folder, draft)).collect();
    let mut apps = in_folder(project, "", draft);
    let others: Vec<&str> = below.iter().map(|app| app.folder.as_str()).collect();
    apps.retain(|app| !matches!(&app.stack, Stack::Node(node) if node.only_starts(&others)));
    below.retain(|app| apps.is_empty() || app.has_usual_name() || !matches!(app.stack, Stack::Node(_)));
    below.sort_by_key(|app| !app.has_usual_name());
    apps.extend(below);
    // Beside Python, a plain script most often builds assets.
    apps.sort_by_key(|app| matches!(app.stack, Stack::Node(_)));

    let (mut front, mut back) = (None, None);
    for app in apps {
        let place = if app.is_front_end() { &mut front } else { &mut back };
        if place.is_none() {
            *place = Some(app);
        } else {
            draft.note(format!("another app in ./{} is left out: add it to boot.sh if lanes need it", app.folder));
        }
    }
    front.into_iter().chain(back).collect()
}

fn in_folder(project: &Project, folder: &str, draft: &mut Draft) -> Vec<App> {
    let python = Django::find(project, folder).map(Stack::Django);
    let python = python.or_else(|| FastApi::find(project, folder).map(Stack::FastApi));
    let stacks = python.into_iter().chain(Node::find(project, folder, draft).map(Stack::Node));
    stacks.map(|stack| App { folder: folder.into(), stack }).collect()
}

pub fn start(project: &Project, apps: &[App], draft: &mut Draft) {
    let mut launch =
        |name, app: &App| Launch { name: draft.port(name, app.usual_port()), variables: Vec::new(), back_end: None };
    match apps {
        [app] => app.start(project, &launch("web", app), draft),
        [front, back] => {
            let (mut web, mut api) = (launch("web", front), launch("api", back));
            wiring::connect(project, (front, &mut web), (back, &mut api), draft);
            back.start(project, &api, draft);
            front.start(project, &web, draft);
        }
        _ => {}
    }
}
