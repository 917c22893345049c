use std::io::ErrorKind;

use super::*;
use crate::process::run;

#[test]
fn input_and_both_outputs_may_outgrow_their_pipes() {
    let input = vec![b'x'; 3 << 20];
    let output = run(&mut bash("head -c 300000 /dev/zero >&2; cat; exit 3"), &input, Some(PATIENCE)).unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(3), 300_000));
    assert!(output.stdout == input);
}

#[test]
fn unread_input_is_no_error() {
    assert!(run(&mut bash("exec <&-; echo done"), &vec![0; 3 << 20], None).unwrap().status.success());
}

#[test]
fn a_grandchild_that_holds_the_pipes_is_not_awaited() {
    let output = run(&mut bash("sleep 60 & printf $!"), b"", None).unwrap();
    let grandchild = Identity::of(str::from_utf8(&output.stdout).unwrap().parse().unwrap()).unwrap();
    grandchild.signal(&[Signal::SIGKILL]).unwrap();
    assert!(exits(&grandchild));
}

#[test]
fn a_deadline_kills_the_whole_group() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = bash("sleep 60 & wait");
    let error = run(command.current_dir(dir.path()), b"", Some(Duration::from_millis(100))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
    let left = crate::process::processes_inside(dir.path());
    assert!(left.iter().filter_map(|it| Identity::of(it.pid)).all(|it| exits(&it)));
}

#[test]
fn the_child_has_default_signal_handling() {
    nix::sys::signal::SigSet::from(Signal::SIGPIPE).thread_block().unwrap();
    let output = run(&mut bash("kill -PIPE $$; echo survived"), b"", None).unwrap();
    assert_eq!(crate::process::Exit::from(output.status).to_string(), "signal SIGPIPE");
}

#[test]
fn a_missing_program_is_not_found() {
    assert_eq!(run(&mut Command::new("/nonexistent"), b"", None).unwrap_err().kind(), ErrorKind::NotFound);
}
