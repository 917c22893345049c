use super::*;
use crate::process::{Exit, end_trees};

#[test]
fn a_tree_that_obeys_is_not_given_the_whole_grace() {
    let mut script = Script::start(&mut bash("sleep 60 & echo $!; wait"));
    let (child, bystander, started) = (script.announcement(), Script::idle(), Instant::now());
    end_trees(&[script.identity.clone()], &[], PATIENCE).unwrap();
    assert!(started.elapsed() < PATIENCE);
    assert!(!child.is_alive() && !script.identity.is_alive() && bystander.identity.is_alive());
}

#[test]
fn a_child_that_ignores_sigterm_is_killed_after_its_parent_has_gone() {
    let mut script = Script::start(&mut bash(r#"bash -c 'trap "" TERM; echo $$; exec sleep 60' & wait"#));
    let child = script.announcement();
    end_trees(&[script.identity.clone()], &[], Duration::from_millis(30)).unwrap();
    assert!(!child.is_alive());
}

#[test]
fn a_stopped_process_gets_to_handle_sigterm() {
    let mut script =
        Script::ready(bash("trap 'exit 7' TERM; echo $$; while :; do read -t 1; done").stdin(Stdio::piped()));
    script.identity.signal(&[Signal::SIGSTOP]).unwrap();
    end_trees(&[script.identity.clone()], &[], PATIENCE).unwrap();
    assert_eq!(Exit::from(script.child.wait().unwrap()), Exit::Code(7));
}

#[test]
fn a_spared_process_lives_but_its_children_do_not() {
    let mut script = Script::start(&mut bash("sleep 60 & echo $!; exec sleep 60"));
    let child = script.announcement();
    let root = [script.identity.clone()];
    end_trees(&root, &root, PATIENCE).unwrap();
    assert!(script.identity.is_alive() && !child.is_alive());
}
