//! The words of a Python project's commands: where its `.venv` is, and what goes into it.

use std::collections::BTreeMap;

use super::draft::quote;
use super::project::{Project, join};

/// Of each kind, the first that the project has is installed. A list for development usually includes the others.
const MAIN_LISTS: [&str; 5] = [
    "requirements/local.txt",
    "requirements/dev.txt",
    "requirements/development.txt",
    "requirements.txt",
    "requirements/base.txt",
];
const FURTHER_LISTS: [&str; 6] = [
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
    "test-requirements.txt",
    "requirements/tests.txt",
];
/// The extras and groups that a developer installs.
const FOR_DEVELOPMENT: [&str; 4] = ["dev", "test", "tests", "testing"];

/// Copies `lane_variables.py` into the `.venv`.
pub const LOAD_VARIABLES: &str = r#"# Python runs a .pth at each start. Only a managed lane has COMPOSE_PROJECT_NAME, and an adopted one needs none of this.
if [[ ${COMPOSE_PROJECT_NAME:-} == ccam-* ]]; then
  site=$(echo .venv/lib/*/site-packages)
  cp "$PROFILE_DIR/lane_variables.py" "$site"
  echo 'import lane_variables' >"$site/_lane_variables.pth"
fi"#;

/// `home` holds the manifest and the `.venv`, and commands run in `folder`.
pub fn word(project: &Project, home: &str, folder: &str, name: &str) -> Option<String> {
    let venv = if home == folder { ".venv".into() } else { format!("\"$LANE_DIR\"/{}", quote(&join(home, ".venv"))) };
    let manifest = Manifest::read(project, home);
    Some(match name {
        "venv" => venv,
        "python" if project.ignores(&join(folder, "__pycache__/x.pyc")) => format!("{venv}/bin/python"),
        // It must write no `__pycache__` where git would show one.
        "python" => format!("env PYTHONPYCACHEPREFIX={venv}/pycache {venv}/bin/python"),
        "uv_extras" => {
            let groups =
                manifest.groups().into_iter().filter(|group| *group != "dev").map(|it| format!(" --group {it}"));
            manifest.extras().iter().map(|extra| format!(" --extra {extra}")).chain(groups).collect()
        }
        "no_root" if manifest.has_own_package(project, home) => String::new(),
        "no_root" => " --no-root".into(),
        "for_uv" => packages(project, home, &manifest, true),
        "for_pip" => packages(project, home, &manifest, false),
        // Groups need pip 25.1.
        "upgrade_pip" => if manifest.groups().is_empty() { "" } else { "--upgrade-deps " }.into(),
        _ => return None,
    })
}

struct Manifest(BTreeMap<String, toml::Value>);

impl Manifest {
    fn read(project: &Project, home: &str) -> Self {
        Self(toml::from_str(&project.text(&join(home, "pyproject.toml"))).unwrap_or_default())
    }

    fn at(&self, keys: &[&str]) -> Option<&toml::Value> {
        keys[1..].iter().try_fold(self.0.get(keys[0])?, |table, key| table.get(key))
    }

    fn extras(&self) -> Vec<&'static str> {
        FOR_DEVELOPMENT
            .into_iter()
            .filter(|name| self.at(&["project", "optional-dependencies", name]).is_some())
            .collect()
    }

    fn groups(&self) -> Vec<&'static str> {
        FOR_DEVELOPMENT.into_iter().filter(|name| self.at(&["dependency-groups", name]).is_some()).collect()
    }

    /// Whether Poetry would find a package to install. It fails on an app that has none.
    fn has_own_package(&self, project: &Project, home: &str) -> bool {
        let name = self.at(&["project", "name"]).or(self.at(&["tool", "poetry", "name"])).and_then(|it| it.as_str());
        let name = name.unwrap_or_default().to_lowercase().replace('-', "_");
        self.at(&["tool", "poetry", "packages"]).is_some()
            || [format!("{name}/"), format!("src/{name}/"), format!("{name}.py")]
                .iter()
                .any(|it| project.has(&join(home, it)))
    }
}

fn packages(project: &Project, home: &str, manifest: &Manifest, is_for_uv: bool) -> String {
    let has = |name: &&&str| project.has(&join(home, name));
    let lists = MAIN_LISTS.iter().find(has).into_iter().chain(FURTHER_LISTS.iter().filter(has));
    let mut words: Vec<String> = lists.map(|list| format!("-r {list}")).collect();
    let is_project = manifest.at(&["project"]).is_some();
    let is_package = has(&&"setup.py") || is_project && (manifest.at(&["build-system"]).is_some() || has(&&"src/"));
    let extras = manifest.extras();
    if is_package || is_project && words.is_empty() && !is_for_uv {
        let extras = if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        words.push(format!("--editable {}", quote(&format!(".{extras}"))));
    } else if is_project && is_for_uv {
        words.push("-r pyproject.toml".into());
        words.extend(extras.iter().map(|extra| format!("--extra {extra}")));
    }
    words.extend(manifest.groups().iter().map(|group| format!("--group {group}")));
    words.join(" ")
}
