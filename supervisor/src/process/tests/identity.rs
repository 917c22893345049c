use super::*;
use crate::process::{Exit, processes_inside};

#[test]
fn a_zombie_is_dead() {
    let mut script = Script::idle();
    assert!(script.identity.is_alive());
    script.kill();
    assert!(!script.identity.is_alive());
    assert_eq!(Identity::of(script.identity.pid), None);
}

#[test]
fn a_reused_pid_is_dead_and_never_signalled() {
    let mut script = Script::idle();
    for stale in [before_reboot(&script.identity), namesake(&script.identity, "start", 1.into())] {
        assert!(!stale.is_alive());
        stale.signal(&[Signal::SIGKILL]).unwrap();
    }
    script.identity.signal(&[Signal::SIGTERM]).unwrap();
    assert_eq!(Exit::from(script.child.wait().unwrap()).to_string(), "signal SIGTERM");
}

#[test]
fn pids_that_mean_groups_have_no_identity() {
    assert_eq!([Identity::of(0), Identity::of(-1)], [None, None]);
}

#[test]
fn ancestors_run_from_the_parent_up() {
    let mut script = Script::start(&mut bash("sleep 60 & echo $!; wait"));
    let ancestors = script.announcement().ancestors();
    assert_eq!(ancestors[..2], [script.identity.clone(), Identity::of(std::process::id().cast_signed()).unwrap()]);
}

#[tokio::test]
async fn an_exit_can_be_awaited_before_or_after_it() {
    let mut script = Script::idle();
    let identity = script.identity.clone();
    let both = async { tokio::join!(biased; identity.exited(), async { script.child.kill().unwrap() }) };
    tokio::time::timeout(PATIENCE, both).await.unwrap();
    assert!(!identity.is_alive());
    tokio::time::timeout(PATIENCE, identity.exited()).await.unwrap();
}

#[test]
fn a_process_is_inside_the_directories_above_its_cwd_alone() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(dir.path().join("lane-2/src")).unwrap();
    let script = Script::ready(bash("echo $$; exec sleep 60").current_dir(dir.path().join("lane-2/src")));
    let inside = |name| processes_inside(&dir.path().join(name)).iter().map(|it| it.pid).collect::<Vec<_>>();
    assert_eq!(inside("lane-2"), [script.identity.pid]);
    assert!(inside("lane").is_empty());
}
