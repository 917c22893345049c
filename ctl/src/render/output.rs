//! Standard output or standard error: buffered, and silent once its reader has gone.

use std::cell::LazyCell;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;

use ccam_protocol::{Code, Environment, Error, settings};
use console::Term;
use serde_json::Value;

use super::text::{self, Line, Paint};
use crate::result::Result;

pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    failure: Option<io::Error>,
    is_terminal: bool,
    paint: Paint,
    width: LazyCell<Option<usize>>,
}

impl Output {
    pub fn stdout(env: &Environment) -> Self {
        Self::new(io::stdout(), env, || columns(&Term::stdout()))
    }

    pub fn stderr(env: &Environment) -> Self {
        Self::new(io::stderr(), env, || columns(&Term::stderr()))
    }

    fn new(stream: impl Write + IsTerminal + 'static, env: &Environment, measure: fn() -> Option<usize>) -> Self {
        let variable = |name: &str| settings::variable(env, name);
        let is_terminal = stream.is_terminal();
        let links = is_terminal && variable("TERM").is_none_or(|term| term != "dumb");
        let paint = Paint { links, colour: links && variable("NO_COLOR").is_none() };
        Self {
            writer: BufWriter::new(Box::new(stream)),
            failure: None,
            is_terminal,
            paint,
            width: LazyCell::new(measure),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn paint(&self) -> Paint {
        self.paint
    }

    /// `None` when piped, where nothing is cut to fit.
    pub fn width(&self) -> Option<usize> {
        if self.is_terminal { *self.width } else { None }
    }

    /// Leaves the line open.
    pub fn write(&mut self, line: &Line) {
        self.raw(&line.paint(self.paint));
    }

    pub fn line(&mut self, line: Line) {
        self.write(&line);
        self.raw("\n");
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = Line>) {
        lines.into_iter().for_each(|line| self.line(line));
    }

    /// A line that a program may be reading: exact when piped, and harmless on a terminal.
    pub fn data(&mut self, data: &str) {
        if self.is_terminal {
            return self.lines(data.split('\n').map(text::program_output));
        }
        self.raw(data);
        self.raw("\n");
    }

    pub fn path(&mut self, path: &Path) {
        self.data(&path.to_string_lossy());
    }

    pub fn json(&mut self, value: &Value) {
        let mut document = value.to_string();
        // JSON lets some harmful characters stand as they are. They can only be inside strings, where an escape is equal.
        while let Some(c) = document.chars().find(|&c| text::is_harmful(c)) {
            document = document.replace(c, &format!("\\u{:04x}", u32::from(c)));
        }
        document.push('\n');
        self.raw(&document);
    }

    fn raw(&mut self, text: &str) {
        if self.is_open() {
            self.failure = self.writer.write_all(text.as_bytes()).err();
        }
    }

    pub fn flush(&mut self) {
        if self.is_open() {
            self.failure = self.writer.flush().err();
        }
    }

    pub fn is_open(&self) -> bool {
        self.failure.is_none()
    }

    /// A reader that has seen enough is no failure. A full disk is.
    pub fn check(&self) -> Result {
        let failure = self.failure.as_ref().filter(|cause| cause.kind() != ErrorKind::BrokenPipe);
        failure.map_or(Ok(()), |cause| Err(Error::new(Code::Io, format!("cannot write the answer: {cause}"))))
    }
}

fn columns(terminal: &Term) -> Option<usize> {
    terminal.size_checked().map(|(_, columns)| columns.into())
}
