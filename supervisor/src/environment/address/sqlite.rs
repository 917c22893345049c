//! A SQLite file that a setting names by its full path. One outside the lane is the user's, and the lane gets its own.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::places::Places;
use super::words::splice;
use crate::profile::pattern;

/// Where a lane's own files lie, from its top.
pub const DATA_FOLDER: &str = ".ccam/data";

/// After three slashes most libraries read a relative path, but SQLx reads a full one, which a home folder shows.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:jdbc:)?sqlite[\w+]*:(?:(?:///)?(~?/[^/?][^?]*)|//(/(?:home|Users|root)/[^?]+))(?:\?|$)")
});
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(file:(?://)?)?(~?/[^/?:][^?:]*\.(?:db|sqlite3?))(?:\?|$)"));
/// Other programs have such files too, as in `ATUIN_DB_PATH`, so a bare path counts only under one of these keys.
const KEY_STARTS: [&str; 3] = ["DB_", "DATABASE", "SQLITE"];

/// Where in the value the file's path stands.
pub fn file_in(key: &str, value: &str) -> Option<Range<usize>> {
    if value.contains("sqlite")
        && let Some(url) = URL.captures(value)
    {
        return url.get(1).or(url.get(2)).map(|path| path.range());
    }
    let may_be_a_file = value.starts_with("file:") || KEY_STARTS.iter().any(|start| key.starts_with(start));
    may_be_a_file.then(|| FILE.captures(value))??.get(2).map(|path| path.range())
}

impl Places {
    /// The lane's file is named after the whole path, so that two of the user's stay two.
    pub(super) fn with_own_sqlite_file(&self, key: &str, value: String) -> String {
        let is_ours = |path: &str| [&self.lane, &self.lanes_root].iter().any(|top| Path::new(path).starts_with(top));
        let Some(path) = file_in(key, &value).filter(|path| !is_ours(&value[path.clone()])) else { return value };
        let name = value[path.clone()].trim_start_matches(['~', '/']).replace('/', "-");
        splice(&value, vec![(path, format!("{}/{DATA_FOLDER}/{name}", self.lane))])
    }
}
