//! Shortcuts for tests of reviewing, syncing and merging.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Outcome, World, write};

/// A suite that fails if there is a file `bad`, or both `oil` and `water`. Each run leaves a line in `~/runs`.
pub const SUITE: &str = r#"echo "$LANE_SLUG" >>"$HOME/runs"
if [ -e bad ] || { [ -e oil ] && [ -e water ]; }; then echo "1 test failed"; exit 1; fi"#;

impl World {
    /// A world whose `main` has a trusted profile with this `test` hook.
    pub fn with_tests(script: &str) -> Self {
        let world = Self::new();
        world.profile("", &[("test", script)]);
        world.commit(&world.repo, "Add a profile");
        world.data(&["trust"]);
        world
    }

    pub fn test_runs(&self) -> usize {
        std::fs::read_to_string(self.home.join("runs")).unwrap_or_default().lines().count()
    }

    /// Commits one file, and returns the commit.
    #[track_caller]
    pub fn change(&self, dir: &Path, file: &str, content: &str) -> String {
        write(dir.join(file), content);
        self.git(dir, &["add", "--force", "--", file]);
        self.git(dir, &["commit", "--quiet", "--message", &format!("Change {file}"), "--", file]);
        self.tip(dir, "HEAD")
    }

    /// A new lane with one commit.
    #[track_caller]
    pub fn lane_with(&self, slug: &str, file: &str, content: &str) -> PathBuf {
        let lane = self.add(slug);
        self.change(&lane, file, content);
        lane
    }

    #[track_caller]
    pub fn stack_on(&self, parent: &str, slug: &str) -> PathBuf {
        self.data(&["add", slug, "--base", parent])["cwd"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn tip(&self, dir: &Path, name: &str) -> String {
        self.git(dir, &["rev-parse", name])
    }

    /// The subjects of `main`, newest first.
    pub fn history(&self) -> Vec<String> {
        self.git(&self.repo, &["log", "--format=%s", "main"]).lines().map(Into::into).collect()
    }

    /// The lane's row in `list --git`, or null.
    #[track_caller]
    pub fn row(&self, slug: &str) -> Value {
        let rows = self.data(&["list", "--git"]);
        rows.as_array().unwrap().iter().find(|row| row["slug"] == slug).cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn sh(&self, dir: &Path, script: &str) -> String {
        Outcome::of(self.program("sh").args(["-ec", script]).current_dir(dir)).succeeded()
    }

    /// Another clone of `origin`, from which a colleague pushes.
    pub fn colleague(&self) -> PathBuf {
        self.git(&self.home, &["clone", "--quiet", "origin.git", "colleague"]);
        self.home.join("colleague")
    }
}

/// Such as `["a merged", "b ECONFLICT"]`, from a reply's data or an error's details.
pub fn results(outcomes: &Value) -> Vec<String> {
    let word = |lane: &Value| {
        format!("{} {}", lane["slug"].as_str().unwrap(), lane["code"].as_str().or(lane["result"].as_str()).unwrap())
    };
    outcomes["lanes"].as_array().unwrap().iter().map(word).collect()
}
