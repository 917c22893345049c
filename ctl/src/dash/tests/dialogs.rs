use ccam_protocol::{LaneId, Verb, advice};
use insta::assert_snapshot;

use super::*;

fn asked_to_remove(blocked: &[Blocker]) -> State {
    let mut state = State::with(three_lanes());
    state.press("x");
    state.answer(Ok(Reply::Preflight(facts(blocked, "first").into())));
    state
}

fn removal(force: &[Blocker], fingerprint: &str) -> Request {
    let (lane, expect) = (Some("1".into()), Some(fingerprint.into()));
    Request::Remove(request::Remove { lane, merged: false, confirm: true, force: Force(force.into()), expect })
}

#[test]
fn nothing_can_be_confirmed_while_it_loads() {
    let mut state = State::with(three_lanes());
    state.press("x");
    state.sent();
    state.press(" \ny");
    assert_eq!(state.sent(), []);
    assert_snapshot!(state.popup(), @r"
    ╭─ Remove lane 1 (fix-login)? ─────────────────────────────────────────────╮
    │ ⠋ Counting…                                                              │
    │                                                                          │
    │ ▸( Remove )   [ Cancel ]                                                 │
    ╰──────────────────────────────────────────────────────────────────────────╯
    n no  enter choose  tab switch
    ");
}

#[test]
fn confirming_sends_back_the_fingerprint_that_was_shown() {
    let mut state = asked_to_remove(&[]);
    assert_snapshot!(state.popup(), @r"
    ╭─ Remove lane 1 (fix-login)? ─────────────────────────────────────────────╮
    │ lane   1 (fix-login) on feat/fix-login at 1a2b3c4d                       │
    │ dirty  1 file                                                            │
    │          src/login.rs                                                    │
    │                                                                          │
    │ Undo can bring back 1 dirty.                                             │
    │ ▸[ Remove ]   [ Cancel ]                                                 │
    ╰──────────────────────────────────────────────────────────────────────────╯
    y yes  n no  enter choose  tab switch
    ");
    state.press("\n");
    assert_eq!(state.sent()[0].1, removal(&[], "first"));
}

#[test]
fn force_lifts_only_the_blockers_that_were_shown() {
    let mut state = asked_to_remove(&[Blocker::UnpushedCommits]);
    state.press("\n");
    assert_eq!(state.sent(), []);
    assert_snapshot!(state.popup(), @r"
    ╭─ Remove lane 1 (fix-login)? ─────────────────────────────────────────────╮
    │ lane     1 (fix-login) on feat/fix-login at 1a2b3c4d                     │
    │ dirty    1 file                                                          │
    │            src/login.rs                                                  │
    │ blocked  unpushed-commits                                                │
    │                                                                          │
    │ [ ] Force, despite unpushed-commits                                      │
    │ Undo can bring back 1 dirty.                                             │
    │ ▸( Remove )   [ Cancel ]                                                 │
    ╰──────────────────────────────────────────────────────────────────────────╯
    n no  enter choose  tab switch  space force
    ");
    state.press(" ");
    assert_snapshot!(state.popup(), @r"
    ╭─ Remove lane 1 (fix-login)? ─────────────────────────────────────────────╮
    │ lane     1 (fix-login) on feat/fix-login at 1a2b3c4d                     │
    │ dirty    1 file                                                          │
    │            src/login.rs                                                  │
    │ blocked  unpushed-commits                                                │
    │                                                                          │
    │ [x] Force, despite unpushed-commits                                      │
    │ Undo can bring back 1 dirty.                                             │
    │ ▸[ Remove ]   [ Cancel ]                                                 │
    ╰──────────────────────────────────────────────────────────────────────────╯
    y yes  n no  enter choose  tab switch  space force
    ");
    state.press("\n");
    assert_eq!(state.sent()[0].1, removal(&[Blocker::UnpushedCommits], "first"));
}

#[test]
fn a_final_blocker_has_no_force_box() {
    let mut state = asked_to_remove(&[Blocker::Missing, Blocker::Locked]);
    state.press(" \n");
    assert_eq!(state.sent(), []);
    assert_snapshot!(state.popup(), @r"
    ╭─ Remove lane 1 (fix-login)? ─────────────────────────────────────────────╮
    │ lane     1 (fix-login) on feat/fix-login at 1a2b3c4d                     │
    │ dirty    1 file                                                          │
    │            src/login.rs                                                  │
    │ blocked  missing                                                         │
    │          locked                                                          │
    │                                                                          │
    │ Blocked, and force cannot lift it: missing, locked                       │
    │ ▸( Remove )   [ Cancel ]                                                 │
    ╰──────────────────────────────────────────────────────────────────────────╯
    n no  enter choose  tab switch
    ");
}

#[test]
fn stale_counts_are_replaced_and_must_be_confirmed_anew() {
    let recounted = || {
        let mut state = asked_to_remove(&[Blocker::Locked]);
        state.press(" \n");
        let new = Preflight {
            counts: Counts { dirty: 1, untracked: 4, ..Counts::default() },
            ..facts(&[Blocker::Locked], "second")
        };
        state.answer(Err(Error::new(Code::Stale, "it has changed").details(Details::Preflight(new.into()))));
        state
    };
    assert_snapshot!(recounted().popup(), @r"
    ╭─ Remove lane 1 (fix-login)? ─────────────────────────────────────────────╮
    │  The lane has changed, so nothing was done; these counts are new.        │
    │ lane       1 (fix-login) on feat/fix-login at 1a2b3c4d                   │
    │ dirty      1 file                                                        │
    │              src/login.rs                                                │
    │ untracked  4 files                                                       │
    │ blocked    locked                                                        │
    │                                                                          │
    │ [ ] Force, despite locked                                                │
    │ Undo can bring back 1 dirty, 4 untracked.                                │
    │  ( Remove )  ▸[ Cancel ]                                                 │
    ╰──────────────────────────────────────────────────────────────────────────╯
    n no  enter choose  tab switch  space force
    ");
    for (keys, requests) in
        [(" \n\n", vec![]), ("\t\n", vec![]), (" \t\n", vec![removal(&[Blocker::Locked], "second")])]
    {
        let mut state = recounted();
        state.press(keys);
        assert_eq!(Vec::from_iter(state.sent().into_iter().map(|(_, request)| request)), requests, "{keys:?}");
    }
}

#[test]
fn a_long_report_hides_no_blocker_and_no_loss() {
    let mut state = State::with(three_lanes());
    state.press("x");
    let (stops, not_undoable) = (vec!["service web".into(); 40], vec!["what teardown does".into()]);
    state.answer(Ok(Reply::Preflight(Preflight { stops, not_undoable, ..facts(&[Blocker::Locked], "first") }.into())));
    let popup = state.popup();
    assert!(popup.contains("despite locked") && popup.contains("Not undoable: what teardown does"), "{popup}");
}

#[test]
fn counts_for_a_dialog_that_was_closed_fill_no_other() {
    let mut state = State::with(three_lanes());
    state.press("x\x1bGx");
    let (ticket, _) = state.sent().remove(0);
    state.update(Message::Answered(ticket, Ok(Reply::Preflight(facts(&[], "first").into()))));
    state.press("\n");
    assert_eq!(state.sent(), []);
}

#[test]
fn an_adopted_lane_is_offered_purge_but_no_reset_or_remove() {
    let mut state = State::with(three_lanes());
    state.press("jrx");
    assert_eq!(state.sent(), []);
    assert_snapshot!(state.screen(80, 24).split("╯\n").last().unwrap(), @r"
    An adopted lane's files are never touched. To drop it: ccamctl forget 2
    a add  u up  d down  o open  p purge  z undo                     ? help  q quit
    ");
    state.press("p");
    state.answer(Ok(Reply::PurgePreflight(PurgePreflight {
        action: Action::Purge,
        lane: LaneId(2),
        slug: Slug::from_title("shop"),
        counts: HistoryCounts { sessions: 2, events: 40, token_rows: 9, bytes_estimate: 5000 },
        active_session_skipped: true,
        fingerprint: "past".into(),
    })));
    assert_snapshot!(state.popup(), @r"
    ╭─ Purge lane 2 (shop)? ───────────────────────────────────────────────────╮
    │ lane        2 (shop)                                                     │
    │ sessions    2                                                            │
    │ events      40                                                           │
    │ token rows  9                                                            │
    │ size        about 4.9 KiB                                                │
    │ skipped     a live session is kept                                       │
    │                                                                          │
    │ This cannot be undone.                                                   │
    │  [ Purge ]  ▸[ Cancel ]                                                  │
    ╰──────────────────────────────────────────────────────────────────────────╯
    y yes  n no  enter choose  tab switch
    ");
    state.press("\t\n");
    let purge = request::Purge { lane: Some("2".into()), confirm: true, expect: Some("past".into()) };
    assert_eq!(state.sent()[0].1, Request::Purge(purge));
}

#[test]
fn undo_brings_back_the_record_that_was_chosen() {
    let record = |id, title: &str| UndoRecord {
        id: UndoId(id),
        lane: LaneId(id + 3),
        slug: Slug::from_title(title),
        title: title.into(),
        action: "remove".into(),
        branch: None,
        head: None,
        counts: Counts { dirty: 2, ..Counts::default() },
        bytes: 2048,
        path: "/undo".into(),
        created_at: -120,
        expires_at: 86_400,
    };
    let mut state = State::with(three_lanes());
    state.press("z");
    state.answer(Ok(Reply::Records(vec![record(2, "Search"), record(1, "Cart")])));
    state.press("j");
    assert_snapshot!(state.popup(), @r"
    ╭─ Undo ───────────────────────────────────────────────────────────────────╮
    │ ID  LANE        ACTION  SAVED          EXPIRES   SIZE     HOLDS          │
    │ u2  5 (search)  remove  2 minutes ago  in 1 day  2.0 KiB  2 dirty        │
    │▌u1  4 (cart)    remove  2 minutes ago  in 1 day  2.0 KiB  2 dirty        │
    │                                                                          │
    │ [ ] Force, even if an agent is at work in the lane                       │
    ╰───────────────────────────────────────────────────────────────── 2 of 2 ─╯
    enter bring back  ↑↓ choose  space force  esc cancel
    ");
    state.press("\n");
    let undo = request::Undo { record: Some("u1".into()), confirm: true, ..Default::default() };
    assert_eq!(state.sent()[0].1, Request::Undo(undo));
}

#[test]
fn add_needs_a_title_and_takes_letters_as_text() {
    let mut state = State::with(three_lanes());
    state.press("a\nquux\t");
    assert_snapshot!(state.popup(), @r"
    ╭─ Add a lane ─────────────────────────────────────────────────────────────╮
    │ title       quux                                                         │
    │ repository  ~/shop                                                       │
    │ stack       [x] bring it up                                              │
    ╰──────────────────────────────────────────────────────────────────────────╯
    enter add  tab toggle stack  esc cancel
    ");
    state.press("\n");
    let (title, repo) = (Some("quux".into()), Some("/home/me/shop".into()));
    let add = request::Add { title, repo, up: true, wait: true, ..Default::default() };
    assert_eq!(state.sent(), [(Ticket(1), Request::Add(add))]);
}

#[test]
fn a_failure_waits_for_typing_to_end_and_keeps_its_hint_in_sight() {
    let mut state = State::with(three_lanes());
    state.press("uaNew");
    let log = Details::Log { log: "/web.log".into(), lines: (1..30).map(|n| format!("line {n}")).collect() };
    state.answer(Err(Error::new(Code::Unhealthy, "web exited with 1").hint("read its log").details(log)));
    assert!(state.popup().contains("Add a lane"));
    state.press("\x1b");
    assert_snapshot!(state.popup(), @r"
    ╭─ Starting lane 1 (fix-login) failed ─────────────────────────────────────╮
    │ error: web exited with 1                                                 │
    │   | line 1                                                               │
    │   | line 2                                                               │
    │   | line 3                                                               │
    │   | line 4                                                               │
    │   | line 5                                                               │
    │   | line 6                                                               │
    │   | line 7                                                               │
    │   | line 8                                                               │
    │   | line 9                                                               │
    │   | line 10                                                              │
    │   | line 11                                                              │
    │   | line 12                                                              │
    │   | line 13                                                              │
    │   | line 14                                                              │
    │   | line 15                                                              │
    │   | line 16                                                              │
    │   | line 17                                                              │
    │   | line 18                                                              │
    │   | line 19                                                              │
    │ hint: read its log                                                       │
    ╰────────────────────────────────────────────────────────────── ↓ 11 more ─╯
    esc close  ↑↓ scroll
    ");
}

#[test]
fn a_hint_names_the_key_for_a_step_in_the_selected_lane() {
    let mut state = State::with(three_lanes());
    state.press("u");
    let hint = advice!["try ", Verb::Down.of(LaneId(1)), " or ", Verb::Down.of(LaneId(2))];
    state.answer(Err(Error::new(Code::Busy, "it is busy").hint(hint)));
    assert!(state.popup().contains("hint: try down (key d) or `ccamctl down 2`"), "{}", state.popup());
}

#[test]
fn y_confirms_only_what_the_button_would_and_n_cancels() {
    for (blocked, keys, is_sent) in [
        (&[][..], "y", true),
        (&[], "ny\n", false),
        (&[Blocker::Locked], "y", false),
        (&[Blocker::Locked], " y", true),
        (&[Blocker::Missing], " y", false),
    ] {
        let mut state = asked_to_remove(blocked);
        state.press(keys);
        assert_eq!(state.sent().len(), usize::from(is_sent), "{blocked:?} {keys:?}");
    }
    let mut state = asked_to_remove(&[]);
    state.press("y");
    state.answer(Err(Error::new(Code::Stale, "changed").details(Details::Preflight(facts(&[], "second").into()))));
    state.press("yy");
    assert_eq!(state.sent(), []);
}

#[test]
fn a_reset_with_a_title_is_counted_again_and_its_letters_confirm_nothing() {
    let mut state = State::with(three_lanes());
    state.press("r");
    state.answer(Ok(Reply::Preflight(facts(&[Blocker::BorrowedBranch], "first").into())));
    state.press(" ttiny query\ny");
    let asked = request::Reset { lane: Some("1".into()), title: Some("tiny query".into()), ..Default::default() };
    let refusal = Error::new(Code::Confirm, "unconfirmed").details(Details::Preflight(facts(&[], "second").into()));
    assert_eq!(state.answer(Err(refusal)), Request::Reset(asked.clone()));
    assert!(state.popup().contains("Next task: tiny query"));
    state.press("y");
    let confirmed = request::Reset { confirm: true, expect: Some("second".into()), ..asked };
    assert_eq!(state.sent()[0].1, Request::Reset(confirmed));
}
