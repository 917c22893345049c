//! `lane.env`: variables of the project's own, made from the lane's.

use super::variables::Variables;
use super::{Profile, read_assignments};
use crate::failure::Result;

pub const FILE: &str = "lane.env";
/// Keys may refer to earlier ones, so a small file could otherwise grow without end.
const MAX_VALUE_BYTES: usize = 64 << 10;

/// A key may use the keys above it, and cannot replace one of the lane's own variables.
pub fn read(profile: &Profile, lane: &Variables) -> Result<Variables> {
    let (file, mut made) = (profile.dir.join(FILE), Variables::new());
    for found in read_assignments(&file)?.into_iter().filter(|found| !lane.contains_key(&found.key)) {
        let value = expand(&found.value, |name| lane.get(name).or(made.get(name)).map(String::as_str));
        let value = value.ok_or_else(|| super::bad_line(&file, found.line, "the value is longer than 64 KiB"))?;
        made.insert(found.key, value);
    }
    Ok(made)
}

/// Replaces each `${NAME}` that `lookup` knows. Nothing else expands, and what is put in is not looked at again.
fn expand<'a>(mut text: &str, lookup: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${").filter(|_| expanded.len() <= MAX_VALUE_BYTES) {
        let name = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())];
        let known = rest[name.len()..].strip_prefix('}').and_then(|after| Some((lookup(name)?, after)));
        let (value, after) = known.unwrap_or(("${", rest));
        expanded.extend([before, value]);
        text = after;
    }
    Some(expanded + text).filter(|value| value.len() <= MAX_VALUE_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_name_in_braces_expands() {
        let lookup =
            |name: &str| [("PORT", "3001"), ("SLY", "${PORT}")].into_iter().find(|it| it.0 == name).map(|it| it.1);
        let expanded = expand("${PORT} $PORT ${HOME} $(id) ${SLY} ${${PORT}} ${PORT", lookup);
        assert_eq!(expanded.unwrap(), "3001 $PORT ${HOME} $(id) ${PORT} ${3001} ${PORT");
    }
}
