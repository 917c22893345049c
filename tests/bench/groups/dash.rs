//! The dashboard on a terminal: how soon it shows the lanes, and a change to one.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::time::{Duration, Instant};

use nix::pty::{Winsize, openpty};
use serde_json::json;

use super::verbs::LANE_COUNTS;
use crate::Bench;
use crate::report::{self, Table};
use crate::rounds::{Pace, Samples};
use crate::sandbox::{Sandbox, settle};
use crate::source::Source;

const LANE: &str = "first";
const START: &str = "From its start to the lanes";
const EVENT: &str = "From a `set` on the socket to the new stage";
const KEY: &str = "From `x` to the counts of its dialog";

pub fn run(bench: &Bench) {
    let (small, mut samples) = (Source::small(), Samples::new());
    let scenes = Vec::from_iter(LANE_COUNTS.map(|lanes| (&small, lanes)).into_iter().chain([(&*bench.source, 1)]));
    for (column, &(source, lanes)) in scenes.iter().enumerate() {
        let sandbox = Sandbox::cloning(source);
        std::fs::write(sandbox.add(LANE).join("QQQ"), "").unwrap();
        (1..lanes).for_each(|number| drop(sandbox.add(&format!("other-{number}"))));
        for round in Pace::Slow.rounds(bench.runs) {
            sandbox.json(&["clear", LANE]);
            settle([&sandbox]);
            let started = Instant::now();
            let mut dash = Dashboard::start(&sandbox);
            samples.record(round, START, column, dash.shows(LANE, started));

            settle([&sandbox]);
            let started = Instant::now();
            sandbox.request(&json!({"op": "set", "lane": LANE, "stage": "ZZZ"})).data();
            samples.record(round, EVENT, column, dash.shows("ZZZ", started));

            settle([&sandbox]);
            let started = Instant::now();
            dash.terminal.write_all(b"x").unwrap();
            samples.record(round, KEY, column, dash.shows("QQQ", started));
        }
    }
    let headings = Vec::from_iter(scenes.iter().map(|(source, lanes)| format!("{lanes} × {}", source.size())));
    let headings = Vec::from_iter(["Work"].into_iter().chain(headings.iter().map(String::as_str)));
    let mut table = Table::new("The dashboard", &headings);
    for work in [START, EVENT, KEY] {
        table.row(work, &Vec::from_iter((0..scenes.len()).map(|column| report::time(samples.median(work, column)))));
    }
    table.print("Each time ends when the text reaches the terminal.");
}

struct Dashboard {
    process: Child,
    terminal: File,
}

impl Dashboard {
    fn start(sandbox: &Sandbox) -> Self {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: 140, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let side = || pty.slave.try_clone().unwrap();
        let mut dash = sandbox.ctl(&["dash"]);
        let process = dash.env("TERM", "xterm").stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
        Self { process, terminal: pty.master.into() }
    }

    /// Only cells that change are sent, so `text` must share no character with what it replaces.
    fn shows(&mut self, text: &str, since: Instant) -> Duration {
        let (mut sent, mut buffer) = (Vec::new(), [0; 1 << 16]);
        while !String::from_utf8_lossy(&sent).contains(text) {
            let count = self.terminal.read(&mut buffer).ok().filter(|count| *count > 0);
            sent.extend(&buffer[..count.unwrap_or_else(|| panic!("the dashboard ended without {text}: {sent:?}"))]);
        }
        since.elapsed()
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
