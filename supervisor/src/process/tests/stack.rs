use std::fs;

use super::*;
use crate::process::Exit;

#[test]
fn a_missing_run_directory_is_an_empty_stack() {
    let dir = tempfile::tempdir().unwrap();
    let stack = stack_in(&dir.path().join("run"));
    assert!(stack.is_empty() && !stack.was_booted() && stack.services().unwrap().is_empty());
    assert!(!stack.end_all(&[], &[], PATIENCE).unwrap());
}

#[test]
fn a_pid_file_proves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let (stack, stranger) = (stack_in(dir.path()), Script::idle());
    for name in ["bare", "rebooted", "torn"] {
        fs::write(dir.path().join(format!("{name}.pid")), format!("{}\n", stranger.identity.pid)).unwrap();
    }
    service_record("rebooted", &before_reboot(&stranger.identity)).write(dir.path()).unwrap();
    fs::write(dir.path().join("torn.record.json"), "{").unwrap();

    let services = stack.services().unwrap();
    let seen: Vec<_> = services.iter().map(|service| (service.name.as_str(), service.alive)).collect();
    assert_eq!(seen, [("bare", false), ("rebooted", false), ("torn", false)]);
    assert!(!stack.end_all(&[], &[], PATIENCE).unwrap());
    assert!(stranger.identity.is_alive() && stack.is_empty());
}

#[test]
fn down_follows_the_record_when_the_pid_file_disagrees() {
    let dir = tempfile::tempdir().unwrap();
    let (stack, service, stranger) = (stack_in(dir.path()), Script::idle(), Script::idle());
    service_record("web", &service.identity).write(dir.path()).unwrap();
    assert!(stack.was_booted() && stack.services().unwrap()[0].alive);

    fs::write(dir.path().join("web.pid"), stranger.identity.pid.to_string()).unwrap();
    fs::write(dir.path().join("app.sock"), "").unwrap();
    assert!(!stack.services().unwrap()[0].alive);
    assert!(stack.end_all(&[], &[], PATIENCE).unwrap());
    assert!(!service.identity.is_alive() && stranger.identity.is_alive());
    assert!(stack.is_empty() && dir.path().join("app.sock").exists());
}

// macOS shows nobody the environment of its own `/bin/bash`.
#[cfg(target_os = "linux")]
#[test]
fn the_mark_finds_what_a_killed_keeper_held() {
    let dir = tempfile::tempdir().unwrap();
    let other = Script::ready(bash("echo $$; exec sleep 60").env(mark::VARIABLE, mark::fresh("tests:1")));
    let record = service_record("web", &before_reboot(&other.identity));
    record.write(dir.path()).unwrap();
    let orphan = Script::ready(bash("echo $$; read").stdin(Stdio::piped()).env(mark::VARIABLE, &record.mark));
    assert!(stack_in(dir.path()).end_all(&[], &[], PATIENCE).unwrap());
    assert!(!orphan.identity.is_alive() && other.identity.is_alive());
}

#[test]
fn an_unfinished_hook_is_ended_and_services_are_not() {
    let dir = tempfile::tempdir().unwrap();
    let (hook, service) = (Script::idle(), Script::idle());
    Record { kind: Kind::Hook, ..service_record("migrate", &hook.identity) }.write(dir.path()).unwrap();
    service_record("web", &service.identity).write(dir.path()).unwrap();
    assert_eq!(stack_in(dir.path()).end_unfinished_hooks().unwrap(), ["migrate"]);
    assert!(!hook.identity.is_alive() && service.identity.is_alive());
}

#[test]
fn a_record_from_another_release_still_loads() {
    let dir = tempfile::tempdir().unwrap();
    let record = r#"{"kind":"service","name":"web","mark":"tests:1:00","keeper":{"pid":70,"start":5,"boot":"b"},
        "process":{"pid":71,"start":5,"boot":"b"},"exit":{"signal":9},"restarts":2,"restarting":true,
        "released":false,"added_later":1}"#;
    fs::write(dir.path().join("web.record.json"), record).unwrap();
    let web = stack_in(dir.path()).services().unwrap().remove(0);
    assert_eq!((web.pid, web.exit, web.restarts, web.restarting), (71, Some(Exit::Signal(9)), 2, false));
}

#[test]
fn the_wait_for_rest_counts_a_services_work_and_ends_at_rest_or_at_its_limit() {
    let dir = tempfile::tempdir().unwrap();
    let (stack, idle) = (stack_in(dir.path()), Script::idle());
    service_record("idle", &idle.identity).write(dir.path()).unwrap();
    stack.await_rest(Duration::MAX);

    let busy = Script::ready(&mut bash("echo $$; while :; do :; done"));
    service_record("busy", &busy.identity).write(dir.path()).unwrap();
    let (before, started) = (stack.processor_time(), Instant::now());
    while stack.processor_time() < before + Duration::from_millis(20) {
        assert!(started.elapsed() < PATIENCE, "the work of a service is not counted");
    }
    stack.await_rest(Duration::from_millis(1));
}
