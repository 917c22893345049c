//! Works out how a project installs and starts, and drafts a profile for it. Nothing here writes or runs anything.

pub mod app;
mod apps;
mod compose;
mod data;
mod django;
mod draft;
mod fastapi;
pub mod launch;
mod node;
mod packages;
mod procfile;
mod project;
mod python;
mod wiring;

pub use data::note_servers;
pub use draft::Draft;
pub use project::Project;

/// What is meant for development comes first: `Procfile.dev`, then a framework's own server. Compose and a plain
/// Procfile describe production more often than not.
pub fn detect(project: &Project) -> Draft {
    let mut draft = Draft::default();
    let (mut procfile, compose) = (procfile::find(project), compose::find(project, &mut draft));
    let apps = apps::find(project, &mut draft);
    let has_dev_server = apps.iter().any(app::App::has_dev_server);
    let builds_the_app = compose.as_ref().is_some_and(|compose| compose.builds_the_app());
    if let Some(passed) = procfile.take_if(|it| it.is_for_production() && has_dev_server) {
        draft.note(format!(
            "{} is passed over, since it is for production and the app has a development server",
            passed.file
        ));
    }
    if let Some(compose) = &compose
        && !has_dev_server
        && (builds_the_app && procfile.as_ref().is_none_or(|it| it.is_for_production())
            || apps.is_empty() && procfile.is_none())
    {
        compose.add_to(&mut draft);
        data::env_files(project, &[""], &mut draft);
        return draft;
    }
    let mut folders: Vec<&str> = apps.iter().map(|app| app.folder.as_str()).collect();
    folders.insert(0, "");
    folders.sort_unstable();
    folders.dedup();
    data::env_files(project, &folders, &mut draft);
    data::unnamed_servers(project, &folders, &mut draft);
    apps.iter().for_each(|app| app.set_up(project, &mut draft));
    match procfile {
        Some(procfile) => procfile.add_to(project, &folders, &mut draft),
        None => apps::start(project, &apps, &mut draft),
    }
    if let Some(compose) = compose {
        draft
            .warn(format!("lanes do not start the services of {}: keep one copy of its servers running", compose.file));
    }
    draft
}
