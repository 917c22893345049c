//! Reads `KEY=value` files as people save them. Values are literal: nothing is expanded and nothing is run.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub key: String,
    pub value: String,
    pub line: usize,
    /// The value as it is written, quotes included, so that it can be replaced and the rest left alone.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("expected KEY=value")]
    NoAssignment,
    #[error("a key is letters, digits and '_', and does not start with a digit")]
    BadKey,
    #[error("the quote is never closed")]
    OpenQuote,
    #[error("text follows the closing quote")]
    TextAfterQuote,
    #[error("the line holds a NUL byte, as a file saved as UTF-16 does")]
    Nul,
}

/// Each line that is neither blank nor a comment, in order. A bad line does not stop the ones after it.
pub fn parse(text: &str) -> Vec<Result<Assignment, (usize, Problem)>> {
    read(text, false)
}

/// As [`parse`], and also reads `KEY: value`, as the dotenv libraries of Node and Ruby do.
pub fn parse_env_file(text: &str) -> Vec<Result<Assignment, (usize, Problem)>> {
    read(text, true)
}

fn read(text: &str, takes_colons: bool) -> Vec<Result<Assignment, (usize, Problem)>> {
    let mut reader =
        Reader { text, takes_colons, at: if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 } };
    let (mut found, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        reader.take_while(|c| c.is_whitespace());
        if reader.rest().is_empty() {
            return found;
        }
        line += text[counted..reader.at].replace("\r\n", "\n").matches(is_line_end).count();
        counted = reader.at;
        if !reader.rest().starts_with('#') {
            found.push(reader.assignment(line).map_err(|problem| (line, problem)));
        }
        reader.take_while(|c| !is_line_end(c));
    }
}

pub fn is_key(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_line_end(c: char) -> bool {
    c == '\n' || c == '\r'
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() && !is_line_end(c)
}

struct Reader<'a> {
    text: &'a str,
    takes_colons: bool,
    at: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn assignment(&mut self, line: usize) -> Result<Assignment, Problem> {
        let takes_colons = self.takes_colons;
        let left = self.take_while(|c| !(c == '=' || c == ':' && takes_colons || is_line_end(c))).trim_end();
        if left.contains('\0') {
            return Err(Problem::Nul);
        }
        let is_colon = self.rest().strip_prefix(':').is_some_and(|rest| rest.starts_with(is_blank));
        if !is_colon && !self.rest().starts_with('=') {
            return Err(Problem::NoAssignment);
        }
        let key = left.strip_prefix("export").filter(|rest| rest.starts_with(is_blank)).map_or(left, str::trim_start);
        if !is_key(key) {
            return Err(Problem::BadKey);
        }
        self.at += 1;
        let after_sign = self.at;
        let is_spaced = !self.take_while(is_blank).is_empty();
        let start = self.at;
        let (value, span) = match self.rest().chars().next() {
            Some(quote @ ('"' | '\'')) => (self.quoted(quote)?, start..self.at),
            Some('#') if is_spaced && !is_colon => (String::new(), after_sign..after_sign),
            _ => {
                let value = without_comment(self.take_while(|c| !is_line_end(c)));
                (value.into(), start..start + value.len())
            }
        };
        if value.contains('\0') { Err(Problem::Nul) } else { Ok(Assignment { key: key.into(), value, line, span }) }
    }

    /// Within double quotes, a backslash escapes `"`, `\` and `$`, and `\n` is a line break.
    fn quoted(&mut self, quote: char) -> Result<String, Problem> {
        let mut value = String::new();
        let mut chars = self.rest().char_indices().skip(1).peekable();
        let length = loop {
            match chars.next().ok_or(Problem::OpenQuote)? {
                (place, c) if c == quote => break place + 1,
                (_, '\\') if quote == '"' => match chars.next_if(|(_, next)| "\"\\$n".contains(*next)) {
                    Some((_, 'n')) => value.push('\n'),
                    Some((_, escaped)) => value.push(escaped),
                    None => value.push('\\'),
                },
                (_, '\r') if chars.peek().is_some_and(|(_, next)| *next == '\n') => {}
                (_, c) => value.push(c),
            }
        };
        // After `DIR="C:\tmp\"` the quote that was found is a later line's, so a failure consumes nothing.
        if self.rest()[length..].trim_start_matches(is_blank).starts_with(|c| c != '#' && !is_line_end(c)) {
            return Err(Problem::TextAfterQuote);
        }
        self.at += length;
        Ok(value)
    }
}

/// A `#` starts a comment only after a blank.
fn without_comment(value: &str) -> &str {
    let comment = value.match_indices('#').find(|(place, _)| value[..*place].ends_with(is_blank));
    value[..comment.map_or(value.len(), |(place, _)| place)].trim_end()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn pairs(text: &str) -> Vec<(String, String)> {
        parse(text).into_iter().map(Result::unwrap).map(|found| (found.key, found.value)).collect()
    }

    #[test]
    fn values_read_as_their_author_meant() {
        let text = "\u{feff}A=x#y\r\nB='x # y' # note\r\n\r\n# c\r\nexport C=1\n  D = two words  # d\nE=$(id)\n\
                    F=\"a\r\nb \\\"q\\\" \\d\"\nG=\nH= # nothing\nI=#fff";
        let values = ["x#y", "x # y", "1", "two words", "$(id)", "a\nb \"q\" \\d", "", "", "#fff"];
        let expected: Vec<_> = ('A'..).map(String::from).zip(values.map(String::from)).collect();
        assert_eq!(pairs(text), expected);
    }

    #[test]
    fn a_bad_line_is_named_and_the_rest_still_read() {
        let found = parse("A='1\r\n2'\r\nwhat\r\n1B=2\nC='x' y\nD=\"open\nE=5");
        let problems: Vec<_> = found.iter().filter_map(|line| line.clone().err()).collect();
        let expected = [Problem::NoAssignment, Problem::BadKey, Problem::TextAfterQuote, Problem::OpenQuote];
        assert_eq!(problems, (3..).zip(expected).collect::<Vec<_>>());
        assert_eq!(found.last().unwrap().as_ref().unwrap().value, "5");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

        #[test]
        fn a_value_reads_the_same_on_its_own(text in "([A-C]|export |[= \t#'\"\\\\\r\n$\u{0}\u{feff}é\u{a0}]|n){0,40}") {
            for found in parse(&text).into_iter().flatten() {
                prop_assert_eq!(pairs(&format!("K={}", &text[found.span])), [("K".into(), found.value)]);
            }
        }

        #[test]
        fn line_ends_and_a_byte_order_mark_change_nothing(text in "([A-C]=|[ #'\"\nx]){0,40}") {
            let read = |text: &str| -> Vec<_> {
                parse(text).into_iter().map(|line| line.map(|found| (found.key, found.value, found.line))).collect()
            };
            prop_assert_eq!(read(&text), read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
        }
    }
}
