//! FastAPI under uvicorn, with Alembic if the project has it.

use ccam_protocol::Hook;

use super::draft::{port_word, quote};
use super::launch::Launch;
use super::project::join;
use super::python::Python;
use super::{Draft, Project};
use crate::profile::pattern;

pub struct FastApi {
    python: Python,
    file: String,
    /// uvicorn's arguments that name the app.
    target: String,
    mentions_uvicorn: bool,
}

impl FastApi {
    pub fn find(project: &Project, folder: &str) -> Option<Self> {
        let manifests = ["pyproject.toml", "requirements.txt", "requirements/base.txt"];
        let listed = manifests.map(|name| project.text(&join(folder, name))).concat().to_lowercase();
        if !listed.contains("fastapi") {
            return None;
        }
        let instance = pattern(r"(?m)^(\w+)\s*(?::[^=\n]+)?=\s*(?:fastapi\.)?FastAPI\(");
        let from_factory = pattern(r"(?m)^(app|application)\s*(?::[^=\n]+)?=\s*\w+\(");
        let factory = pattern(r"(?m)^def (\w*app\w*)\(\)");
        let mut files: Vec<_> =
            project.sources(folder, &[".py"]).into_iter().map(|file| (project.text(&file), file)).collect();
        files.retain(|(text, _)| text.contains("FastAPI("));
        files.sort_by_key(|(_, file)| !file.ends_with("main.py"));
        let (file, name, flag) =
            [(instance, ""), (from_factory, ""), (factory, "--factory ")].iter().find_map(|(shape, flag)| {
                files.iter().find_map(|(text, file)| Some((file, shape.captures(text)?[1].to_owned(), *flag)))
            })?;
        let path = file[folder.len()..].trim_start_matches('/').trim_end_matches(".py");
        let (dir, path) = path.strip_prefix("src/").map_or(("", path), |path| ("--app-dir src ", path));
        let module = path.trim_end_matches("/__init__").replace('/', ".");
        Some(Self {
            python: Python::find(project, folder),
            file: file.clone(),
            target: format!("{dir}{flag}{}", quote(&format!("{module}:{name}"))),
            mentions_uvicorn: ["uvicorn", "fastapi["].iter().any(|name| listed.contains(name)),
        })
    }

    pub fn set_up(&self, project: &Project, folder: &str, draft: &mut Draft) {
        self.python.install(project, "fastapi", draft);
        if let Some(config) = project.first_of(folder, &["alembic.ini"]) {
            let python = self.python.command(project);
            let text = project.text(&config);
            let reads_environment = project.sources(folder, &["/env.py"]).iter().any(|file| {
                let text = project.text(file);
                ["environ", "getenv", "settings", "DATABASE_URL"].iter().any(|sign| text.contains(sign))
            });
            if text.lines().any(|line| line.starts_with("sqlalchemy.url")) && !reads_environment {
                return draft.warn(format!(
                    "lanes are not migrated, as {config} fixes the database: have Alembic's env.py read DATABASE_URL, \
                     then put `.venv/bin/alembic upgrade head` in migrate.sh"
                ));
            }
            draft.step(Hook::Migrate, folder, &format!("{python} -m alembic upgrade head"));
            draft.step(Hook::DbStatus, folder, &format!("{python} -m alembic current"));
            draft.infer("Alembic migrates the database", &config);
            if let Some(script) = project.first_of(folder, &["app/initial_data.py"]) {
                draft.step(Hook::Seed, folder, &format!("{python} -m app.initial_data"));
                draft.infer("its first rows come from a script", &script);
            }
        }
    }

    pub fn start(&self, project: &Project, launch: &Launch, draft: &mut Draft) -> String {
        draft.infer(format!("{} is FastAPI", launch.name), &self.file);
        if !self.mentions_uvicorn {
            draft.warn("boot.sh needs uvicorn, which the project does not list: add it to its dependencies".into());
        }
        let (python, port) = (self.python.command(project), port_word(&launch.name));
        // As `fastapi dev` does, without which FastAPI refuses a front end that has not been built.
        launch.spawn(
            &["FASTAPI_ENV=development".into()],
            &format!("{python} -m uvicorn {} --reload --host 127.0.0.1 --port {port}", self.target),
        )
    }
}
