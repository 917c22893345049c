//! Tests that need more than Rust, git and Python say so when they are left out. In CI none may be.

use std::io::Write;
use std::process::Command;

use super::Outcome;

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

/// Whether the calling test is in the user namespace that these options of `unshare` make. If not, it is run there.
pub fn is_inside_namespace(options: &[&str]) -> bool {
    const MARK: &str = "CCAM_TEST_NAMESPACE";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let is_possible = Command::new("unshare").args(options).arg("true").status().is_ok_and(|status| status.success());
    if is_met_or_left_out(is_possible, &test, "user namespaces") {
        let mut again = Command::new("unshare");
        again.args(options).arg(std::env::current_exe().unwrap()).args(["--exact", &test]).env(MARK, "1");
        assert!(Outcome::of(&mut again).succeeded().contains("1 passed"));
    }
    false
}

/// `CCAM_SEEDS=1000..2000` tries other seeds than the usual few.
pub fn seeds(usual: &str) -> std::ops::Range<u64> {
    let seeds = std::env::var("CCAM_SEEDS").unwrap_or(usual.into());
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}
