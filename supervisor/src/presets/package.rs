//! A `package.json`: its scripts, and its place in a workspace.

use std::collections::BTreeMap;

use serde_json::Value;

use super::project::{Project, follow, join};

/// How far below the top a workspace's packages are looked for.
pub const DEPTH: usize = 3;

pub struct Package(Value);

impl Package {
    /// The error is the reason why it does not parse.
    pub fn parse(project: &Project, folder: &str) -> Result<Self, serde_json::Error> {
        let file = join(folder, "package.json");
        if project.has(&file) { serde_json::from_str(&project.text(&file)).map(Self) } else { Ok(Self(Value::Null)) }
    }

    /// One that is missing or does not parse has nothing in it.
    pub fn read(project: &Project, folder: &str) -> Self {
        Self::parse(project, folder).unwrap_or(Self(Value::Null))
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    pub fn scripts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0["scripts"].as_object().into_iter().flatten().filter_map(|(name, text)| Some((&**name, text.as_str()?)))
    }

    /// Whether others import it, and nobody visits it.
    pub fn is_library(&self) -> bool {
        let has = |key: &str| !self.0[key].is_null();
        has("exports") || has("bin") || has("peerDependencies") || has("main") && has("files")
    }

    fn dependencies(&self) -> impl Iterator<Item = &String> {
        ["dependencies", "devDependencies"]
            .into_iter()
            .filter_map(|list| self.0[list].as_object())
            .flat_map(|it| it.keys())
    }

    /// It has a `build` script, and others import what that writes.
    fn must_be_built(&self) -> bool {
        let entries = [&self.0["main"], &self.0["exports"]].map(Value::to_string).concat();
        self.script("build").is_some() && entries.contains("dist/") && !entries.contains("src/")
    }
}

pub fn folders(project: &Project) -> Vec<String> {
    project.folders_with(&["package.json"], DEPTH)
}

fn by_name(project: &Project) -> BTreeMap<String, String> {
    let named = |folder: String| Some((Package::read(project, &folder).0["name"].as_str()?.to_owned(), folder));
    folders(project).into_iter().rev().filter_map(named).collect()
}

/// The folder of the package that a package manager's option names, by its name or by its path from `folder`.
pub fn locate(project: &Project, folder: &str, named: &str) -> Option<String> {
    let by_path = follow(folder, named).filter(|found| project.has(&join(found, "package.json")));
    by_path.or_else(|| by_name(project).remove(named.trim_end_matches("...")))
}

/// The workspace's packages that must be built before the one in `folder` runs, each after those that it needs.
pub fn to_build_for(project: &Project, folder: &str) -> Vec<String> {
    fn visit(project: &Project, folder: &str, unseen: &mut BTreeMap<String, String>, order: &mut Vec<String>) {
        for name in Package::read(project, folder).dependencies() {
            let Some(needed) = unseen.remove(name) else { continue };
            visit(project, &needed, unseen, order);
            order.extend(Package::read(project, &needed).must_be_built().then_some(needed));
        }
    }
    let mut order = Vec::new();
    visit(project, folder, &mut by_name(project), &mut order);
    order
}
