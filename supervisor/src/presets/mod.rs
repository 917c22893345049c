//! Works out how a project installs and starts, and drafts a profile for it. Nothing here writes or runs anything.

mod apps;
mod compose;
mod data;
mod django;
mod draft;
mod fastapi;
mod node;
mod packages;
mod procfile;
mod project;
mod python;
mod wiring;

pub use draft::Draft;
pub use project::Project;

/// What the project declares about its processes counts for more than what we can infer.
pub fn detect(project: &Project) -> Draft {
    let mut draft = Draft::default();
    let (procfile, compose) = (procfile::find(project), compose::find(project, &mut draft));
    let apps = apps::find(project, &mut draft);
    match (procfile, compose) {
        (None, Some(compose)) if compose.builds_the_app() || apps.is_empty() => {
            compose.add_to(&mut draft);
            data::env_files(project, &[""], &mut draft);
            return draft;
        }
        (procfile, compose) => {
            let mut folders: Vec<&str> = apps.iter().map(|app| app.folder.as_str()).collect();
            folders.insert(0, "");
            folders.sort_unstable();
            folders.dedup();
            data::env_files(project, &folders, &mut draft);
            data::servers(project, &folders, &mut draft);
            apps.iter().for_each(|app| app.set_up(project, &mut draft));
            match procfile {
                Some(procfile) => procfile.add_to(project, &folders, &mut draft),
                None => apps::start(project, &apps, &mut draft),
            }
            if let Some(compose) = compose {
                draft.warn(format!("lanes do not start the services of {}: keep one copy running", compose.file));
            }
        }
    }
    draft
}
