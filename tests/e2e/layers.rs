//! The daemon's modules depend on each other in the one direction that `docs/architecture.md` gives.

use std::collections::HashMap;
use std::path::Path;

use crate::support::read;

/// The first name of each path that starts at `crate::`.
fn modules_used(source: &str) -> impl Iterator<Item = &str> {
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn each_module_uses_only_those_in_lower_rows() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (page, sources) = (read(top.join("docs/architecture.md")), top.join("supervisor/src"));
    let table = page.split("## Inside the daemon").nth(1).unwrap().split("###").next().unwrap();
    let mut rows = HashMap::new();
    for (row, cell) in table.lines().filter_map(|line| line.split('|').nth(1)).enumerate() {
        rows.extend(cell.split('`').skip(1).step_by(2).map(|name| (name.split(['/', '.']).next().unwrap(), row)));
    }
    let files = walkdir::WalkDir::new(&sources).into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|file| file.extension().is_some_and(|ending| ending == "rs")) {
        let user = file.strip_prefix(&sources).unwrap().to_str().unwrap().split(['/', '.']).next().unwrap();
        let row = rows.get(user).unwrap_or_else(|| panic!("the table lacks {user}"));
        for used in modules_used(&read(&file)).filter(|used| *used != user) {
            assert!(rows.get(used).is_none_or(|lower| lower > row), "{} uses {used}", file.display());
        }
    }
}
