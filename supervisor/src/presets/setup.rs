//! The hooks that install a project, make its tables and test it.

use std::collections::BTreeSet;

use ccam_protocol::Hook;

use super::declared::Declared;
use super::draft::{Draft, quote};
use super::package::{self, Package};
use super::place::Place;
use super::project::{Project, join};
use super::service::{self, Service};
use super::table::{Row, Steps, TABLE};
use super::{apps, python};
use crate::profile::{password, pattern};

/// A project with nothing at its top is installed in this many of its folders.
const MAX_PARTS: usize = 4;

pub fn add(project: &Project, services: &[Service], declared: &[Declared], draft: &mut Draft) {
    let places = places(project, services);
    for place in &places {
        install(&place.at(&place.home), draft);
    }
    let mut tested: Vec<(&str, &str)> = Vec::new();
    if let Some((file, test)) = declared.iter().find_map(|it| Some((it.file, it.test.as_ref()?))) {
        let path = service::tools_on_path(project, "").map(|word| format!("export {word}\n")).unwrap_or_default();
        draft.step(Hook::Test, "", &format!("{path}{test}"));
        draft.infer("test.sh runs the project's own test command", file);
    }
    let has_declared_test = draft.has(Hook::Test);
    for place in &places {
        build_needed_packages(place, draft);
        let started = services.iter().find_map(|it| {
            it.stack.filter(|stack| {
                it.folder == place.folder && stack.language == place.language() && stack.port_name.is_none()
            })
        });
        let shown = || {
            place
                .first_row(&TABLE.server)
                .map(|(row, _)| row)
                .filter(|row| !row.migrate.0.is_empty() && !services.is_empty())
        };
        let server = started.or_else(shown);
        let has_migrated = server.is_some_and(|row| apply(place, row, draft));
        if !has_migrated && !services.is_empty() {
            migrate(place, draft);
        }
        if let Some(row) = server.filter(|_| draft.has(Hook::Migrate)) {
            seed(place, row, draft);
        }
        let rows = server.into_iter().chain(TABLE.tests.iter().filter(|row| row.language == place.language()));
        if let Some(test) = rows.into_iter().find_map(|row| place.first(row, &row.test))
            && !has_declared_test
            && !tested.contains(&(place.language(), &place.home))
        {
            draft.step(Hook::Test, &place.folder, &test);
            // The tests at the top of a workspace are those of its packages too.
            tested.push((place.language(), &place.folder));
        }
    }
    if !draft.has(Hook::Test) && pattern(r"(?m)^test\s*:").is_match(&project.text("Makefile")) {
        draft.step(Hook::Test, "", "make test");
    }
    if let Some(declared) = declared.iter().find(|it| it.setup.iter().any(|line| !line.trim().is_empty())) {
        take_from_setup_script(project, declared, draft);
    }
}

/// Each language at the top, and in each folder that a service runs in.
fn places<'a>(project: &'a Project, services: &[Service]) -> Vec<Place<'a>> {
    let mut places = Place::all_in(project, "");
    for service in services {
        places.extend(Place::all_in(project, &service.folder).into_iter().chain(service.place(project)));
    }
    if places.is_empty() {
        places.extend(apps::folders(project).iter().take(MAX_PARTS).flat_map(|folder| Place::all_in(project, folder)));
    }
    let mut seen = Vec::new();
    places.retain(|place| {
        let key = (place.language(), place.folder.clone());
        let is_new = !seen.contains(&key);
        seen.push(key);
        is_new && (place.language() != "node" || Package::parse(project, &place.folder).is_ok())
    });
    places
}

fn install(home: &Place, draft: &mut Draft) {
    let (project, row) = (home.project, home.installer);
    let Some(mut lines) = home.first(row, &row.install) else { return };
    if row.language == "node" && !project.ignores(&join(&home.folder, "node_modules/x")) {
        lines += "\nif [[ -d node_modules ]]; then echo '*' >node_modules/.gitignore; fi";
    }
    let members = members(home);
    let inputs = home.first(row, &row.inputs).and_then(|globs| with_manifests(globs, home, &members));
    if inputs.is_some() {
        home.all(row, &row.bootstrap).for_each(|step| draft.step(Hook::Bootstrap, &home.folder, &step.text));
    }
    let inputs = inputs.filter(|_| row.language != "node" || repeat_own_scripts(home, &members, draft));
    draft.step_reading(Hook::Install, &home.folder, &lines, inputs);
    draft.infer(format!("{} installs the packages", row.title()), &home.evidence);
    home.all(row, &row.doubts).for_each(|doubt| draft.warn(doubt.text));
    if row.language == "python" && project.plan.in_tracked_files().next().is_some() {
        draft.step(Hook::Bootstrap, &home.folder, python::LOAD_VARIABLES);
        draft.file("lane_variables.py", include_str!("files/lane_variables.py"));
    }
}

/// The folders of a workspace's packages.
fn members(home: &Place) -> Vec<String> {
    let manifest = home.installer.manifest.as_deref().filter(|_| home.is_in_workspace());
    let mut folders = manifest.map(|name| home.project.folders_with(&[name], package::DEPTH)).unwrap_or_default();
    folders.retain(|folder| *folder != home.folder && folder.starts_with(&join(&home.folder, "")));
    folders
}

/// A wildcard stands for the packages in one folder, so that a new one counts too.
fn with_manifests(globs: String, home: &Place, members: &[String]) -> Option<String> {
    let (top, manifest) = (join(&home.folder, ""), home.installer.manifest.as_deref().unwrap_or_default());
    let glob = |folder: &String| {
        let folder = folder.strip_prefix(&top)?;
        let (parent, wildcard) = folder.rsplit_once('/').map_or((folder, ""), |(parent, _)| (parent, "/*"));
        (quote(parent) == parent).then(|| format!(" {parent}{wildcard}/{manifest}"))
    };
    Some(globs + &String::from_iter(members.iter().map(glob).collect::<Option<BTreeSet<_>>>()?))
}

/// What a package runs at its own install may read any source file, so each lane runs that again. False if there is so
/// much of it that keeping the install would save nothing.
fn repeat_own_scripts(home: &Place, members: &[String], draft: &mut Draft) -> bool {
    let reads_no_source =
        pattern(r"^(?:npx |pnpm |yarn )?(?:husky|lefthook|simple-git-hooks|patch-package)(?: install)?$");
    let mut scripts = Vec::new();
    for folder in members.iter().chain([&home.folder]) {
        let package = Package::read(home.project, folder);
        let is_needed = |name: &&str| package.script(name).is_some_and(|text| !reads_no_source.is_match(text));
        scripts.extend(["install", "postinstall", "prepare"].into_iter().filter(is_needed).map(|name| (folder, name)));
    }
    if scripts.len() > MAX_PARTS {
        return false;
    }
    for (folder, name) in scripts {
        draft.step(Hook::Bootstrap, folder, &home.run_script(name, ""));
        draft.infer(
            format!("each lane runs the {name} script, as it may read the sources"),
            &join(folder, "package.json"),
        );
    }
    true
}

fn build_needed_packages(place: &Place, draft: &mut Draft) {
    if place.language() == "node" && place.is_in_workspace() {
        for folder in package::to_build_for(place.project, &place.folder) {
            draft.step(Hook::Bootstrap, &folder, &place.run_script("build", ""));
            draft.infer("a package that others import is built first", &join(&folder, "package.json"));
        }
    }
}

/// Adds what the row says, apart from how it serves, seeds and tests. True if it migrates.
fn apply(place: &Place, row: &Row, draft: &mut Draft) -> bool {
    let all = |steps: &Steps, draft: &mut Draft| place.take_all(row, steps, draft);
    for lines in all(&row.bootstrap, draft) {
        draft.step(Hook::Bootstrap, &place.folder, &lines);
    }
    all(&row.keys, draft).into_iter().for_each(|paragraph| draft.keys(paragraph));
    all(&row.variables, draft).iter().for_each(|line| draft.variable(line));
    all(&row.doubts, draft).into_iter().for_each(|doubt| draft.warn(doubt));
    if row.reads_no_env_file {
        draft.load_env_file();
    }
    let Some(migrate) = place.first(row, &row.migrate) else { return false };
    draft.step_reading(Hook::Migrate, &place.folder, &migrate, place.first(row, &row.inputs));
    draft.infer(format!("{} migrates the database", row.title()), &place.shows(row).unwrap_or_default().file);
    if let Some(status) = place.first(row, &row.status) {
        draft.step(Hook::DbStatus, &place.folder, &status);
    }
    true
}

/// A workspace often keeps its schema in a package of its own.
fn migrate(place: &Place, draft: &mut Draft) {
    let is_top = place.language() == "node" && place.folder == place.home && place.is_in_workspace();
    let members = if is_top { package::folders(place.project) } else { Vec::new() };
    let members = members.iter().filter(|folder| !folder.starts_with("apps/")).map(|folder| place.at(folder));
    let found = std::iter::once(place.clone())
        .chain(members)
        .find_map(|place| Some((place.first_row(&TABLE.migrator)?.0, place)));
    if let Some((row, place)) = found
        && apply(&place, row, draft)
    {
        seed(&place, row, draft);
    }
}

fn seed(place: &Place, row: &Row, draft: &mut Draft) {
    if let Some(lines) = place.first(row, &row.seed) {
        draft.step_reading(Hook::Seed, &place.folder, &lines, place.first(row, &row.seed_inputs));
    }
}

/// Such a script is written for worktrees that share the user's files and database, so only its builds are kept.
fn take_from_setup_script(project: &Project, declared: &Declared, draft: &mut Draft) {
    let builds = pattern(r"^(?:[\w./-]+ )*[\w:-]*(?:build|generate|codegen|compile)[\w:-]*(?: [\w./=:@-]+)*$");
    let installs = pattern(r"\b(?:install|i|ci|sync|deps\.get|mod download|fetch|venv)\b|^(?:yarn|bundle)$|^corepack ");
    let is_covered = |line: &str, draft: &Draft| {
        line.is_empty()
            || ["#", "set ", "echo ", "cd \"$LANE_DIR\""].iter().any(|start| line.starts_with(start))
            || line.contains(".env") && pattern(r"\b(?:cp|ln|rsync)\b").is_match(line)
            || line.contains("copy-ignored")
            || installs.is_match(line) && draft.has(Hook::Install)
            || pattern(r"migrate|seed|db:|prisma").is_match(line) && draft.has(Hook::Migrate)
    };
    let has_structure =
        declared.setup.iter().any(|line| pattern(r"^\s*(?:if|for|while|case)\b|\bcd [^\x22]").is_match(line));
    let lines =
        declared.setup.iter().flat_map(|line| line.split("&&")).flat_map(|line| line.split("; ")).map(str::trim);
    let (mut left_out, file) = (0, declared.file);
    for line in lines {
        if is_covered(line, draft) {
            continue;
        }
        let hook = if builds.is_match(line) { Hook::Bootstrap } else { Hook::Install };
        let is_plain_install = installs.is_match(line) && pattern(r"^[\w ./=:@-]+$").is_match(line);
        if has_structure || password::may_be_in(line) || hook == Hook::Install && !is_plain_install {
            left_out += 1;
            continue;
        }
        let path =
            service::tools_on_path(project, "").filter(|_| !pattern("^(?:npm|pnpm|yarn|bun|make) ").is_match(line));
        draft.step(hook, "", &path.map_or(line.into(), |path| format!("{path} {line}")));
        draft.infer(format!("{hook}.sh runs `{line}`"), file);
    }
    if left_out > 0 {
        draft.warn(format!("part of the set-up in {file} is left out, as it could reach your own files or data: put what lanes need of it in bootstrap.sh"));
    }
}
