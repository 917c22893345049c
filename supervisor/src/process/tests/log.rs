use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::process::log::Log;

fn contents(dir: &Path) -> [String; 2] {
    ["web.log.1", "web.log"].map(|name| fs::read_to_string(dir.join(name)).unwrap_or_default())
}

#[test]
fn a_full_log_rotates_between_lines() {
    let dir = tempfile::tempdir().unwrap();
    Log::start(dir.path().join("web.log"), 10).unwrap().write(b"one\ntwo\nthree\n");
    assert_eq!(contents(dir.path()), ["one\ntwo\n", "three\n"]);
    assert_eq!(fs::metadata(dir.path().join("web.log")).unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn a_line_longer_than_the_cap_is_cut() {
    let dir = tempfile::tempdir().unwrap();
    Log::start(dir.path().join("web.log"), 4).unwrap().write(b"0123456789");
    assert_eq!(contents(dir.path()), ["4567", "89"]);
}

#[test]
fn a_new_run_starts_afresh_and_the_old_one_cannot_displace_it() {
    let dir = tempfile::tempdir().unwrap();
    let mut old = Log::start(dir.path().join("web.log"), 8).unwrap();
    old.write(b"old\n");
    Log::start(dir.path().join("web.log"), 8).unwrap().write(b"new\n");
    assert_eq!(contents(dir.path()), ["old\n", "new\n"]);
    old.write(b"still\nhere\n");
    assert_eq!(contents(dir.path()), ["here\n", "new\n"]);
}
