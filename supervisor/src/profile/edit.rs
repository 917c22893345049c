//! Sets keys in an env file, and leaves every other byte as it was.

use std::collections::BTreeSet;

use super::dotenv;
use super::variables::Variables;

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
pub fn as_text(file: &[u8]) -> String {
    file.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), "?".repeat(chunk.invalid().len()))).collect()
}

/// In the form that dotenv libraries and shells agree on.
fn quoted(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@,+=%".contains(c)) {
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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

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
