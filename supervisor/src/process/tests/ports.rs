use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;

use super::*;
use crate::process::{Exit, Interrupt, Listener, Readiness, occupant};

/// Stands for a port that has no listener, which no other test can then take.
const SILENT: u16 = 0;

fn listen(address: &str) -> Option<(TcpListener, u16)> {
    let listener = TcpListener::bind((address, 0)).ok()?;
    let port = listener.local_addr().unwrap().port();
    Some((listener, port))
}

/// A script that has a listening socket as its stdin, and the port.
fn server(mut command: Command) -> (Script, u16) {
    let (listener, port) = listen("127.0.0.1").unwrap();
    (Script::ready(command.stdin(OwnedFd::from(listener))), port)
}

fn wait_for(stack: &Stack, ports: &[u16], timeout: Duration, vouched: bool) -> Readiness {
    stack.await_ports(ports, &|_| None, timeout, &Interrupt::new().unwrap(), &|_| vouched).unwrap()
}

#[test]
fn listeners_of_both_families_are_seen_and_connections_are_not() {
    for (listener, port) in ["127.0.0.1", "::1"].into_iter().filter_map(listen) {
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        assert_eq!(occupant(client.local_addr().unwrap().port()), None);
        assert!(occupant(port).is_some());
    }
}

#[test]
fn a_descendant_of_a_service_is_own_and_anyone_else_a_stranger() {
    let dir = tempfile::tempdir().unwrap();
    let (ours, our_port) = server(bash("sleep 60 <&0 & exec <&-; echo $!; wait"));
    let (_theirs, their_port) = server(bash("echo $$; exec sleep 60"));
    service_record("web", &ours.identity).write(dir.path()).unwrap();
    let stack = stack_in(dir.path());

    let listeners = stack.listeners(&[their_port, SILENT, our_port]).unwrap();
    assert!(matches!(listeners[..], [Listener::Stranger(Some(_)), Listener::None, Listener::Own(_)]), "{listeners:?}");
    let both = [our_port, their_port];
    assert!(matches!(wait_for(&stack, &both, PATIENCE, false), Readiness::Stranger { port, .. } if port == their_port));
    assert!(matches!(wait_for(&stack, &both, PATIENCE, true), Readiness::Ready));
    let waited = wait_for(&stack, &[our_port, SILENT], Duration::ZERO, false);
    assert!(matches!(waited, Readiness::TimedOut { silent } if silent == [SILENT]));
}

#[test]
fn down_ends_a_marked_listener_and_no_other() {
    let dir = tempfile::tempdir().unwrap();
    let (stranger, their_port) = server(bash("echo $$; exec sleep 60"));
    let record = Record { released: true, ..service_record("web", &before_reboot(&stranger.identity)) };
    record.write(dir.path()).unwrap();
    // No exec follows the announcement: during one, the environment cannot be read.
    let mut marked = bash("sleep 60 <&- & echo $!; wait");
    marked.env(mark::VARIABLE, &record.mark);
    let (stray, our_port) = server(marked);

    assert!(stack_in(dir.path()).end_all(&[our_port, their_port], &[], PATIENCE).unwrap());
    assert!(!stray.identity.is_alive() && stranger.identity.is_alive());
}

#[test]
fn a_clean_exit_ends_the_wait_only_when_nothing_is_left_to_listen() {
    let dir = tempfile::tempdir().unwrap();
    let (stack, script) = (stack_in(dir.path()), Script::idle());
    let dead =
        |code| Record { exit: Some(Exit::Code(code)), ..service_record("job", &before_reboot(&script.identity)) };

    dead(0).write(dir.path()).unwrap();
    assert!(matches!(wait_for(&stack, &[], PATIENCE, false), Readiness::Ready));
    assert!(matches!(wait_for(&stack, &[SILENT], PATIENCE, false), Readiness::ServiceDied(_)));
    service_record("web", &script.identity).write(dir.path()).unwrap();
    assert!(matches!(wait_for(&stack, &[SILENT], Duration::ZERO, false), Readiness::TimedOut { .. }));
    dead(1).write(dir.path()).unwrap();
    assert!(matches!(wait_for(&stack, &[], PATIENCE, false), Readiness::ServiceDied(it) if it.name == "job"));
}

#[test]
fn an_interrupt_ends_the_wait() {
    let dir = tempfile::tempdir().unwrap();
    let ((_listener, port), interrupt) = (listen("127.0.0.1").unwrap(), Interrupt::new().unwrap());
    let raise = |_| {
        interrupt.raise();
        true
    };
    let waited = stack_in(dir.path()).await_ports(&[port, SILENT], &|_| None, PATIENCE, &interrupt, &raise).unwrap();
    assert!(matches!(waited, Readiness::Interrupted));
}
