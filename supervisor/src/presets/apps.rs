//! Finds the apps of a project that does not say how it starts, and picks at most one front end and one back end.

use super::command::{Command, usual_port};
use super::draft::Draft;
use super::package::{self, Package};
use super::place::Place;
use super::project::{Project, join};
use super::service::{Service, has_usual_name};
use super::table::{Row, TABLE};
use crate::files::named;

const MANIFESTS: [&str; 13] = [
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "manage.py",
    "Pipfile",
    "Gemfile",
    "composer.json",
    "go.mod",
    "Cargo.toml",
    "mix.exs",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];
const DEVELOPMENT_SCRIPTS: [&str; 5] = ["dev", "start:dev", "develop", "devstart", "serve"];
/// Folders that hold a project's own site, and not the project.
const SIDE_SHOWS: [&str; 6] = ["website", "www", "site", "demo", "storybook", "documentation"];

/// Among a workspace's many packages, the search ends once it has found this many.
const MAX_UNLIKELY_APPS: usize = 3;

/// The services of one folder and one language.
struct App {
    services: Vec<Service>,
    /// A plain `start` script may as well be the production server.
    is_for_development: bool,
}

#[derive(Default)]
pub struct Apps {
    pub services: Vec<Service>,
    pub have_development_server: bool,
}

/// The folders below the top that have a manifest.
pub fn folders(project: &Project) -> Vec<String> {
    project.folders_with(&MANIFESTS, 2)
}

/// With `only`, no other stack counts.
pub fn find(project: &Project, only: Option<&'static Row>, draft: &mut Draft) -> Apps {
    let mut apps = in_folder(project, "", only);
    let is_library = apps.is_empty() && Package::read(project, "").is_library();
    let is_workspace = Place::find(project, "", "node").is_some_and(|place| place.is_in_workspace());
    let mut folders = folders(project);
    folders.retain(|folder| {
        let is_started = apps.iter().flat_map(|app| &app.services).any(|service| service.folder == *folder);
        let is_side_show = folder.split('/').any(|name| SIDE_SHOWS.contains(&name) || name.ends_with("docs"))
            && !folder.starts_with("apps/");
        let may_be_an_app = has_usual_name(folder) || (apps.is_empty() || is_workspace) && !is_library && !is_side_show;
        !is_started && may_be_an_app && (has_usual_name(folder) || !Package::read(project, folder).is_library())
    });
    folders.sort_by_key(|folder| (!has_usual_name(folder), !folder.starts_with("apps/")));
    let is_likely = |folder: &&String| {
        has_usual_name(folder) || folder.split_once('/').is_none_or(|(group, _)| ["apps", "services"].contains(&group))
    };
    let (likely, others): (Vec<_>, Vec<_>) = folders.iter().partition(is_likely);
    let mut below: Vec<App> = likely.into_iter().flat_map(|folder| in_folder(project, folder, only)).collect();
    if below.is_empty() {
        below.extend(others.into_iter().flat_map(|folder| in_folder(project, folder, only)).take(MAX_UNLIKELY_APPS));
    }
    // At the top of a workspace, a plain script only drives its packages.
    let is_plain =
        |app: &App| app.services.iter().all(|it| it.folder.is_empty() && it.stack.is_none_or(|it| it.name == "node"));
    apps.retain(|app| !is_workspace || below.is_empty() || !is_plain(app));
    apps.extend(below);
    // Beside another language, a plain Node script most often builds assets.
    apps.sort_by_key(|app| app.services.iter().all(|it| it.stack.is_none_or(|stack| stack.language == "node")));

    let (mut found, mut left_out) = (Apps::default(), Vec::new());
    for App { services, is_for_development } in apps {
        let has_role_of = |new: &Service| {
            found.services.iter().any(|it| it.port.is_some() && it.is_front_end() == new.is_front_end())
        };
        if services.iter().any(|new| new.port.is_some() && has_role_of(new)) {
            left_out.push(format!("./{}", services[0].folder));
        } else {
            found.have_development_server |= is_for_development;
            found.services.extend(services);
        }
    }
    if !left_out.is_empty() {
        draft.warn(format!(
            "another app is left out, in {}: add it to boot.sh if lanes need it",
            named(left_out.iter())
        ));
    }
    found
}

fn in_folder(project: &Project, folder: &str, only: Option<&'static Row>) -> Vec<App> {
    let mut places = Place::all_in(project, folder);
    // A Python app may lie below its list of packages.
    if project.first_of(folder, &["manage.py", "pyproject.toml"]).is_some()
        && places.iter().all(|place| place.language() != "python")
    {
        places.extend(Place::find(project, folder, "python"));
    }
    let is_wanted = |app: &App| {
        only.is_none_or(|only| app.services.iter().any(|it| it.stack.is_some_and(|stack| stack.name == only.name)))
    };
    let find = |place: &Place| by_script(place).filter(is_wanted).or_else(|| by_table(place, only));
    places.iter().filter_map(find).collect()
}

fn by_script(place: &Place) -> Option<App> {
    let package = (place.language() == "node").then(|| Package::read(place.project, &place.folder))?;
    let app = |name: &&str| {
        package.script(name)?;
        let from = join(&place.folder, "package.json");
        let command =
            Command { folder: place.folder.clone(), text: format!("npm run {name}"), from, ..Command::default() };
        let services = command.services(place.project);
        let is_framework = services.iter().any(|it| it.stack.is_some_and(|stack| stack.name != "node"));
        // A script that only says which port it takes, such as one that serves a build, is no sign of an app.
        let is_known = services.iter().any(|it| it.stack.is_some() || it.port.is_some() && *name != "serve");
        is_known.then_some(App { services, is_for_development: is_framework || *name != "start" })
    };
    DEVELOPMENT_SCRIPTS.iter().chain(&["start"]).find_map(app)
}

fn by_table(place: &Place, only: Option<&'static Row>) -> Option<App> {
    let rows = TABLE.server.iter().filter(|row| row.language == place.language() && !row.serve.0.is_empty());
    let (stack, from, command) = rows.filter(|row| only.is_none_or(|only| only.name == row.name)).find_map(|row| {
        let is_forced = only.is_some() && place.folder.is_empty();
        let from = place.shows(row).map(|found| found.file).or(is_forced.then(|| "--preset".into()))?;
        Some((row, from, place.first(row, &row.serve)?))
    })?;
    let service = Service {
        folder: place.folder.clone(),
        stack: Some(stack),
        command: stack.flags.iter().fold(command, |command, flags| format!("{command} {flags}")),
        port: Some(usual_port(place.project, &place.folder, stack)),
        reads_port: stack.flags.is_none(),
        from,
        ..Service::default()
    };
    Some(App { services: vec![service], is_for_development: true })
}

/// Names each `package.json` that does not parse.
pub fn check_manifests(project: &Project, draft: &mut Draft) {
    for folder in std::iter::once(String::new()).chain(package::folders(project)) {
        if let Err(cause) = Package::parse(project, &folder) {
            draft.warn(format!("{} is left out, as it is not valid JSON: {cause}", join(&folder, "package.json")));
        }
    }
}
