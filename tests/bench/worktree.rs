//! The same work on worktrees, as each tool is asked for it, and the checks of its result.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::Bench;
use crate::sandbox::{self, Sandbox};
use crate::source::Source;
use crate::timed::{Run, wait_until};

/// Git compares whole seconds; the rest leaves time for the daemon's own refresh to start.
const RACY_FOR: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tool {
    WithSpare,
    Cold,
    Git,
    Worktrunk,
}

/// A tool with a clone of its own.
pub struct Side<'a> {
    pub tool: Tool,
    pub sandbox: Sandbox,
    pub source: &'a Source,
}

impl<'a> Side<'a> {
    /// Leaves out the rival if it is not installed.
    pub fn each(bench: &Bench, source: &'a Source, tools: &[Tool]) -> Vec<Self> {
        let new = |&tool: &Tool| {
            let sandbox = Sandbox::cloning(source);
            match tool {
                Tool::WithSpare => sandbox.turn_spares_on(),
                Tool::Cold => drop(sandbox.json(&["daemon", "start"])),
                Tool::Git | Tool::Worktrunk => {}
            }
            age(&sandbox, std::slice::from_ref(&sandbox.repo));
            Self { tool, sandbox, source }
        };
        tools.iter().filter(|&&tool| tool != Tool::Worktrunk || bench.worktrunk).map(new).collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        match self.tool {
            Tool::WithSpare | Tool::Cold => self.sandbox.root.path().join(format!("app__{name}")),
            Tool::Git | Tool::Worktrunk => self.sandbox.home.join(format!("app.feat-{name}")),
        }
    }

    pub fn add(&self, name: &str) -> Command {
        match self.tool {
            Tool::WithSpare | Tool::Cold => self.sandbox.ctl(&["--json", "add", name]),
            Tool::Git => {
                let mut command = self.git(&["worktree", "add", "--quiet", "--no-track", "-b", &branch(name)]);
                command.arg(self.path(name)).arg("origin/main");
                command
            }
            Tool::Worktrunk => worktrunk(&self.sandbox, &["switch", "--create", "--no-cd", &branch(name)]),
        }
    }

    #[track_caller]
    pub fn assert_added(&self, name: &str) {
        let path = self.path(name);
        let missing = self.source.files.iter().find(|file| !path.join(file).is_file());
        assert_eq!(missing, None, "{} lacks a file", path.display());
        let head = self.sandbox.git(&path, &["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]).run().output;
        assert_eq!(head, format!("{}\n{}\n", self.source.head, branch(name)));
    }

    /// Takes away the worktree and its branch, and checks that they are gone.
    pub fn remove(&self, name: &str) -> Duration {
        let (path, branch) = (self.path(name), branch(name));
        let took = match self.tool {
            Tool::WithSpare | Tool::Cold => {
                let removed = self.sandbox.json(&["remove", name, "--yes"]);
                assert!(!removed.data()["undo"].is_null(), "remove saved nothing for undo");
                removed.took
            }
            Tool::Git => {
                self.git(&["worktree", "remove"]).arg(&path).run().took
                    + self.git(&["branch", "-d", &branch]).run().took
            }
            Tool::Worktrunk => worktrunk(&self.sandbox, &["remove", &branch]).run().took,
        };
        sandbox::settle([&self.sandbox]);
        assert!(!path.exists(), "{} is still there", path.display());
        assert_eq!(self.git(&["branch", "--list", &branch]).run().output, "");
        took
    }

    fn git(&self, args: &[&str]) -> Command {
        self.sandbox.git(&self.sandbox.repo, args)
    }
}

fn branch(name: &str) -> String {
    format!("feat/{name}")
}

/// None of the commands used here reaches the network; `list --full` would.
pub fn worktrunk(sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = sandbox.program("wt");
    command.args(args);
    command
}

pub fn settle(sides: &[Side]) {
    sandbox::settle(sides.iter().map(|side| &side.sandbox));
}

/// Makes new checkouts like ones in use, and checks that they are clean. Until its index is written again in a later
/// second, git rereads every file of a new checkout, which would slow whichever side came to it first.
pub fn age(sandbox: &Sandbox, checkouts: &[PathBuf]) {
    let indexed = |checkout: &PathBuf| {
        let index = sandbox.git(checkout, &["rev-parse", "--git-path", "index"]).run().output;
        checkout.join(index.trim_end()).metadata().unwrap().modified().unwrap()
    };
    let newest = checkouts.iter().map(indexed).max().unwrap();
    wait_until("the checkout is no longer new", || SystemTime::now() > newest + RACY_FOR);
    sandbox::settle([sandbox]);
    for checkout in checkouts {
        assert_eq!(sandbox.git(checkout, &["status", "--porcelain", "--untracked-files=no"]).run().output, "");
    }
}
