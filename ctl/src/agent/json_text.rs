//! Edits to valid JSON that leave every other byte alone. Removing what was appended gives the first text back.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

/// The keys and list positions that lead to a value.
pub type Route<'a> = &'a [&'a str];

pub struct JsonText(pub String);

struct Item {
    name: String,
    /// Of its key, if it has one.
    start: usize,
    value: Range<usize>,
}

impl JsonText {
    pub fn replace(&mut self, route: Route, value: &Value) -> Option<()> {
        self.0.replace_range(self.find(route)?, &self.render(value, route.len()));
        Some(())
    }

    /// Adds to an object with a key, or to a list without one.
    pub fn append(&mut self, route: Route, key: Option<&str>, value: &Value) -> Option<()> {
        let (container, depth) = (self.find(route)?, route.len() + 1);
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let (line, item) = (self.new_line(depth), key + &self.render(value, depth));
        let (at, text) = match self.items(&container).last() {
            Some(last) => (last.value.end, format!(",{line}{item}")),
            None if route.is_empty() && container.len() == 2 => (container.start + 1, line + &item + &self.new_line(0)),
            // Touching the bracket is what tells `was_found_empty`.
            None => (container.start + 1, item),
        };
        self.0.insert_str(at, &text);
        Some(())
    }

    /// Whether `append` filled this list or object, and did not make it.
    pub fn was_found_empty(&self, route: Route) -> bool {
        self.find(route).is_some_and(|container| !self.0[container.start + 1..].starts_with(char::is_whitespace))
    }

    pub fn remove(&mut self, route: Route) -> Option<()> {
        let (name, parent) = route.split_last()?;
        let container = self.find(parent)?;
        let items = self.items(&container);
        let place = items.iter().rposition(|item| item.name == *name)?;
        let item = &items[place];
        let span = match (items[..place].last(), items.get(place + 1)) {
            (Some(previous), _) => previous.value.end..item.value.end,
            (None, Some(next)) => item.start..next.start,
            (None, None) if self.was_found_empty(parent) => item.start..item.value.end,
            (None, None) => container.start + 1..container.end - 1,
        };
        self.0.replace_range(span, "");
        Some(())
    }

    /// Of two equal keys the last counts, as it does for the agents.
    fn find(&self, route: Route) -> Option<Range<usize>> {
        let whole = self.0.find('{')?..self.0.trim_end().len();
        route
            .iter()
            .try_fold(whole, |span, name| Some(self.items(&span).into_iter().rfind(|it| it.name == *name)?.value))
    }

    fn items(&self, container: &Range<usize>) -> Vec<Item> {
        let after = |end: usize| {
            let rest = self.0[end..container.end].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
            let (start, mut values) =
                (container.end - rest.len(), Deserializer::from_str(rest).into_iter::<IgnoredAny>());
            values.next()?.ok().map(|_| start..start + values.byte_offset())
        };
        let spans: Vec<_> = std::iter::successors(after(container.start + 1), |span| after(span.end)).collect();
        if self.0[container.start..].starts_with('[') {
            let element =
                |(place, value): (usize, Range<usize>)| Item { name: place.to_string(), start: value.start, value };
            return spans.into_iter().enumerate().map(element).collect();
        }
        let member = |[key, value]: &[Range<usize>; 2]| Item {
            name: serde_json::from_str(&self.0[key.clone()]).unwrap_or_default(),
            start: key.start,
            value: value.clone(),
        };
        spans.as_chunks().0.iter().map(member).collect()
    }

    fn render(&self, value: &Value, depth: usize) -> String {
        let pretty = format!("{value:#}");
        let restyle = |line: &str| self.new_line(depth + indent_of(line).len() / 2) + line.trim_start();
        pretty.lines().map(restyle).collect::<String>().trim_start().into()
    }

    fn new_line(&self, depth: usize) -> String {
        let indent = self.0.lines().map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ");
        format!("{}{}", if self.0.contains("\r\n") { "\r\n" } else { "\n" }, indent.repeat(depth))
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}
