//! Times whole commands beside plain git and the rivals, checks every result, and prints Markdown.
//!
//! A failed check is a panic: it ends its group, whose sandboxes stop their processes as they are dropped.

mod app;
mod groups;
mod interrupt;
mod machine;
mod pitchfork;
mod processes;
mod report;
mod rounds;
mod sandbox;
mod service;
mod source;
mod timed;
mod worktree;

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};

use groups::Group;
use source::Source;

/// Time ccamctl beside plain git, and beside wt and pitchfork when they are on PATH
///
/// All work is done in TMPDIR, so set that to the disk that you want to measure.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct Args {
    /// Measure on a copy of this repository, which is only read
    #[arg(long, value_name = "PATH", conflicts_with = "files")]
    repo: Option<PathBuf>,
    /// Measure on a generated repository of this many files
    #[arg(long, value_name = "N", default_value_t = 30_000, value_parser = clap::value_parser!(u32).range(10..=1_000_000))]
    files: u32,
    /// Timed runs of a slow command; a quick one gets ten times as many, and a burst a third
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// What to measure; everything by default
    #[arg(value_name = "GROUP")]
    groups: Vec<Group>,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

/// What every group is given.
pub struct Bench {
    /// Made on first use, since some groups have no need of it.
    source: LazyCell<Source, Box<dyn FnOnce() -> Source>>,
    runs: usize,
    worktrunk: bool,
    pitchfork: bool,
}

fn main() -> ExitCode {
    service::serve_if_asked();
    let args = Args::parse();
    interrupt::catch();
    let bench = Bench {
        source: LazyCell::new(Box::new(move || match &args.repo {
            Some(path) => Source::copy(path),
            None => Source::generate(args.files as usize),
        })),
        runs: args.runs.into(),
        worktrunk: which::which("wt").is_ok(),
        pitchfork: which::which("pitchfork").is_ok(),
    };
    println!("{}\n\n{}", machine::describe(), rounds::method(bench.runs));

    let mut status = ExitCode::SUCCESS;
    for group in if args.groups.is_empty() { Group::value_variants() } else { &args.groups } {
        let started = Instant::now();
        if catch_unwind(AssertUnwindSafe(|| group.run(&bench))).is_ok() {
            eprintln!("[{group} took {:.0?}]", started.elapsed());
        } else {
            println!("\n**The group `{group}` failed, so its figures are missing.**");
            status = ExitCode::FAILURE;
        }
        if interrupt::arrived() {
            return ExitCode::FAILURE;
        }
    }
    status
}
