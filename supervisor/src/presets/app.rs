//! One app of a project, and its framework.

use ccam_protocol::Hook;

use super::django::Django;
use super::fastapi::FastApi;
use super::launch::Launch;
use super::node::Node;
use super::{Draft, Project};

pub struct App {
    pub folder: String,
    pub stack: Stack,
}

impl App {
    pub fn name(&self) -> &str {
        self.folder.rsplit('/').next().unwrap_or_default()
    }

    pub fn has_usual_name(&self) -> bool {
        FRONT_NAMES.contains(&self.name()) || BACK_NAMES.contains(&self.name())
    }

    pub fn is_front_end(&self) -> bool {
        let Stack::Node(node) = &self.stack else { return false };
        FRONT_NAMES.contains(&self.name()) || node.public_prefix().is_some() && !BACK_NAMES.contains(&self.name())
    }

    /// A plain `start` script may as well be the production server.
    pub fn has_dev_server(&self) -> bool {
        if let Stack::Node(node) = &self.stack { node.has_dev_server() } else { true }
    }

    pub fn usual_port(&self) -> u16 {
        if let Stack::Node(node) = &self.stack { node.usual_port() } else { 8000 }
    }

    pub fn set_up(&self, project: &Project, draft: &mut Draft) {
        match &self.stack {
            Stack::Node(node) => node.set_up(project, &self.folder, draft),
            Stack::Django(django) => django.set_up(project, &self.folder, draft),
            Stack::FastApi(api) => api.set_up(project, &self.folder, draft),
        }
    }

    pub fn start(&self, project: &Project, launch: &Launch, draft: &mut Draft) {
        let lines = match &self.stack {
            Stack::Node(node) => node.start(project, &self.folder, launch, draft),
            Stack::Django(django) => django.start(project, launch),
            Stack::FastApi(api) => api.start(project, launch, draft),
        };
        draft.step(Hook::Boot, &self.folder, &lines);
    }
}

pub enum Stack {
    Node(Node),
    Django(Django),
    FastApi(FastApi),
}

const FRONT_NAMES: [&str; 7] = ["frontend", "front-end", "front", "web", "client", "ui", "webapp"];

const BACK_NAMES: [&str; 5] = ["backend", "back-end", "back", "api", "server"];
