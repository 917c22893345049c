//! Reads an env file as an app would, and changes values in it while every other byte stays as it was.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::address::Setting;
use crate::profile::{Variables, dotenv, pattern};

const MAX_BYTES: u64 = 1 << 20;
/// Keys may refer to earlier ones, so a small file could otherwise grow without end.
const MAX_VALUE_BYTES: usize = 64 << 10;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)(?::?-([^}]*))?\}|\$([A-Za-z_]\w*)"));

pub fn is_editable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_BYTES)
}

pub struct EnvFile {
    pub bytes: Vec<u8>,
    /// With `${NAME}` expanded. A line that is no assignment, and holds a URL, has the key `line N`.
    pub settings: Vec<Setting>,
    /// Where each setting's value is written.
    spans: Vec<Range<usize>>,
    /// The values from outside the file that it refers to.
    outer: Variables,
}

impl EnvFile {
    /// `lookup` is given a name that the file does not set, and the value that refers to it.
    pub fn parse(bytes: Vec<u8>, lookup: &dyn Fn(&str, &str) -> Option<String>) -> Self {
        // Without its NUL bytes and its mark, UTF-16 reads well enough to find an address in it.
        let text = match bytes.contains(&0) {
            true => bytes.iter().filter(|byte| (1..0x80).contains(*byte)).map(|byte| char::from(*byte)).collect(),
            false => as_text(&bytes),
        };
        let (mut settings, mut spans) = (Vec::new(), Vec::new());
        let (mut known, mut outer) = (Variables::new(), Variables::new());
        let mut lines = None;
        for line in dotenv::parse_env_file(&text) {
            match line {
                Ok(found) => {
                    let value = expand(&text[found.span.clone()], &found.value, &mut |name| {
                        known.get(name).cloned().or_else(|| {
                            lookup(name, &found.value).inspect(|value| drop(outer.insert(name.into(), value.clone())))
                        })
                    });
                    known.insert(found.key.clone(), value.clone());
                    settings.push((found.key, value));
                    spans.push(found.span);
                }
                Err((number, _)) => {
                    let span = lines.get_or_insert_with(|| line_spans(&text)).get(number - 1).cloned();
                    let Some(span) = span.filter(|span| text[span.clone()].contains("://")) else { continue };
                    settings.push((format!("line {number}"), text[span.clone()].into()));
                    spans.push(span);
                }
            }
        }
        Self { bytes, settings, spans, outer }
    }

    /// We cannot write in such a file.
    pub fn is_utf16(&self) -> bool {
        self.bytes.contains(&0)
    }

    /// The file with these values for its settings. Any further ones are added at its end.
    pub fn with(&self, values: &[Setting]) -> Vec<u8> {
        let text = as_text(&self.bytes);
        let (mut edited, mut copied, mut known) = (Vec::new(), 0, self.outer.clone());
        for (((key, old), (_, new)), span) in self.settings.iter().zip(values).zip(&self.spans) {
            let written = &text[span.clone()];
            let edit = match old == new {
                true => None,
                false if dotenv::is_key(key) => edit_of_value(written, old, new, &known),
                false => Some(difference(old, new)),
            };
            if let Some((part, replacement)) = edit {
                edited.extend_from_slice(&self.bytes[copied..span.start + part.start]);
                edited.extend(replacement.bytes());
                copied = span.start + part.end;
            }
            known.insert(key.clone(), new.clone());
        }
        edited.extend_from_slice(&self.bytes[copied..]);
        let added: Variables = values.iter().skip(self.settings.len()).cloned().collect();
        set(&edited, &added, &added.keys().cloned().collect())
    }
}

fn line_spans(text: &str) -> Vec<Range<usize>> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([^\r\n]*)(?:\r\n|\r|\n|$)"));
    LINE.captures_iter(text).filter_map(|line| Some(line.get(1)?.range())).collect()
}

/// A name that nothing sets stays as it is written.
fn expand(written: &str, value: &str, lookup: &mut dyn FnMut(&str) -> Option<String>) -> String {
    if written.starts_with('\'') || !value.contains('$') {
        return value.into();
    }
    let mut room = MAX_VALUE_BYTES;
    let replace = |found: &Captures| {
        let name = found.get(1).or(found.get(3)).map_or("", |name| name.as_str());
        let text = lookup(name).or(found.get(2).map(|fallback| fallback.as_str().into()));
        let text = text.filter(|text| text.len() <= room).unwrap_or_else(|| found[0].into());
        room = room.saturating_sub(text.len());
        text
    };
    REFERENCE.replace_all(value, replace).into()
}

/// The least change after which `written` reads as `new`, so that its quotes and its references to other keys stay.
fn edit_of_value(written: &str, old: &str, new: &str, known: &Variables) -> Option<(Range<usize>, String)> {
    let reads_as_new = |written: &str| {
        let found = dotenv::parse(&format!("KEY={written}")).pop().and_then(Result::ok);
        found.is_some_and(|found| expand(written, &found.value, &mut |name| known.get(name).cloned()) == new)
    };
    if reads_as_new(written) {
        return None;
    }
    let (part, replacement) = difference(old, new);
    let needs_no_quotes = is_plain(&replacement) || written.starts_with(['"', '\'']);
    let mut places = written.rmatch_indices(&old[part]).map(|(at, text)| at..at + text.len());
    let fits = |at: &Range<usize>| reads_as_new(&[&written[..at.start], &replacement, &written[at.end..]].concat());
    Some(match places.find(fits).filter(|_| needs_no_quotes) {
        Some(place) => (place, replacement),
        None => (0..written.len(), quoted(new)),
    })
}

/// The part of `old` that differs from `new`, and what stands in its place.
fn difference(old: &str, new: &str) -> (Range<usize>, String) {
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum()
    };
    let start = common(&mut old.chars().zip(new.chars()));
    let end = common(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    (start..old.len() - end, new[start..new.len() - end].into())
}

/// Every assignment of one of `values` gets that value. Those in `wanted` that the file lacks are added at its end.
pub fn set(file: &[u8], values: &Variables, wanted: &BTreeSet<String>) -> Vec<u8> {
    let text = as_text(file);
    let (mut edited, mut copied, mut missing) = (Vec::new(), 0, wanted.clone());
    for found in dotenv::parse_env_file(&text).into_iter().flatten() {
        missing.remove(&found.key);
        if let Some(value) = values.get(&found.key).filter(|value| **value != found.value) {
            edited.extend_from_slice(&file[copied..found.span.start]);
            edited.extend(quoted(value).bytes());
            copied = found.span.end;
        }
    }
    edited.extend_from_slice(&file[copied..]);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for (key, value) in values.iter().filter(|(key, _)| missing.contains(*key)) {
        if edited.last().is_some_and(|last| *last != b'\n') && edited != "\u{feff}".as_bytes() {
            edited.extend(line_end.bytes());
        }
        edited.extend(format!("{key}={}{line_end}", quoted(value)).bytes());
    }
    edited
}

/// One `?` for each byte that is not UTF-8, so that places in the text are places in the file.
fn as_text(file: &[u8]) -> String {
    file.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), "?".repeat(chunk.invalid().len()))).collect()
}

fn is_plain(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@,+=%".contains(c))
}

/// In the form that dotenv libraries and shells agree on.
fn quoted(value: &str) -> String {
    if is_plain(value) {
        value.into()
    } else if !value.contains(['\'', '\n', '\r']) {
        format!("'{value}'")
    } else {
        format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace('\n', r"\n"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn with(file: &[u8], pairs: &[(&str, &str)]) -> Vec<u8> {
        let values: Variables = pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        set(file, &values, &values.keys().cloned().collect())
    }

    #[test]
    fn only_our_keys_change() {
        let before =
            b"\xef\xbb\xbf# caf\xe9\r\nexport PORT = 3000 # web\r\nKEY=\"a\r\nPORT=1\"\r\n\r\nPORT='2'\r\nLAST=x";
        let after = b"\xef\xbb\xbf# caf\xe9\r\nexport PORT = 3001 # web\r\nKEY=\"a\r\nPORT=1\"\r\n\r\nPORT=3001\r\nLAST=x\r\nURL='a b'\r\n";
        assert_eq!(with(before, &[("PORT", "3001"), ("URL", "a b")]), after);
    }

    #[test]
    fn a_changed_value_keeps_its_quotes_and_references() {
        let before = "PW=x\nDB=shop\nA=\"pg://u:${PW}@h/shop\" # a\nB=pg://h/$DB\nDIR=\"C:\\tmp\\\"\n\"url\": \"pg://h/shop\",\n";
        let file = EnvFile::parse(before.into(), &|_, _| None);
        assert_eq!(file.settings[2].1, "pg://u:x@h/shop");
        let moved: Vec<_> =
            file.settings.iter().map(|(key, value)| (key.clone(), value.replace("shop", "own"))).collect();
        assert_eq!(file.with(&moved), before.replace("shop", "own").as_bytes());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn changed_settings_read_back(
            file in "([AB]=(ab|'a b'|\"a\\$\\{A\\}\"|\\$B/a|)( # c)?\r?\n|x a://b\n){0,4}",
            value in "[ab /#'\"]{0,6}",
        ) {
            let parsed = EnvFile::parse(file.into(), &|_, _| None);
            let mut wanted = parsed.settings.clone();
            if let Some(last) = wanted.last_mut().filter(|last| dotenv::is_key(&last.0)) {
                last.1 = value;
            }
            prop_assert_eq!(EnvFile::parse(parsed.with(&wanted), &|_, _| None).settings, wanted);
        }

        #[test]
        fn what_is_set_reads_back_and_setting_it_again_changes_nothing(
            file in "((export )?[AB] ?= ?(x|'x y'|\"x\ny\"|)( # c)?\r?\n|# A=1\n|\n){0,5}(B=z)?",
            value in "[a #'\"\\\\$\né=n]{0,8}",
        ) {
            let edited = with(file.as_bytes(), &[("A", &value)]);
            let read = |text: &str, key: &str| -> Vec<String> {
                dotenv::parse(text).into_iter().map(Result::unwrap).filter(|it| it.key == key).map(|it| it.value).collect()
            };
            let ours = read(&as_text(&edited), "A");
            prop_assert!(!ours.is_empty() && ours.iter().all(|found| *found == value), "{ours:?}");
            prop_assert_eq!(read(&as_text(&edited), "B"), read(&file, "B"));
            prop_assert_eq!(with(&edited, &[("A", &value)]), edited);
        }
    }
}
