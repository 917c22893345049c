//! Markdown tables.

use std::time::Duration;

pub const ABSENT: &str = "n/a";

pub struct Table(String);

impl Table {
    pub fn new(title: &str, columns: &[&str]) -> Self {
        Self(format!("\n### {title}\n\n| {} |\n|---|{}\n", columns.join(" | "), "---:|".repeat(columns.len() - 1)))
    }

    pub fn row(&mut self, work: &str, cells: &[String]) {
        self.0 += &format!("| {work} | {} |\n", cells.join(" | "));
    }

    /// A row of ours, the others' times, the ratio to the last of those, and the target.
    pub fn compare(&mut self, work: &str, ours: Option<Duration>, others: &[Option<Duration>], target: Target) {
        let rival = others.last().copied().flatten();
        let ratio = ours.zip(rival).map(|(ours, rival)| rival.div_duration_f64(ours));
        let times = [ours].into_iter().chain(others.iter().copied()).map(time);
        self.row(work, &times.chain(target.judge(ratio)).collect::<Vec<_>>());
    }

    pub fn print(self, note: &str) {
        println!("{}\n{note}", self.0);
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// The least ratio that will do.
    Times(u8),
}

impl Target {
    /// The cells for the ratio and the target.
    pub fn judge(self, ratio: Option<f64>) -> [String; 2] {
        let target = match (self, ratio) {
            (Self::None, _) => String::new(),
            (Self::Times(least), None) => format!("{least}x"),
            (Self::Times(least), Some(ratio)) => format!("{least}x, {}", verdict(ratio >= least.into())),
        };
        // Rounded down, so that a miss never reads as the target itself.
        let shown = |ratio: f64| match ratio {
            ..10.0 => format!("{:.2}x", (ratio * 100.0).floor() / 100.0),
            _ => format!("{}x", ratio.floor()),
        };
        [ratio.map_or(ABSENT.into(), shown), target]
    }
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}

pub fn time(time: Option<Duration>) -> String {
    time.map_or(ABSENT.into(), |time| format!("{} ms", milliseconds(time)))
}

pub fn milliseconds(time: Duration) -> String {
    match time.as_secs_f64() * 1000.0 {
        ms @ ..1.0 => format!("{ms:.2}"),
        ms @ ..100.0 => format!("{ms:.1}"),
        ms => count(ms.round() as usize),
    }
}

pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn bytes(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}
