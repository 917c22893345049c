//! Node: Vite, Next.js, or a plain `dev` or `start` script.

use ccam_protocol::Hook;
use serde_json::Value;

use super::draft::port_word;
use super::launch::{self, Launch};
use super::packages::{self, Packages};
use super::project::join;
use super::{Draft, Project};
use crate::profile::pattern;

const DRIZZLE_CONFIGS: [&str; 4] =
    ["drizzle.config.ts", "drizzle.config.js", "drizzle.config.mjs", "drizzle.config.json"];
const VITE_CONFIGS: [&str; 4] = ["vite.config.ts", "vite.config.js", "vite.config.mts", "vite.config.mjs"];

#[derive(Clone, Copy, PartialEq)]
enum Server {
    Vite,
    Next,
    Plain,
}

pub struct Node {
    server: Server,
    /// The script that starts the server. Without one, the framework's own program does.
    script: Option<(&'static str, String)>,
    is_workspace: bool,
    /// All of the package's scripts.
    scripts: Value,
    packages: Packages,
}

/// The server that would get any arguments added to this script.
fn server_of(script: &str) -> Server {
    let last = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
    let is_prefix = |word: &&str| word.contains('=') || ["cross-env", "npx", "bunx", "--bun"].contains(word);
    match last.split_whitespace().skip_while(is_prefix).collect::<Vec<_>>()[..] {
        ["vite", "build" | "preview", ..] | ["next", "build" | "start", ..] => Server::Plain,
        ["vite", ..] => Server::Vite,
        ["next", ..] => Server::Next,
        _ => Server::Plain,
    }
}

impl Node {
    pub fn find(project: &Project, folder: &str, draft: &mut Draft) -> Option<Self> {
        let file = project.first_of(folder, &["package.json"])?;
        let manifest: Value = serde_json::from_str(&project.text(&file))
            .inspect_err(|cause| draft.warn(format!("{file} is left out, as it is not valid JSON: {cause}")))
            .ok()?;
        let depends_on = |name| ["dependencies", "devDependencies"].iter().any(|list| !manifest[list][name].is_null());
        let script = |name| Some((name, manifest["scripts"][name].as_str()?.to_owned()));
        let (server, script) = match script("dev").or_else(|| script("start")) {
            Some((_, text)) if text.starts_with("next start") => (Server::Next, None),
            Some(script) => (server_of(&script.1), Some(script)),
            None if depends_on("next") => (Server::Next, None),
            None if depends_on("vite") && project.has(&join(folder, "index.html")) => (Server::Vite, None),
            None => return None,
        };
        let is_workspace = packages::is_workspace(project, folder);
        Some(Self {
            server,
            script,
            is_workspace,
            scripts: manifest["scripts"].clone(),
            packages: Packages::find(project, folder),
        })
    }

    /// Whether this package's script is only a way to start the apps in those folders.
    pub fn only_starts(&self, folders: &[&str]) -> bool {
        let Some((_, script)) = &self.script else { return false };
        let is_runner = ["concurrently", "run-p", "npm-run-all", "turbo"].iter().any(|runner| script.contains(runner));
        let names =
            |folder: &&str| script.split([' ', '"', '\'', '=']).any(|word| word.trim_matches(['.', '/']) == *folder);
        let starts_all = self.is_workspace || is_runner && folders.len() > 1;
        self.server == Server::Plain && !folders.is_empty() && (starts_all || !is_runner && folders.iter().any(names))
    }

    /// What a variable's name must start with to reach the browser.
    pub fn public_prefix(&self) -> Option<&'static str> {
        match self.server {
            Server::Vite => Some("VITE_"),
            Server::Next => Some("NEXT_PUBLIC_"),
            Server::Plain => None,
        }
    }

    pub fn has_dev_server(&self) -> bool {
        self.server != Server::Plain || self.script.as_ref().is_some_and(|(name, _)| *name == "dev")
    }

    pub fn usual_port(&self) -> u16 {
        if self.server == Server::Vite { 5173 } else { 3000 }
    }

    pub fn set_up(&self, project: &Project, folder: &str, draft: &mut Draft) {
        self.packages.install(project, draft);
        if let Some(schema) = project.first_of(folder, &["prisma/schema.prisma"]) {
            draft.step(Hook::Bootstrap, folder, &self.packages.exec("prisma generate"));
            draft.step(Hook::Migrate, folder, &self.packages.exec("prisma migrate deploy"));
            draft.step(Hook::DbStatus, folder, &self.packages.exec("prisma migrate status"));
            draft.infer("Prisma migrates the database", &schema);
        } else if let Some(config) = project.first_of(folder, &DRIZZLE_CONFIGS) {
            self.set_up_drizzle(project, folder, &config, draft);
        }
    }

    fn script_among(&self, names: &[&'static str]) -> Option<(&'static str, &str)> {
        names.iter().find_map(|name| Some((*name, self.scripts[name].as_str()?)))
    }

    /// A project that keeps no migrations pushes its schema instead.
    fn set_up_drizzle(&self, project: &Project, folder: &str, config: &str, draft: &mut Draft) {
        let has_migrations = !project.sources(folder, &["meta/_journal.json", "/migration.sql"]).is_empty()
            || pattern(r#"out:\s*["']([^"']+)"#)
                .captures(&project.text(config))
                .is_some_and(|out| project.top.join(folder).join(&out[1]).is_dir());
        let command = match self.script_among(&["db:migrate", "migrate"]) {
            Some((name, _)) if has_migrations => self.packages.run(name, false),
            _ => self.packages.exec(if has_migrations { "drizzle-kit migrate" } else { "drizzle-kit push" }),
        };
        draft.step(Hook::Migrate, folder, &command);
        draft.infer("Drizzle migrates the database", config);
        let Some((name, script)) = self.script_among(&["db:seed", "seed"]) else { return };
        draft.step(Hook::Seed, folder, &self.packages.run(name, false));
        draft.infer(format!("the script {name} seeds it"), &join(folder, "package.json"));
        let file = join(folder, script.split_whitespace().last().unwrap_or_default());
        if project.text(&file).to_lowercase().contains("stripe") {
            draft.warn(format!("{file} calls Stripe, and will for each new lane: delete seed.sh if it must not"));
        }
    }

    pub fn start(&self, project: &Project, folder: &str, launch: &Launch, draft: &mut Draft) -> String {
        let (port, manifest) = (port_word(&launch.name), join(folder, "package.json"));
        let run = |program| match &self.script {
            Some((name, _)) => self.packages.run(name, self.server != Server::Plain),
            None => self.packages.exec(program),
        };
        match self.server {
            Server::Vite => {
                draft.infer(format!("{} is Vite", launch.name), &manifest);
                let command = format!("{} --host 127.0.0.1 --port {port} --strictPort", run("vite"));
                match launch.back_end.as_ref().and_then(|back_end| proxy(project, folder, back_end, draft)) {
                    // Vite writes beside a config as it loads it, and the profile must stay as it is.
                    Some(ports) => format!(
                        "cp \"$PROFILE_DIR/vite.lane.mjs\" \"$RUN_DIR\"\n{}",
                        launch.spawn(&[ports], &format!("{command} --config \"$RUN_DIR/vite.lane.mjs\""))
                    ),
                    None => launch.spawn(&[], &command),
                }
            }
            Server::Next => {
                draft.infer(format!("{} is Next.js", launch.name), &manifest);
                // With an address here, Next.js sends its middleware's redirects to `localhost`, off the lane's host.
                launch.spawn(&[], &format!("{} --hostname localhost --port {port}", run("next dev")))
            }
            Server::Plain => {
                let command = run("");
                draft.infer(format!("{} is `{command}`", launch.name), &manifest);
                draft.note(format!("`{command}` gets PORT and HOST; if it does not read them, pass them in boot.sh"));
                launch.spawn(&[format!("PORT={port} HOST=127.0.0.1")], &command)
            }
        }
    }
}

/// A proxy to a fixed port would lead every lane to the user's own back end. Returns the variable that moves it.
fn proxy(project: &Project, folder: &str, back_end: &str, draft: &mut Draft) -> Option<String> {
    let config = project.first_of(folder, &VITE_CONFIGS)?;
    let fixed = launch::fixed_port(project.text(&config).split_once("proxy")?.1)?;
    draft.file("vite.lane.mjs", include_str!("files/vite.lane.mjs"));
    draft.infer(format!("its proxy to port {fixed} goes to the lane's {back_end} instead"), &config);
    Some(format!("PROXY_FROM={fixed} PROXY_TO={}", port_word(back_end)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_added_only_to_a_script_that_ends_in_the_dev_server() {
        for script in ["vite", "tsc -b && vite --open", "cross-env A=1 vite dev"] {
            assert!(server_of(script) == Server::Vite, "{script}");
        }
        assert!(server_of("NODE_OPTIONS=--inspect next dev -p 4000") == Server::Next);
        for script in ["vitest", "vite build --watch", "vite & node api.js", "next start", ""] {
            assert!(server_of(script) == Server::Plain, "{script}");
        }
    }
}
