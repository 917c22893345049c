//! Running a command against the clock, and waiting for a condition.

use std::fs::File;
use std::io::Seek;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::interrupt;

/// Long enough for a checkout of the largest repository on a slow disk.
const PATIENCE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(10);

/// What a successful command or request gave.
pub struct Timed {
    pub took: Duration,
    pub output: String,
}

impl Timed {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap_or_else(|error| panic!("{error} in {:?}", self.output))
    }

    /// The `data` of one of our replies.
    #[track_caller]
    pub fn data(&self) -> Value {
        let mut reply = self.json();
        assert_eq!(reply["ok"], true, "{reply}");
        reply["data"].take()
    }
}

pub trait Run {
    /// From spawn to exit. The command must succeed.
    fn run(&mut self) -> Timed;
}

impl Run for Command {
    #[track_caller]
    fn run(&mut self) -> Timed {
        let (took, mut outputs) = run_together(std::slice::from_mut(self));
        Timed { took, output: outputs.remove(0) }
    }
}

/// Starts all at once, and gives the time until the last has exited, with each one's stdout.
#[track_caller]
pub fn run_together(commands: &mut [Command]) -> (Duration, Vec<String>) {
    interrupt::check();
    // Files, because a pipe stays open for as long as any background child holds it.
    let capture = |command: &mut Command| {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        [stdout, stderr]
    };
    let captures: Vec<_> = commands.iter_mut().map(capture).collect();

    let started = Instant::now();
    let children: Vec<_> = commands.iter_mut().map(Command::spawn).collect();
    let statuses: Vec<_> = children.into_iter().map(|child| child.and_then(|mut child| child.wait())).collect();
    let took = started.elapsed();

    let mut outputs = Vec::new();
    for ((command, status), capture) in commands.iter().zip(statuses).zip(captures) {
        let [stdout, stderr] = capture.map(read_back);
        let (program, args) = (command.get_program().display(), command.get_args().collect::<Vec<_>>());
        let status = status.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        assert!(status.success(), "{program} {args:?} ended with {status}\n{stdout}{stderr}");
        outputs.push(stdout);
    }
    (took, outputs)
}

fn read_back(mut file: File) -> String {
    file.rewind().unwrap();
    std::io::read_to_string(file).unwrap()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let succeeded = holds_within(PATIENCE, || {
        interrupt::check();
        holds()
    });
    assert!(succeeded, "gave up waiting until {what}");
}

pub fn holds_within(patience: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() > patience {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}
