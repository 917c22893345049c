//! A Python project's own `.venv`, filled by uv or pip.

use ccam_protocol::Hook;

use super::draft::quote;
use super::project::join;
use super::{Draft, Project};

/// The fullest list first: one for development usually includes the others.
const MANIFESTS: [&str; 6] = [
    "uv.lock",
    "requirements/local.txt",
    "requirements/dev.txt",
    "requirements.txt",
    "requirements/base.txt",
    "pyproject.toml",
];

pub struct Python {
    /// Holds the manifest and `.venv`: the app's folder, or the top.
    pub folder: String,
    manifest: Option<String>,
}

impl Python {
    pub fn find(project: &Project, folder: &str) -> Self {
        let within = |place: &str| Some((place.to_owned(), project.first_of(place, &MANIFESTS)?));
        // The members of a uv workspace share the lock file and the `.venv` at its top.
        let is_member = !project.has(&join(folder, "uv.lock"))
            && project.has("uv.lock")
            && project.text("pyproject.toml").contains("[tool.uv.workspace]");
        match within(if is_member { "" } else { folder }).or_else(|| within("")) {
            Some((folder, manifest)) => Self { folder, manifest: Some(manifest) },
            None => Self { folder: folder.into(), manifest: None },
        }
    }

    pub fn is_declared(&self) -> bool {
        self.manifest.is_some()
    }

    /// A path inside `.venv`, as a shell word that holds in any folder.
    pub fn venv(&self, path: &str) -> String {
        format!("\"$LANE_DIR\"/{}", quote(&join(&self.folder, &format!(".venv/{path}"))))
    }

    /// The interpreter. It writes no `__pycache__` where git would show one.
    pub fn command(&self, project: &Project) -> String {
        let python = self.venv("bin/python");
        if project.ignores(&join(&self.folder, "__pycache__/x.pyc")) {
            python
        } else {
            format!("env PYTHONPYCACHEPREFIX={} {python}", self.venv("pycache"))
        }
    }

    /// `bare` is the package to install if the project lists none.
    pub fn install(&self, project: &Project, bare: &str, draft: &mut Draft) {
        let name = self.manifest.as_ref().map(|file| file[self.folder.len()..].trim_start_matches('/'));
        let with_pip = |for_uv: &str, for_pip: &str| {
            include_str!("files/pip.sh.in").replace("@FOR_UV@", for_uv).replace("@FOR_PIP@", for_pip)
        };
        // uv hard-links to its cache by default, and an edit in one lane's `.venv` would show in all.
        let lines = match name {
            Some("uv.lock") if project.text(&join(&self.folder, "pyproject.toml")).contains("[tool.uv.workspace]") => {
                "UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen --all-packages --link-mode=copy".into()
            }
            Some("uv.lock") => "UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen --link-mode=copy".into(),
            Some("pyproject.toml") => with_pip("-r pyproject.toml", "--editable ."),
            Some(list) => with_pip(&format!("-r {list}"), &format!("-r {list}")),
            None => with_pip(bare, bare),
        };
        draft.step(Hook::Bootstrap, &self.folder, &lines);
        if project.plan.in_tracked_files().next().is_some() {
            draft.step(Hook::Bootstrap, &self.folder, include_str!("files/variables.sh.in"));
            draft.file("lane_variables.py", include_str!("files/lane_variables.py"));
        }
        match &self.manifest {
            Some(file) if name == Some("uv.lock") => draft.infer("uv installs the packages", file),
            Some(file) => draft.infer("pip, or uv in its place, installs the packages", file),
            None => draft.warn(format!("no requirements.txt or pyproject.toml was found, so lanes get only {bare}")),
        }
        if let Some(lock) = project.first_of(&self.folder, &["poetry.lock", "Pipfile.lock", "pdm.lock"]) {
            draft.warn(format!("bootstrap.sh does not use {lock}: put that tool's install there, into .venv"));
        }
    }
}
