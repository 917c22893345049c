//! `lane.env`: variables of the project's own, made from the lane's.

use ccam_protocol::{Code, Error};
use sha2::{Digest, Sha256};

use super::{Profile, Variables, password, read_assignments};
use crate::failure::Result;

pub const FILE: &str = "lane.env";
/// Keys may refer to earlier ones, so a small file could otherwise grow without end.
const MAX_VALUE_BYTES: usize = 64 << 10;

/// Starts a digest that stands for a value. No value can hold it.
const CONCEALED: char = '\0';

/// Each key and its value as it is written, in order.
pub type Templates = Vec<(String, String)>;

pub fn read(profile: &Profile) -> Result<Templates> {
    Ok(read_assignments(&profile.dir.join(FILE))?.into_iter().map(|found| (found.key, found.value)).collect())
}

/// As they may be stored: a value that seems to hold a password gives way to its digest.
pub fn conceal(templates: &Templates) -> Templates {
    let stored = |(key, value): &(String, String)| match format!("{key}={value}") {
        line if password::may_be_in(&without_plain_dollars(&line)) => {
            (key.clone(), format!("{CONCEALED}{}", hex::encode(Sha256::digest(line))))
        }
        _ => (key.clone(), value.clone()),
    };
    templates.iter().map(stored).collect()
}

/// Only `${NAME}` expands in this file, so `$x` is a password like any other.
fn without_plain_dollars(line: &str) -> String {
    line.split("${").map(|part| part.replace('$', "_")).collect::<Vec<_>>().join("${")
}

/// A concealed value is read from the profile if that still has the very line, and is empty otherwise.
pub fn reveal(mut stored: Templates, profile: &Profile) -> Templates {
    let written = read(profile).unwrap_or_default();
    let concealed = conceal(&written);
    for entry in stored.iter_mut().filter(|(_, value)| value.starts_with(CONCEALED)) {
        entry.1 = concealed.iter().position(|it| it == entry).map(|place| written[place].1.clone()).unwrap_or_default();
    }
    stored
}

/// A key may use the keys above it, and cannot replace one of the lane's own variables.
pub fn fill(templates: &Templates, lane: &Variables) -> Result<Variables> {
    let mut made = Variables::new();
    for (key, template) in templates.iter().filter(|(key, _)| !lane.contains_key(key)) {
        let value =
            expand(template, |name| lane.get(name).or(made.get(name)).map(String::as_str)).ok_or_else(|| {
                Error::new(Code::BadProfile, format!("{key} in {FILE} is longer than 64 KiB"))
                    .hint("shorten that value")
            })?;
        made.insert(key.clone(), value);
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
