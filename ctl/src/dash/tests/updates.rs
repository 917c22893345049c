use ratatui::crossterm::event::KeyModifiers;

use super::*;

fn event(state: &mut State, event: Event) -> bool {
    state.update(Message::Event(event))
}

#[test]
fn the_selection_stays_on_its_lane_while_others_come_and_go() {
    let mut state = State::with(three_lanes());
    state.press("j");
    event(&mut state, Event::LaneRemoved { lane: LaneId(1) });
    assert_eq!(state.selected_id(), Some(2));
    event(&mut state, Event::LaneRemoved { lane: LaneId(2) });
    assert_eq!(state.selected_id(), Some(3));
    event(&mut state, Event::LaneUpdate { lane: listed(2, "Back").lane.into() });
    assert_eq!(state.selected_id(), Some(3));
}

#[test]
fn the_pane_is_read_again_at_each_step_of_an_up_from_elsewhere() {
    let mut state = State::with(three_lanes());
    state.take_effects();
    for (lane, is_read) in [(2, false), (1, true)] {
        event(&mut state, Event::Progress { lane: LaneId(lane), message: "waiting for the ports".into() });
        assert_eq!(state.take_effects().iter().any(|it| matches!(it, Effect::Ask(Ask::Inspect(_)))), is_read);
    }
}

#[test]
fn a_slow_count_undoes_no_event() {
    let mut state = State::with(three_lanes());
    event(&mut state, Event::LaneStack { lane: LaneId(1), stack: StackState::Unhealthy });
    event(&mut state, Event::LaneRemoved { lane: LaneId(3) });
    state.update(Message::Counted(Ok(three_lanes())));
    assert_eq!(Vec::from_iter(state.lanes.all().map(|row| row.stack)), [StackState::Unhealthy, StackState::Down]);
}

#[test]
fn what_changes_nothing_on_the_screen_draws_nothing() {
    let mut state = State::with(three_lanes());
    assert!(!event(&mut state, Event::Log { lane: LaneId(2), service: "web".into(), line: "late".into() }));
    assert!(!event(&mut state, Event::GitChanged {}));
    assert!(state.take_effects().contains(&Effect::Ask(Ask::Count)));
    state.update(Message::Counted(Ok(three_lanes())));
    assert_eq!((state.take_effects(), state.is_busy()), (vec![], false));
}

#[test]
fn a_reconnect_reads_everything_again_and_sends_no_verb() {
    let mut state = State::with(three_lanes());
    state.update(tail(&[], vec![]));
    state.update(Message::Offline(None));
    state.update(Message::Listed(three_lanes()));
    assert_eq!(state.take_effects(), [Ask::Count, Ask::Inspect(LaneId(1)), Ask::Follow(LaneId(1))].map(Effect::Ask));
}

#[test]
fn the_filter_finds_lanes_by_every_word() {
    for (filter, ids) in [("LOGIN", &[1][..]), ("adopted", &[2]), ("managed down", &[3]), ("登", &[3]), ("x y", &[])] {
        let mut state = State::with(three_lanes());
        state.press(&format!("/{filter}\n"));
        assert_eq!(Vec::from_iter(state.lanes.visible().iter().map(|row| row.lane.id.0)), ids, "{filter}");
        assert_eq!((state.selected_id(), state.sent()), (ids.first().copied(), vec![]));
    }
}

#[test]
fn w_goes_round_to_the_lane_that_waits() {
    let mut state = State::with(three_lanes());
    state.press("Gw");
    assert_eq!(state.selected_id(), Some(1));
}

#[test]
fn a_paste_a_control_key_or_a_held_key_starts_no_unmeant_verb() {
    let mut state = State::with(three_lanes());
    state.update(Message::Paste("dx\n".into()));
    state.update(Message::Key(KeyEvent::new(KeyCode::Char('d'), KeyModifiers::CONTROL)));
    assert_eq!(state.sent(), []);
    state.press("uuudd");
    assert!(matches!(state.sent()[..], [(_, Request::Up(_)), (_, Request::Down(_))]));
}

#[test]
fn a_verb_shows_its_step_while_keys_still_work() {
    let mut state = State::with(three_lanes());
    state.press("uj");
    state.update(Message::Step(Ticket(1), Event::Progress { lane: LaneId(1), message: "running boot".into() }));
    assert!(state.screen(80, 24).contains("Starting lane 1 (fix-login)  running boot"));
    assert_eq!((state.selected_id(), state.is_busy()), (Some(2), true));
}

#[test]
fn a_stack_that_has_started_shows_its_warnings() {
    let mut state = State::with(three_lanes());
    state.press("u");
    let runtime = Runtime {
        undeclared_ports: Vec::new(),
        lane: LaneId(1),
        slug: Slug::from_title("Fix login"),
        available: true,
        healthy: true,
        services: vec![],
        ports: vec![],
        last_error: None,
        notices: vec![Notice { warning: true, message: "the database was made afresh".into() }],
    };
    state.answer(Ok(Reply::Runtime(runtime.into())));
    assert!(state.screen(80, 24).contains("warning: the database was made afresh"));
}

#[test]
fn a_hooks_line_is_shown_once_whether_its_log_or_its_event_comes_first() {
    let heard = |line: &str| Event::LaneHookOutput { lane: LaneId(1), hook: Hook::Bootstrap, line: line.into() };
    let mut state = State::with(three_lanes());
    event(&mut state, heard("one"));
    let logged = ["one", "two"].map(|line| LogLine { service: "bootstrap".into(), line: line.into() });
    state.update(tail(&["bootstrap"], logged.into()));
    event(&mut state, heard("two"));
    event(&mut state, heard("three"));
    event(&mut state, Event::Log { lane: LaneId(1), service: "bootstrap".into(), line: "three".into() });
    event(&mut state, Event::LaneHookOutput { lane: LaneId(1), hook: Hook::Boot, line: "four".into() });
    let screen = state.screen(80, 24);
    assert_eq!(["| one", "| two", "| three", "| four"].map(|line| screen.matches(line).count()), [1; 4], "{screen}");
}
