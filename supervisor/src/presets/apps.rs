//! Finds the apps in a project, and picks at most one front end and one back end.

use super::app::{App, Stack};
use super::django::Django;
use super::fastapi::FastApi;
use super::launch::Launch;
use super::node::Node;
use super::{Draft, Project, wiring};

/// Folders that hold one app in each subfolder.
const GROUPS: [&str; 3] = ["apps", "packages", "services"];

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
