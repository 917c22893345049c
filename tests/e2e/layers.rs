//! The daemon's modules depend on each other in the one direction that `docs/architecture.md` gives, and in no crate do
//! files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use crate::support::read;

const TOP: &str = env!("CARGO_MANIFEST_DIR");

/// The names that lead from the crate's root to a module or an item.
type Route = Vec<String>;

/// The code of each of a crate's files, without its comments and tests.
struct Crate(BTreeMap<Route, String>);

/// Spells out the paths in a tree such as `a::{b, c::{d, e}}`.
fn expand(tree: &str) -> Vec<String> {
    let Some(close) = tree.find('}') else { return vec![tree.split(" as ").next().unwrap().trim().into()] };
    let open = tree[..close].rfind('{').unwrap();
    let with = |item: &str| expand(&format!("{}{}{}", &tree[..open], item.trim(), &tree[close + 1..]));
    tree[open + 1..close].split(',').filter(|item| !item.trim().is_empty()).flat_map(with).collect()
}

impl Crate {
    fn read(name: &str) -> Self {
        let sources = Path::new(TOP).join(name).join("src");
        let mut files = BTreeMap::new();
        for file in walkdir::WalkDir::new(&sources).into_iter().map(|entry| entry.unwrap().into_path()) {
            let relative = file.strip_prefix(&sources).unwrap().to_str().unwrap();
            let Some(stem) = relative.strip_suffix(".rs").filter(|it| !it.contains("tests") && !it.contains("macos"))
            else {
                continue;
            };
            let route = stem.split('/').filter(|part| !["mod", "lib"].contains(part));
            let text = read(&file);
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
            files.insert(route.map(|part| part.replace("linux", "sys")).collect(), code.join("\n"));
        }
        Self(files)
    }

    /// `None` for a path into another crate.
    fn absolute(&self, module: &[String], path: &str) -> Option<Route> {
        let parts: Vec<_> = path.split("::").filter(|part| *part != "self").map(String::from).collect();
        let ups = parts.iter().take_while(|part| *part == "super").count();
        match parts.first()?.as_str() {
            "crate" => Some(parts[1..].to_vec()),
            "super" => Some([&module[..module.len() - ups], &parts[ups..]].concat()),
            _ => self.0.contains_key(&[module, &parts[..1]].concat()).then(|| [module, &parts].concat()),
        }
    }

    /// What the statements that start with `keyword` bring into the module.
    fn imports(&self, module: &[String], keyword: &str) -> Vec<Route> {
        let code = format!("\n{}", self.0[module]);
        let start = format!("\n{keyword} ");
        let trees = code.split(&start).skip(1).map(|rest| rest.split(';').next().unwrap());
        trees.flat_map(expand).filter_map(|path| self.absolute(module, &path)).collect()
    }

    /// The file that defines the item, past any that only offer it again.
    fn home(&self, item: &[String]) -> Route {
        let module = (0..=item.len()).rev().map(|length| &item[..length]).find(|it| self.0.contains_key(*it)).unwrap();
        let mut offered = ["pub use", "pub(super) use", "use"].into_iter().flat_map(|it| self.imports(module, it));
        offered.find(|route| route.last() == item.get(module.len())).map_or(module.into(), |route| self.home(&route))
    }

    fn used_by(&self, module: &[String]) -> BTreeSet<Route> {
        let imported = self.imports(module, "use");
        let statements = self.0[module].split_inclusive(';').filter(|it| !it.contains("use "));
        let words = statements.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)));
        let written = words.filter_map(|word| {
            let (first, rest) = word.split_once("::")?;
            let start = imported.iter().find(|route| route.last().is_some_and(|last| last == first));
            let through_import =
                start.map(|start| start.iter().cloned().chain(rest.split("::").map(Into::into)).collect());
            through_import.or_else(|| self.absolute(module, word))
        });
        let items = imported.iter().filter(|route| !self.0.contains_key(*route)).cloned();
        items.chain(written).map(|item| self.home(&item)).filter(|home| home != module).collect()
    }
}

#[test]
fn each_module_uses_only_those_in_lower_rows() {
    let page = read(Path::new(TOP).join("docs/architecture.md"));
    let table = page.split("## Inside the daemon").nth(1).unwrap().split("###").next().unwrap();
    let mut rows = HashMap::new();
    for (row, cell) in table.lines().filter_map(|line| line.split('|').nth(1)).enumerate() {
        rows.extend(cell.split('`').skip(1).step_by(2).map(|name| (name.split(['/', '.']).next().unwrap(), row)));
    }
    let row_of = |route: &Route| {
        let name = route.first().map_or("lib", String::as_str);
        *rows.get(name).unwrap_or_else(|| panic!("the table lacks {name}"))
    };
    let daemon = Crate::read("supervisor");
    let mut mistakes = Vec::new();
    for user in daemon.0.keys() {
        let is_wrong = |used: &Route| used.first() != user.first() && row_of(used) <= row_of(user);
        mistakes
            .extend(daemon.used_by(user).into_iter().filter(is_wrong).map(|used| format!("{user:?} uses {used:?}")));
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for name in ["protocol", "state", "supervisor", "ctl"] {
        let code = Crate::read(name);
        let mut left: BTreeMap<_, _> = code.0.keys().map(|module| (module.clone(), code.used_by(module))).collect();
        assert!(left.values().flatten().count() > left.len(), "the imports of {name} were not understood");
        // A file that uses no remaining one, or that none of them uses, is on no circle.
        while let Some(free) = left.keys().find(|file| {
            !left[*file].iter().any(|used| left.contains_key(used)) || !left.values().any(|uses| uses.contains(*file))
        }) {
            left.remove(&free.clone());
        }
        let among = |uses: &BTreeSet<Route>| {
            Vec::from_iter(uses.iter().filter(|it| left.contains_key(*it)).map(|it| it.join("/")))
        };
        assert!(left.is_empty(), "{:?}", Vec::from_iter(left.iter().map(|(file, uses)| (file.join("/"), among(uses)))));
    }
}

#[test]
fn the_daemon_names_verbs_and_leaves_their_spelling_to_the_protocol() {
    // These two write files, whose text no client words.
    let writes_files = |route: &Route| [["undo", "objects"], ["presets", "draft"]].iter().any(|it| route == it);
    let files = Crate::read("supervisor").0;
    let spelling = files.iter().filter(|(route, code)| code.contains("`ccamctl ") && !writes_files(route));
    assert_eq!(Vec::from_iter(spelling.map(|(route, _)| route.join("/"))), [""; 0]);
}
