//! Tests that need more than Rust, git and Python say so when they are left out. In CI none may be.

use std::io::Write;

/// Returns `is_met`.
#[track_caller]
pub fn is_met_or_left_out(is_met: bool, what: &str, need: &str) -> bool {
    if !is_met {
        assert!(std::env::var_os("CI").is_none(), "{what} needs {need}");
        // Not `eprintln!`, which the test harness would swallow.
        std::io::stderr().write_all(format!("left out: {what} needs {need}\n").as_bytes()).unwrap();
    }
    is_met
}

#[track_caller]
pub fn is_root_or_left_out(what: &str) -> bool {
    is_met_or_left_out(nix::unistd::geteuid().is_root(), what, "root")
}

#[track_caller]
pub fn is_installed_or_left_out(program: &str, what: &str) -> bool {
    is_met_or_left_out(which::which(program).is_ok(), what, program)
}
