//! Aligned columns, and lists of named fields.

use super::{Line, Tone};

const GAP: usize = 2;
/// A column that is cut shorter than this says nothing.
const NARROWEST: usize = 10;

/// How a column gives way on a narrow terminal. Among equals, the last gives way first.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    /// Cut short, then left out, before any other.
    Filler,
    /// Left out.
    Optional,
    /// Cut short, as a last resort.
    Essential,
}

struct Column {
    /// Takes its place before any essential column is cut short.
    brief: Option<Box<Column>>,
    /// The heading, then one for each row.
    cells: Vec<Line>,
    width: usize,
    fit: Fit,
}

pub struct Table<'a, T> {
    rows: &'a [T],
    columns: Vec<Column>,
}

impl<'a, T> Table<'a, T> {
    pub fn new(rows: &'a [T]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    /// A column that is empty in every row is left out.
    pub fn column<L: Into<Line>>(mut self, heading: &str, fit: Fit, cell: impl Fn(&'a T) -> L) -> Self {
        self.columns.extend(self.fill(heading, fit, cell));
        self
    }

    /// An essential column that has a shorter form, which is of more use than its first few characters.
    pub fn column_or(mut self, heading: &str, cell: impl Fn(&'a T) -> Line, brief: impl Fn(&'a T) -> Line) -> Self {
        let brief = self.fill(heading, Fit::Essential, brief).map(Box::new);
        self.columns.extend(self.fill(heading, Fit::Essential, cell).map(|column| Column { brief, ..column }));
        self
    }

    fn fill<L: Into<Line>>(&self, heading: &str, fit: Fit, cell: impl Fn(&'a T) -> L) -> Option<Column> {
        let heading = Line::toned(Tone::Dim, heading);
        let cells: Vec<_> = std::iter::once(heading).chain(self.rows.iter().map(|row| cell(row).into())).collect();
        let width = cells.iter().map(Line::width).max().unwrap_or(0);
        (!cells[1..].iter().all(Line::is_empty)).then_some(Column { brief: None, width, cells, fit })
    }

    /// With nothing cut.
    pub fn width(&self) -> usize {
        self.columns.iter().map(|column| column.width + GAP).sum::<usize>().saturating_sub(GAP)
    }

    pub fn lines(mut self, width: Option<usize>) -> Vec<Line> {
        if let Some(width) = width {
            self.fit(width);
        }
        let height = self.columns.first().map_or(0, |column| column.cells.len());
        (0..height).map(|row| self.take_row(row).truncated(width.unwrap_or(usize::MAX))).collect()
    }

    fn fit(&mut self, width: usize) {
        for fit in [Fit::Filler, Fit::Optional, Fit::Essential] {
            for place in (0..self.columns.len()).rev() {
                let excess = self.width().saturating_sub(width);
                let column = &mut self.columns[place];
                if excess == 0 || column.fit != fit {
                    continue;
                }
                if let Some(brief) = column.brief.take() {
                    *column = *brief;
                    continue;
                }
                let left = column.width.saturating_sub(excess);
                match fit {
                    Fit::Essential => column.width = left.max(NARROWEST).min(column.width),
                    Fit::Filler if left >= NARROWEST => column.width = left,
                    _ => drop(self.columns.remove(place)),
                }
            }
        }
    }

    fn take_row(&mut self, row: usize) -> Line {
        let mut line = Line::default();
        // Padding is written only ahead of a cell, so that no line ends in spaces.
        let mut padding = 0;
        for column in &mut self.columns {
            let cell = std::mem::take(&mut column.cells[row]).truncated(column.width);
            let spare = (column.width + GAP).saturating_sub(cell.width());
            if !cell.is_empty() {
                line = line.then(cell.indented(std::mem::take(&mut padding)));
            }
            padding += spare;
        }
        line
    }
}

/// Names and values in two columns. An empty value is left out, and a repeated name is written once.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Line)>) -> Vec<Line> {
    let fields: Vec<_> = fields.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    let width = fields.iter().map(|(name, _)| name.len() + GAP).max().unwrap_or(0);
    let mut previous = "";
    let line = |(name, value)| {
        let label = if std::mem::replace(&mut previous, name) == name { "" } else { name };
        Line::toned(Tone::Dim, format!("{label:width$}")).then(value)
    };
    fields.into_iter().map(line).collect()
}
