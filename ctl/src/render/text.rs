//! Text that is safe to show. Titles, branches and git's words come from anywhere, and must not drive the terminal.

use std::fmt::Write;
use std::path::Path;

use console::{measure_text_width, truncate_str};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Strong,
    Dim,
    Good,
    Caution,
    Bad,
    Accent,
    /// For what needs the person now.
    Alert,
}

impl Tone {
    fn code(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Strong => Some("1"),
            Self::Dim => Some("2"),
            Self::Good => Some("32"),
            Self::Caution => Some("33"),
            Self::Bad => Some("1;31"),
            Self::Accent => Some("36"),
            Self::Alert => Some("1;7;33"),
        }
    }
}

/// What a stream can show beyond plain text.
#[derive(Clone, Copy, Default)]
pub struct Paint {
    pub colour: bool,
    pub links: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Span {
    text: String,
    tone: Tone,
    is_url: bool,
}

/// One line of styled text. Whatever is put in is made harmless on the way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Vec<Span>);

impl Line {
    pub fn toned(tone: Tone, text: impl AsRef<str>) -> Self {
        Self(vec![Span { text: harmless(text.as_ref()), tone, is_url: false }])
    }

    pub fn url(url: &str) -> Self {
        Self(vec![Span { text: harmless(url), tone: Tone::Accent, is_url: true }])
    }

    pub fn join(lines: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        lines.into_iter().reduce(|all, next| all.plain(separator).then(next)).unwrap_or_default()
    }

    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn with(self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.then(Self::toned(tone, text))
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.with(Tone::Plain, text)
    }

    pub fn indented(self, columns: usize) -> Self {
        Self::from(" ".repeat(columns)).then(self)
    }

    pub fn spans(&self) -> impl Iterator<Item = (Tone, &str)> {
        self.0.iter().map(|span| (span.tone, span.text.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|span| span.text.is_empty())
    }

    /// In columns of the terminal.
    pub fn width(&self) -> usize {
        self.0.iter().map(|span| measure_text_width(&span.text)).sum()
    }

    pub fn truncated(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut kept = Self::default();
        for span in self.0 {
            let room = width - kept.width();
            if measure_text_width(&span.text) >= room {
                // Half a URL is no link.
                return kept.with(span.tone, truncate_str(&format!("{}…", span.text), room, "…"));
            }
            kept.0.push(span);
        }
        kept
    }

    pub fn paint(&self, paint: Paint) -> String {
        let mut painted = String::new();
        for Span { text, tone, is_url } in &self.0 {
            let linked = (*is_url && paint.links).then(|| format!("\x1b]8;;{text}\x1b\\{text}\x1b]8;;\x1b\\"));
            let text = linked.as_ref().unwrap_or(text);
            match tone.code().filter(|_| paint.colour) {
                Some(code) => drop(write!(painted, "\x1b[{code}m{text}\x1b[0m")),
                None => painted.push_str(text),
            }
        }
        painted
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        Self::toned(Tone::Plain, text)
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Path> for Line {
    fn from(path: &Path) -> Self {
        Self::toned(Tone::Plain, path.to_string_lossy())
    }
}

/// A line that a program wrote for a terminal: its colours and redrawing are expected, so they go without a trace.
pub fn program_output(line: &str) -> Line {
    let last_drawn = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    console::strip_ansi_codes(last_drawn).replace('\t', "    ").into()
}

/// A program's line behind the program's name.
pub fn quoted(source: &str, line: &str) -> Line {
    Line::toned(Tone::Dim, format!("{source} | ")).then(program_output(line))
}

/// Control characters, which also begin every escape sequence, and those that reorder or break a line.
pub fn is_harmful(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn harmless(text: &str) -> String {
    let replace = |c| match c {
        '\t' | '\n' | '\r' => ' ',
        c if is_harmful(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.chars().map(replace).collect()
}
