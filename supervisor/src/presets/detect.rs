//! Weighs the evidence of how a project starts, in a fixed order.

use ccam_protocol::{Code, Error, Hook};

use super::compose::{self, Compose};
use super::declared::{self, Declared};
use super::draft::Draft;
use super::project::Project;
use super::service::Service;
use super::table::{Row, TABLE};
use super::{apps, boot, data, own_word, procfile, setup};
use crate::failure::Result;

#[derive(Clone, Copy)]
pub enum Preset {
    Server(&'static Row),
    Compose,
    Procfile,
    /// It is installed and tested, and nothing is started.
    Library,
}

impl Preset {
    pub fn named(name: &str) -> Result<Self> {
        let servers =
            TABLE.server.iter().filter(|row| row.port_name.is_none()).map(|row| (&*row.name, Self::Server(row)));
        let all = servers.chain([("compose", Self::Compose), ("procfile", Self::Procfile), ("library", Self::Library)]);
        all.clone().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, preset)| preset).ok_or_else(|| {
            let names: Vec<_> = all.map(|(name, _)| name).collect();
            Error::new(Code::Usage, format!("'{name}' is not a preset"))
                .hint(format!("the presets are: {}", names.join(", ")))
        })
    }
}

enum Start {
    Services(Vec<Service>),
    Containers,
}

pub fn detect(project: &Project, preset: Option<Preset>) -> Result<Draft> {
    let mut draft = Draft::default();
    apps::check_manifests(project, &mut draft);
    let (declared, compose) = (declared::all(project, &mut draft), compose::find(project, &mut draft));
    let start = match preset {
        Some(preset) => as_asked(project, preset, compose.as_ref(), &mut draft)?,
        None => by_evidence(project, &declared, compose.as_ref(), &mut draft),
    };
    let Start::Services(services) = start else {
        compose.iter().for_each(|compose| compose::hooks::run_everything(compose, &mut draft));
        data::env_files(project, &[""], &mut draft);
        return Ok(draft);
    };
    let mut folders: Vec<&str> = services.iter().map(|service| &*service.folder).chain([""]).collect();
    folders.sort_unstable();
    folders.dedup();
    data::env_files(project, &folders, &mut draft);
    data::other_private_files(project, &mut draft);
    setup::add(project, &services, &declared, &mut draft);
    if services.is_empty() {
        if draft.has(Hook::Install) {
            draft.note("no server was found, so lanes are installed and nothing is started; --preset names one".into());
        }
        return Ok(draft);
    }
    let workers = services.iter().flat_map(|service| service.workers(project));
    boot::start(project, services.iter().cloned().chain(workers).collect(), &mut draft);
    data::unnamed_servers(project, &folders, &mut draft);
    compose.iter().for_each(|compose| compose::hooks::run_databases(compose, project, &folders, &mut draft));
    Ok(draft)
}

fn as_asked(project: &Project, preset: Preset, compose: Option<&Compose>, draft: &mut Draft) -> Result<Start> {
    let (services, missing) = match preset {
        Preset::Library => return Ok(Start::Services(Vec::new())),
        Preset::Compose if compose.is_some() => return Ok(Start::Containers),
        Preset::Compose => (Vec::new(), "a Compose file that parses"),
        Preset::Procfile => {
            let file = project.first_of("", &[procfile::FOR_DEVELOPMENT, procfile::FOR_PRODUCTION]);
            (file.map(|file| procfile::services(project, &file, draft)).unwrap_or_default(), "a Procfile")
        }
        Preset::Server(row) => (apps::find(project, Some(row), draft).services, row.title()),
    };
    if services.is_empty() {
        return Err(Error::new(Code::Usage, format!("found no way to start {missing} in {}", project.top.display()))
            .hint("choose another preset, or leave it out"));
    }
    Ok(Start::Services(services))
}

/// First what the project says of itself, then a framework's development server, then a Compose file that mounts the
/// source. What is made for production comes last.
fn by_evidence(project: &Project, declared: &[Declared], compose: Option<&Compose>, draft: &mut Draft) -> Start {
    let has_procfile = project.has(procfile::FOR_PRODUCTION);
    if own_word::runs_compose(declared) && compose.is_some_and(Compose::serves_an_app) {
        return Start::Containers;
    }
    let mut services = own_word::services(project, declared, draft);
    if services.is_empty() {
        let mut aside = Draft::default();
        let found = apps::find(project, None, &mut aside);
        let is_whole =
            |compose: &Compose| found.have_development_server && compose.apps_built() <= found.services.len();
        if compose.is_some_and(|compose| compose.mounts_the_source() && !is_whole(compose)) {
            return Start::Containers;
        }
        draft.notices.extend(aside.notices);
        services = found.services;
    }
    if !services.is_empty() {
        if has_procfile {
            draft.note("Procfile is passed over, since it is for production".into());
        }
        return Start::Services(services);
    }
    if has_procfile && let services @ [_, ..] = &procfile::services(project, procfile::FOR_PRODUCTION, draft)[..] {
        draft.warn(
            "only Procfile says how the app starts, and it is for production: edits may not show until the next `up`"
                .into(),
        );
        return Start::Services(services.into());
    }
    let Some(compose) = compose.filter(|compose| compose.serves_an_app()) else { return Start::Services(Vec::new()) };
    draft.warn(format!(
        "only {} says how the app starts, and its images are for production: edits show only after the next `up`",
        compose.file
    ));
    Start::Containers
}
