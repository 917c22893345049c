use insta::assert_snapshot;

use super::*;
use crate::dash::message::Inspection;
use crate::render::is_harmful;

fn inspected(text: &str) -> State {
    let (mut state, lane) = (State::with(three_lanes()), LaneId(1));
    let service = |name: &str, exit_status: Option<i32>| ServiceReport {
        name: name.into(),
        pid: 9,
        alive: exit_status.is_none(),
        exit_status,
        restarts: 0,
        log: "/log".into(),
    };
    let url = "http://fix-login.localhost:3001".into();
    let port = PortReport {
        name: "web".into(),
        port: 3001,
        url,
        listening: true,
        owner: Some(Owner::Lane),
        pid: None,
        process: None,
    };
    let services = vec![service("web", None), service("jobs", Some(1))];
    let slug = Slug::from_title("Fix login");
    let runtime = Runtime {
        undeclared_ports: Vec::new(),
        lane,
        slug,
        available: true,
        healthy: false,
        services,
        ports: vec![port],
        last_error: None,
        notices: Vec::new(),
    };
    let session = Session {
        id: "s".into(),
        lane,
        agent: Agent::Claude,
        live: true,
        status: Status::Waiting,
        pid: None,
        started_at: 0,
        last_event_at: 0,
        ended_at: None,
        events: 1,
        last_tool: Some(ToolUse { name: "Edit".into(), target: Some(text.into()) }),
        tokens: [("large".into(), Tokens { input: 950, output: 12_340, cache_read: 499_990, cache_write: 0 })].into(),
    };
    let stages = ["plan", "review"].map(|stage| Stage { stage: stage.into(), entered_at: 0 }).into();
    state.update(Message::Inspected(
        lane,
        Inspection { runtime: Ok(runtime), sessions: vec![session; 2], stages }.into(),
    ));
    let lines = (1..=40).map(|number| LogLine { service: "web".into(), line: format!("GET /{number} {text}") });
    state.update(tail(&["web"], lines.collect()));
    state
}

#[test]
fn a_small_screen_shows_lanes_facts_logs_and_keys() {
    assert_snapshot!(inspected("登录.rs").screen(80, 24), @r"
    ╭─ Lanes ─────────────────────────────────────────────────  1 waiting  · 1 up ─╮
    │ ID  LANE             K  STATUS   STAGE               GIT       STACK  PORT   │
    │▌1   fix-login        M  waiting  review              ~3 +1 ↑2  up     :3001  │
    │ 2   shop on main     A  idle                         clean     down   :3002  │
    │ 3   deng-lu-ye-mian  M  idle     审查中审查中审查中  clean     down   :3003  │
    ╰─ / filter  enter zoom  ! shell  c cd ─────────────────────────────── 1 of 3 ─╯
    ╭─ Fix login ──────────────────────────────────────────────────────── managed ─╮
    │ services  web alive · jobs exited with 1                                     │
    │ urls      web http://fix-login.localhost:3001  listening                     │
    │ agent     claude waiting  Edit 登录.rs                                       │
    │           claude waiting  Edit 登录.rs                                       │
    │ tokens    1.9k in 24.7k out 1.0M cached  large                               │
    │ stages    plan → review                                                      │
    │ branch    feat/fix-login from main                                           │
    │ path      ~/lanes/shop__fix-login                                            │
    ╰─ v diff  t test  s sync  m merge ────────────────────────────────────────────╯
    ╭─ Logs ───────────────────────────────────────────────────────────────────────╮
    │ web | GET /36 登录.rs                                                        │
    │ web | GET /37 登录.rs                                                        │
    │ web | GET /38 登录.rs                                                        │
    │ web | GET /39 登录.rs                                                        │
    │ web | GET /40 登录.rs                                                        │
    ╰──────────────────────────────────────────────────────────────────────────────╯
     a add  u up  d down  o open  r reset  x remove  p purge  z undo  ? help  q quit
    ");
}

#[test]
fn a_wide_screen_adds_urls_and_titles() {
    assert_snapshot!(inspected("login.rs").screen(130, 18), @r"
    ╭─ Lanes ───────────────────────────────────────────────────────────────────────────────────────────────────  1 waiting  · 1 up ─╮
    │ ID  LANE                  KIND     STATUS   STAGE               GIT       STACK  URL                                           │
    │▌1   feat/fix-login        managed  waiting  review              ~3 +1 ↑2  up     http://fix-login.localhost:3001               │
    │ 2   shop on main          adopted  idle                         clean     down   http://shop.localhost:3002                    │
    │ 3   feat/deng-lu-ye-mian  managed  idle     审查中审查中审查中  clean     down   http://deng-lu-ye-mian.localhost:3003         │
    ╰─ / filter  enter zoom  ! shell  c cd ───────────────────────────────────────────────────────────────────────────────── 1 of 3 ─╯
    ╭─ Fix login ──────────────────────────────────────── managed ─╮╭─ Logs ─────────────────────────────────────────────────────────╮
    │ services  web alive · jobs exited with 1                     ││ web | GET /32 login.rs                                         │
    │ urls      web http://fix-login.localhost:3001  listening     ││ web | GET /33 login.rs                                         │
    │ agent     claude waiting  Edit login.rs                      ││ web | GET /34 login.rs                                         │
    │           claude waiting  Edit login.rs                      ││ web | GET /35 login.rs                                         │
    │ tokens    1.9k in 24.7k out 1.0M cached  large               ││ web | GET /36 login.rs                                         │
    │ stages    plan → review                                      ││ web | GET /37 login.rs                                         │
    │ branch    feat/fix-login from main                           ││ web | GET /38 login.rs                                         │
    │ path      ~/lanes/shop__fix-login                            ││ web | GET /39 login.rs                                         │
    │                                                              ││ web | GET /40 login.rs                                         │
    ╰─ v diff  t test  s sync  m merge ────────────────────────────╯╰────────────────────────────────────────────────────────────────╯
     a add  u up  d down  o open  r reset  x remove  p purge  z undo                                                    ? help  q quit
    ");
}

#[test]
fn the_selection_stays_in_sight_among_99_lanes() {
    let mut state = State::with((1..=99).map(|id| listed(id, &format!("Task {id}"))).collect());
    for id in 1..=99 {
        assert!(state.screen(80, 24).contains(&format!("▌{id:<2}  feat/task-{id} ")), "{id}");
        state.press("j");
    }
    assert_snapshot!(state.screen(80, 24), @r"
    ╭─ Lanes ──────────────────────────────────────────────────────────────────────╮
    │ ID  LANE          KIND     STATUS  GIT    STACK  PORT   TITLE                │
    │ 91  feat/task-91  managed  idle    clean  down   :3091  Task 91              │
    │ 92  feat/task-92  managed  idle    clean  down   :3092  Task 92              │
    │ 93  feat/task-93  managed  idle    clean  down   :3093  Task 93              │
    │ 94  feat/task-94  managed  idle    clean  down   :3094  Task 94              │
    │ 95  feat/task-95  managed  idle    clean  down   :3095  Task 95              │
    │ 96  feat/task-96  managed  idle    clean  down   :3096  Task 96              │
    │ 97  feat/task-97  managed  idle    clean  down   :3097  Task 97              │
    │ 98  feat/task-98  managed  idle    clean  down   :3098  Task 98              │
    │▌99  feat/task-99  managed  idle    clean  down   :3099  Task 99              │
    ╰─ / filter  enter zoom  ! shell  c cd ───────────────────────────── 99 of 99 ─╯
    ╭─ Task 99 ────────────────────────────────────────────────────────── managed ─╮
    │ branch  feat/task-99 from main                                               │
    │ path    ~/lanes/shop__task-99                                                │
    ╰─ v diff  t test  s sync  m merge ────────────────────────────────────────────╯
    ╭─ Logs ───────────────────────────────────────────────────────────────────────╮
    │ Nothing logged yet.                                                          │
    │                                                                              │
    │                                                                              │
    │                                                                              │
    │                                                                              │
    ╰──────────────────────────────────────────────────────────────────────────────╯
     a add  u up  d down  o open  r reset  x remove  p purge  z undo  ? help  q quit
    ");
}

#[test]
fn without_lanes_or_a_daemon_it_says_what_to_do() {
    let mut state = State::with(vec![]);
    assert_snapshot!(state.screen(80, 6), @r"
    ╭─ Lanes ──────────────────────────────────────────────────────────────────────╮
    │                                                                              │
    │  No lanes yet. Press a to add one.                                           │
    │                                                                              │
    ╰──────────────────────────────────────────────────────────────────────────────╯
     a add  z undo                                                    ? help  q quit
    ");
    state.update(Message::Offline(None));
    assert_snapshot!(state.screen(80, 6), @r"
    ╭─ Lanes ─────────────────────────────────────────────────────────── not live ─╮
    │                                                                              │
    │                                                                              │
    ╰──────────────────────────────────────────────────────────────────────────────╯
     The daemon is not running. Waiting for it; stacks keep running.  s start it
     a add  z undo                                                    ? help  q quit
    ");
}

#[test]
fn logs_that_are_scrolled_back_stay_put_while_more_arrive() {
    let mut state = inspected("x");
    state.press("\ng");
    assert!(state.screen(80, 24).contains("GET /1 x"));
    state.update(Message::Event(Event::Log { lane: LaneId(1), service: "web".into(), line: "newest".into() }));
    assert_snapshot!(state.screen(80, 24), @r"
    ╭─ Fix login ──────────────────────────────────────────────────────── managed ─╮
    │ services  web alive · jobs exited with 1                                     │
    │ urls      web http://fix-login.localhost:3001  listening                     │
    │ agent     claude waiting  Edit x                                             │
    │           claude waiting  Edit x                                             │
    │ tokens    1.9k in 24.7k out 1.0M cached  large                               │
    │ stages    plan → review                                                      │
    │ branch    feat/fix-login from main                                           │
    │ path      ~/lanes/shop__fix-login                                            │
    ╰─ v diff  t test  s sync  m merge ────────────────────────────────────────────╯
    ╭─ Logs ───────────────────────────────────────────────────────────────────────╮
    │ web | GET /1 x                                                               │
    │ web | GET /2 x                                                               │
    │ web | GET /3 x                                                               │
    │ web | GET /4 x                                                               │
    │ web | GET /5 x                                                               │
    │ web | GET /6 x                                                               │
    │ web | GET /7 x                                                               │
    │ web | GET /8 x                                                               │
    │ web | GET /9 x                                                               │
    │ web | GET /10 x                                                              │
    │ web | GET /11 x                                                              │
    ╰─ ↑↓ scroll  G follow  esc back ─────────────────────────────────── 30 newer ─╯
     a add  u up  d down  o open  r reset  x remove  p purge  z undo  ? help  q quit
    ");
    state.press("G");
    assert!(state.screen(80, 24).contains("web | newest"));
}

#[test]
fn no_text_drives_the_terminal_and_no_size_breaks_a_view() {
    let hostile = "a\x1b[2J\x1b]0;x\x07\u{9b}31m\u{202e}\x08登\nz";
    for keys in ["", "\n", "/a", "a登", "x", "z", "?", "u", "o"] {
        let mut state = inspected(hostile);
        let text = Some(hostile.to_owned());
        let ports = [(hostile.into(), 1), ("b".into(), 2)].into();
        let lane = Lane { branch: text.clone(), stage: text.clone(), notes: text, ports, ..listed(1, hostile).lane };
        state.update(Message::Event(Event::LaneUpdate { lane: lane.into() }));
        state.press(keys);
        state.update(Message::Paste(hostile.into()));
        if keys == "u" {
            state.answer(Err(Error::new(Code::Hook, hostile).hint(hostile)));
        }
        for (width, height) in [0, 1, 3, 5, 9, 30, 121].into_iter().flat_map(|w| [0, 1, 2, 4, 7, 24].map(|h| (w, h))) {
            assert!(!state.screen(width, height).replace('\n', "").contains(is_harmful), "{keys:?}");
        }
    }
}

#[test]
fn a_narrow_list_keeps_the_repository_the_badge_and_the_stack() {
    let mut lanes = three_lanes();
    lanes[2] = listed(3, "Rate limit the checkout API JIRA 1234 so");
    (lanes[2].lane.source_repo, lanes[2].lane.stage) = (Some("/home/me/notes".into()), Some("writing tests".into()));
    let mut state = State::with(lanes);
    let list = |width| state.screen(width, 24).lines().skip(1).take(4).collect::<Vec<_>>().join("\n");
    assert_snapshot!([120, 80, 50].map(list).join("\n"), @r"
    │ ID  LANE                                           REPO   KIND     STATUS   STAGE          GIT       STACK  PORT     │
    │▌1   feat/fix-login                                 shop   managed  waiting  review         ~3 +1 ↑2  up     :3001    │
    │ 2   shop on main                                   shop   adopted  idle                    clean     down   :3002    │
    │ 3   feat/rate-limit-the-checkout-api-jira-1234-so  notes  managed  idle     writing tests  clean     down   :3003    │
    │ ID  LANE               REPO   K  STATUS   STAGE       GIT       STACK  PORT  │
    │▌1   fix-login          shop   M  waiting  review      ~3 +1 ↑2  up     :3001 │
    │ 2   shop on main       shop   A  idle                 clean     down   :3002 │
    │ 3   rate-limit-the-c…  notes  M  idle     writing t…  clean     down   :3003 │
    │ ID  LANE              REPO   K  STATUS   STACK │
    │▌1   fix-login         shop   M  waiting  up    │
    │ 2   shop on main      shop   A  idle     down  │
    │ 3   rate-limit-the-…  notes  M  idle     down  │
    ");
    for width in 50..200 {
        let screen = state.screen(width, 24);
        assert!(screen.contains(" down ") && (screen.contains(" A ") || screen.contains(" adopted ")), "{screen}");
    }
}

#[test]
fn a_url_that_is_cut_keeps_its_port_and_a_wait_is_counted() {
    let mut state = inspected("x");
    state.now = 250;
    let screen = state.screen(50, 24);
    assert!(screen.contains("…:3001  listening") && screen.contains("waiting for 4 minutes"), "{screen}");
    assert!(state.shows_a_wait());
}
