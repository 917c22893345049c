//! Django. Its settings often fix the database, so lanes run with a module that wraps them.

use ccam_protocol::Hook;

use super::draft::port_word;
use super::launch::Launch;
use super::python::Python;
use super::{Draft, Project};
use crate::profile::pattern;

pub struct Django {
    python: Python,
    manage: String,
    /// The module that `manage.py` names.
    settings: String,
}

impl Django {
    pub fn find(project: &Project, folder: &str) -> Option<Self> {
        let manage = project.first_of(folder, &["manage.py"])?;
        let named = pattern(r#"DJANGO_SETTINGS_MODULE["']\]?\s*[,=]\s*["']([\w.]+)["']"#);
        let settings = named.captures(&project.text(&manage))?[1].to_owned();
        Some(Self { python: Python::find(project, folder), manage, settings })
    }

    pub fn set_up(&self, project: &Project, folder: &str, draft: &mut Draft) {
        draft.infer(format!("Django, with the settings {}", self.settings), &self.manage);
        self.python.install(project, "django", draft);
        // In `.venv`, its `__pycache__` stays out of the profile, and `ccamctl run` needs no PYTHONPATH.
        draft.step(Hook::Bootstrap, &self.python.folder, include_str!("files/django.sh.in"));
        draft.file("lane_settings.py", include_str!("files/lane_settings.py").replace("@SETTINGS@", &self.settings));
        draft.variable("DJANGO_SETTINGS_MODULE=lane_settings");

        let python = self.python.command(project);
        draft.step(Hook::Migrate, folder, &format!("{python} manage.py migrate --noinput"));
        draft.step(Hook::DbStatus, folder, &format!("{python} manage.py migrate --check"));
    }

    pub fn start(&self, project: &Project, launch: &Launch) -> String {
        let (python, port) = (self.python.command(project), port_word(&launch.name));
        launch.spawn(&[], &format!("{python} manage.py runserver 127.0.0.1:{port}"))
    }
}
