//! One language in one folder: what installs it, and the commands that a row of the table gives there.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::draft::{Draft, quote};
use super::package::{self, Package};
use super::project::{Project, join};
use super::sign::{self, Found};
use super::table::{Conditional, Row, Step, Steps, TABLE};
use super::{python, script};
use crate::profile::pattern;

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{([a-z_]+)\}"));

const FILES: [(&str, &str); 2] = [
    ("lane_settings.py", include_str!("files/lane_settings.py")),
    ("vite-hmr.mjs", include_str!("files/vite-hmr.mjs")),
];

#[derive(Clone)]
pub struct Place<'a> {
    pub project: &'a Project<'a>,
    pub folder: String,
    pub installer: &'static Row,
    /// Where the packages are installed: this folder, or the top of its workspace.
    pub home: String,
    /// The file that chose the installer.
    pub evidence: String,
}

/// A step whose signs hold.
pub struct Taken<'r> {
    pub text: String,
    conditional: Option<&'r Conditional>,
}

fn installer_in(project: &Project, folder: &str, language: &str) -> Option<(&'static Row, Found)> {
    let mut rows = TABLE.installer.iter().filter(|row| row.language == language);
    let chosen = rows.clone().find_map(|row| Some((row, row.chosen.as_ref()?.find(project, folder)?)));
    chosen.or_else(|| rows.find_map(|row| Some((row, sign::all(&row.when.0, project, folder)?))))
}

impl<'a> Place<'a> {
    /// The folder's own lock file comes first, then a workspace above it, then its own manifest, then any above it.
    pub fn find(project: &'a Project, folder: &str, language: &str) -> Option<Self> {
        let at = |home: &str| {
            let (installer, found) = installer_in(project, home, language)?;
            Some(Self { project, folder: folder.into(), installer, home: home.into(), evidence: found.file })
        };
        let above = || Path::new(folder).ancestors().skip(1).filter_map(Path::to_str).filter_map(at);
        let own = at(folder);
        let locked =
            own.clone().filter(|own| own.evidence.rsplit('/').next().is_some_and(|name| name.contains("lock")));
        locked.or_else(|| above().find(Self::is_in_workspace)).or(own).or_else(|| above().next())
    }

    /// Every language that the folder has a manifest of.
    pub fn all_in(project: &'a Project, folder: &str) -> Vec<Self> {
        let mut languages: Vec<&str> = TABLE.installer.iter().map(|row| &*row.language).collect();
        languages.dedup();
        languages.retain(|language| installer_in(project, folder, language).is_some());
        languages.into_iter().filter_map(|language| Self::find(project, folder, language)).collect()
    }

    pub fn language(&self) -> &'static str {
        &self.installer.language
    }

    pub fn is_in_workspace(&self) -> bool {
        self.installer.workspace.as_ref().is_some_and(|sign| sign.find(self.project, &self.home).is_some())
    }

    pub fn at(&self, folder: &str) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    /// The first of those rows that fits here, and the file that shows it.
    pub fn first_row(&self, rows: &'static [Row]) -> Option<(&'static Row, Found)> {
        let mut rows = rows.iter().filter(|row| row.language == self.language());
        rows.find_map(|row| Some((row, self.shows(row)?)))
    }

    pub fn shows(&self, row: &Row) -> Option<Found> {
        sign::all(&row.when.0, self.project, &self.folder)
    }

    pub fn first(&self, row: &Row, steps: &Steps) -> Option<String> {
        self.all(row, steps).next().map(|taken| taken.text)
    }

    /// The steps that fit, with their words filled in. One with a word that has no value does not fit.
    pub fn all<'r>(&self, row: &'r Row, steps: &'r Steps) -> impl Iterator<Item = Taken<'r>> {
        steps.0.iter().filter_map(move |step| {
            let conditional = match step {
                Step::Always(text) => {
                    return Some(Taken { text: self.fill(row, text, &Found::default())?, conditional: None });
                }
                Step::If(conditional) => conditional,
            };
            let found = sign::all(&conditional.when.0, self.project, &self.folder)?;
            let text = match &conditional.script {
                Some(wanted) => {
                    conditional.run.replace("{script}", &self.script(wanted, conditional.unless.as_deref())?)
                }
                None => conditional.run.clone(),
            };
            Some(Taken { text: self.fill(row, &text, &found)?, conditional: Some(conditional) })
        })
    }

    /// The texts of all that fit. The files and ports that they need go into the draft.
    pub fn take_all(&self, row: &Row, steps: &Steps, draft: &mut Draft) -> Vec<String> {
        let mut texts = Vec::new();
        for Taken { text, conditional } in self.all(row, steps) {
            let named = conditional.and_then(|it| it.file.as_deref());
            for (name, content) in FILES.iter().filter(|(name, _)| named == Some(name)) {
                draft.file(name, content.replace("@MATCH@", &self.shows(row).unwrap_or_default().captured));
            }
            if let Some((name, base)) = conditional.and_then(|it| it.port.as_ref()) {
                draft.side_port(name, *base);
            }
            texts.push(text);
        }
        texts
    }

    fn script(&self, wanted: &str, unless: Option<&str>) -> Option<String> {
        let (wanted, unless) = (pattern(wanted), unless.map(pattern));
        let package = Package::read(self.project, &self.folder);
        let fits = |line: &str| wanted.is_match(line) && !unless.as_ref().is_some_and(|unless| unless.is_match(line));
        package
            .scripts()
            .find(|(name, text)| fits(&format!("{name} = {text} {}", self.called_by(text).unwrap_or_default())))
            .map(|(name, _)| quote(name))
    }

    /// The text of the script that this one runs, if that is all it does.
    fn called_by(&self, text: &str) -> Option<String> {
        let call = script::call(text)?;
        let folder =
            call.package.map_or(Some(self.folder.clone()), |it| package::locate(self.project, &self.folder, &it))?;
        Package::read(self.project, &folder).script(&call.script).map(Into::into)
    }

    /// Runs a script of the package, which gets `arguments`.
    pub fn run_script(&self, name: &str, arguments: &str) -> String {
        let word = |name| self.word(self.installer, name, &Found::default()).unwrap_or_default();
        let rest = if arguments.is_empty() { String::new() } else { format!("{} {arguments}", word("dashes")) };
        format!("{} {}{rest}", word("run"), quote(name))
    }

    fn fill(&self, row: &Row, text: &str, found: &Found) -> Option<String> {
        let mut is_whole = true;
        let filled = WORD.replace_all(text, |name: &Captures| {
            let word = self.word(row, &name[1], found);
            is_whole &= word.is_some();
            word.unwrap_or_default()
        });
        is_whole.then(|| filled.into())
    }

    fn word(&self, row: &Row, name: &str, found: &Found) -> Option<String> {
        let file = found.file.strip_prefix(&join(&self.folder, "")).unwrap_or(&found.file);
        let path = file.trim_end_matches(".py").trim_end_matches("/__init__");
        Some(match name {
            _ if let Some(steps) = row.words.get(name) => self.first(row, steps)?,
            _ if let Some(steps) = self.installer.words.get(name) => self.first(self.installer, steps)?,
            "match" => quote(&found.captured),
            "file" => quote(file),
            "path" => quote(file.trim_end_matches("/__init__.py")),
            "stem" => quote(path.rsplit('/').next()?),
            "folder" => quote(&file.rsplit_once('/').map_or(".".into(), |(folder, _)| format!("./{folder}"))),
            "module" => quote(&path.trim_start_matches("src/").replace('/', ".")),
            "app_dir" => if file.starts_with("src/") { "--app-dir src " } else { "" }.into(),
            _ => python::word(self.project, &self.home, &self.folder, name)?,
        })
    }
}
