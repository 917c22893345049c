//! Skims a bash script for the programs and variables that it uses. What it cannot be sure of, it leaves out.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::str::Chars;

use crate::profile::dotenv::is_key;

const BEFORE_A_COMMAND: [&str; 13] =
    ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "exec", "env", "nohup"];

#[derive(Default)]
pub struct Script {
    /// Those that are looked up on PATH, each with its line.
    pub programs: Vec<(usize, String)>,
    /// Those read with no default.
    pub variables: Vec<(usize, String)>,
    /// Variables that it sets, its functions, and programs that it tests for.
    pub defined: BTreeSet<String>,
    pub spawns: bool,
    /// The lines on which `harness_spawn` is given an assignment in place of a program.
    pub misplaced: Vec<usize>,
    pub sources: bool,
    pub has_branches: bool,
    /// It runs something by a path, or through a variable.
    pub runs_unknown: bool,
}

struct Skimmer<'a> {
    chars: Peekable<Chars<'a>>,
    line: usize,
    script: Script,
    /// The simple command so far, with quotes taken off.
    words: Vec<(usize, String)>,
    word: Option<(usize, String)>,
}

impl Script {
    pub fn read(text: &str) -> Self {
        let mut skimmer =
            Skimmer { chars: text.chars().peekable(), line: 1, script: Self::default(), words: Vec::new(), word: None };
        skimmer.commands();
        skimmer.script
    }

    fn command(&mut self, words: &[(usize, String)]) {
        let texts: Vec<_> = words.iter().map(|(_, word)| word.as_str()).collect();
        let assigned =
            |word: &str| Some(word.split_once('=')?.0.trim_end_matches('+').to_owned()).filter(|name| is_key(name));
        self.defined.extend(texts.iter().filter_map(|word| assigned(word)));
        self.has_branches |= matches!(texts.first(), Some(&("if" | "case" | "while" | "until")));
        match texts[..] {
            [] => {}
            [first, ..] if BEFORE_A_COMMAND.contains(&first) || assigned(first).is_some() => self.command(&words[1..]),
            ["harness_spawn", ..] => {
                self.spawns = true;
                self.misplaced.extend(words.get(2).filter(|(_, word)| assigned(word).is_some()).map(|it| it.0));
                self.command(words.get(2..).unwrap_or_default());
            }
            ["source" | "." | "eval", ..] => self.sources = true,
            ["command" | "type" | "which" | "hash" | "function" | "read" | "for", ref names @ ..] => {
                self.defined.extend(names.iter().map(|name| name.to_string()));
            }
            ["set" | "echo" | "exit" | "cd" | "export" | "[[" | "[" | "}", ..] => {}
            [name, ..] if name.starts_with(char::is_alphabetic) && !name.contains(['/', '$', '*', ']']) => {
                self.programs.push(words[0].clone());
            }
            _ => self.runs_unknown = true,
        }
    }
}

impl Skimmer<'_> {
    fn next(&mut self) -> Option<char> {
        self.chars.next().inspect(|c| self.line += usize::from(*c == '\n'))
    }

    fn push(&mut self, c: char) {
        self.word.get_or_insert((self.line, String::new())).1.push(c);
    }

    fn end_word(&mut self) {
        self.words.extend(self.word.take());
    }

    fn end_command(&mut self) {
        self.end_word();
        // More words than anyone types are not worth the stack.
        self.words.truncate(200);
        self.script.command(&std::mem::take(&mut self.words));
    }

    fn commands(&mut self) {
        let (mut subshells, mut heredoc) = (0, None);
        while let Some(c) = self.next() {
            match c {
                '#' if self.word.is_none() => while self.chars.next_if(|c| *c != '\n').is_some() {},
                '\\' => self.next().filter(|c| *c != '\n').into_iter().for_each(|c| self.push(c)),
                '\'' | '"' | '`' => self.quoted(c),
                '$' => self.dollar(),
                '<' if self.chars.next_if_eq(&'<').is_some() && self.chars.next_if_eq(&'<').is_none() => {
                    self.end_word();
                    let rest: String = self.chars.clone().take_while(|c| *c != '\n').collect();
                    let label = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
                    heredoc = label.split(|c: char| !c.is_alphanumeric() && c != '_').next().map(String::from);
                    self.push('<');
                }
                '>' | '<' => {
                    self.push(c);
                    self.chars.next_if_eq(&'&');
                }
                '(' if self.chars.next_if_eq(&')').is_some() => {
                    self.end_word();
                    self.script.defined.extend(self.words.drain(..).map(|(_, name)| name));
                }
                // An array, a pattern, or arithmetic.
                '(' if self.word.is_some() || self.chars.peek() == Some(&'(') => self.skip_brackets(),
                '(' => {
                    subshells += 1;
                    self.end_command();
                }
                ')' if subshells > 0 => {
                    subshells -= 1;
                    self.end_command();
                }
                // A pattern of `case`.
                ')' => (self.words, self.word) = (Vec::new(), None),
                '|' if self.chars.clone().take_while(|c| !"\n(;".contains(*c)).any(|c| c == ')') && subshells == 0 => {}
                ';' | '&' | '|' | '\n' => {
                    self.script.has_branches |= c == '|' && self.chars.peek() == Some(&'|');
                    self.end_command();
                    heredoc.take_if(|_| c == '\n').inspect(|label| self.skip_lines_to(label));
                }
                _ if c.is_whitespace() => self.end_word(),
                _ => self.push(c),
            }
        }
        self.end_command();
    }

    fn quoted(&mut self, quote: char) {
        self.word.get_or_insert((self.line, if quote == '`' { "$".into() } else { String::new() }));
        while let Some(c) = self.next().filter(|c| *c != quote) {
            match c {
                '\\' if quote != '\'' => self.next().into_iter().for_each(|c| self.push(c)),
                '$' if quote != '\'' => self.dollar(),
                _ => self.push(c),
            }
        }
    }

    fn dollar(&mut self) {
        self.push('$');
        if self.chars.next_if_eq(&'(').is_some() {
            return self.skip_brackets();
        }
        let is_braced = self.chars.next_if_eq(&'{').is_some();
        let name: String =
            std::iter::from_fn(|| self.chars.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')).collect();
        if !name.is_empty() && (!is_braced || self.chars.peek() == Some(&'}')) {
            self.script.variables.push((self.line, name));
        }
    }

    fn skip_brackets(&mut self) {
        let mut depth = 1;
        while depth > 0
            && let Some(c) = self.next()
        {
            depth += i32::from(c == '(') - i32::from(c == ')');
        }
    }

    fn skip_lines_to(&mut self, label: &str) {
        while self.chars.peek().is_some() {
            let line: String = std::iter::from_fn(|| self.next().filter(|c| *c != '\n')).collect();
            if line.trim() == label {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_words_in_a_commands_place_are_programs() {
        let script = Script::read(
            "# nope $NO_PORT\nA=(nope nope) B=\"$(nope \"x\")\"\ncat <<'END' 2>&1\nnope\nEND\n\
             case $1 in\n  nope|no) one ;;\nesac\nmine() { two 'nope; $NO_PORT'; }\n\
             (cd x && harness_spawn web env P=\"$WEB_PORT\" \\\n three ${DB_PORT:-1}) | ./nope",
        );
        let programs: Vec<_> = script.programs.iter().map(|(line, name)| (*line, name.as_str())).collect();
        assert_eq!(programs, [(3, "cat"), (6, "case"), (7, "one"), (8, "esac"), (9, "two"), (11, "three")]);
        assert_eq!(script.variables, [(6, "1".into()), (10, "WEB_PORT".into())]);
        assert!(script.spawns && script.defined.contains("mine"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

        #[test]
        fn whatever_is_found_stands_within_the_text(text in "([aé=\n '\"`$(){}<>|&;#\\\\]|harness_spawn |env ){0,40}") {
            let script = Script::read(&text);
            for (line, _) in script.programs.iter().chain(&script.variables) {
                prop_assert!((1..=text.split('\n').count()).contains(line));
            }
        }
    }
}
