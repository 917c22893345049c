//! The dashboard in a real terminal: a tmux server of the test's own.

use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::*;

struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    /// An 80x24 shell, in which the dashboard has been started.
    fn with_dashboard(world: &'a World) -> Option<Self> {
        let terminal = is_installed_or_left_out("tmux", "the dashboard's test").then(|| Self(world))?;
        write_script(world.home.join("bin/dash-here"), r#"echo $$ >"$HOME/dash.pid"; exec ccamctl dash"#);
        for opener in ["xdg-open", "open"] {
            write_script(world.home.join("bin").join(opener), r#"echo "$@" >"$HOME/opened""#);
        }
        // A shell with no line editor leaves the terminal as the dashboard left it.
        let shell = r#"PATH="$HOME/bin:$PATH" PS1='ready> ' exec bash --norc --noprofile --noediting"#;
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", shell]);
        terminal.sees("ready>");
        terminal.keys(&[r#"stty -g >"$HOME/modes""#, "Enter"]);
        terminal.start();
        Some(terminal)
    }

    fn start(&self) {
        self.keys(&["dash-here", "Enter"]);
        self.sees("q quit");
    }

    fn command(&self) -> Command {
        let mut command = self.0.program("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.home.join("tmux"));
        command
    }

    fn tmux(&self, args: &[&str]) -> String {
        Outcome::of(self.command().args(args)).succeeded()
    }

    fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    fn sees(&self, text: &str) {
        eventually(&format!("the screen shows {text:?}"), || self.screen().contains(text));
    }

    fn pid(&self) -> i64 {
        self.0.await_pid("dash.pid")
    }

    #[track_caller]
    fn is_restored(&self, status: i32) {
        eventually("the screen and the cursor are back", || {
            self.tmux(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]) == "0 1"
        });
        self.keys(&[r#"s=$?; clear; [ "$(stty -g)" = "$(cat ~/modes)" ] && echo "restored $s""#, "Enter"]);
        self.sees(&format!("restored {status}"));
        self.keys(&["clear", "Enter"]);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", Outcome::of(self.command().args(["capture-pane", "-p"])).stdout);
        }
        Outcome::of(self.command().arg("kill-server"));
    }
}

#[test]
fn without_a_terminal_it_is_a_usage_error_and_starts_nothing() {
    let world = World::new();
    assert_mentions(&world.json(&["dash"]).error("EUSAGE", 2), "needs a terminal");
    assert_eq!((world.ctl(&["dash"]).status, world.root.exists()), (2, false));
}

#[cfg(target_os = "linux")]
#[test]
fn a_switch_of_branch_shows_without_a_key() {
    let world = World::new();
    let lane = world.add("fix");
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.sees("clean");
    world.git(&lane, &["switch", "--quiet", "--create", "theirs"]);
    terminal.sees("theirs");
}

#[test]
fn a_lane_is_added_started_opened_removed_and_brought_back() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.sees("No lanes yet");
    terminal.keys(&["a", "Fix login", "Enter"]);
    terminal.sees("Ready: lane 1");
    terminal.keys(&["u"]);
    terminal.sees("Started lane 1");
    terminal.sees("web alive");
    let port = world.port("1", "web");
    assert_eq!(http_get(port, "/index.html"), "hello\n");
    terminal.sees("GET /index.html");

    // The opener on macOS is named by its whole path, so no mock can stand in for it.
    if cfg!(target_os = "linux") {
        terminal.keys(&["o"]);
        let url = format!("http://fix-login.localhost:{port}\n");
        eventually("the URL is opened", || {
            std::fs::read_to_string(world.home.join("opened")).is_ok_and(|it| it == url)
        });
    }

    let lane = world.root.join("app__fix-login");
    write(lane.join("first.txt"), "1");
    if cfg!(target_os = "linux") {
        terminal.sees("+1");
    }
    terminal.keys(&["x"]);
    terminal.sees("first.txt");
    write(lane.join("second.txt"), "2");
    terminal.keys(&["Enter"]);
    terminal.sees("these counts are new");
    terminal.sees("second.txt");
    assert!(lane.exists() && is_listening(port));
    terminal.keys(&["Tab", "Enter"]);
    terminal.sees("Removed lane 1");
    assert!(!lane.exists() && !is_listening(port));

    terminal.keys(&["z"]);
    terminal.sees("2 untracked");
    terminal.keys(&["Enter"]);
    terminal.sees("Ready: lane 1");
    terminal.sees("+2");
    assert_eq!(read(lane.join("second.txt")), "2");
}

#[test]
fn a_live_agent_blocks_reset_and_undo_until_force_is_ticked() {
    let world = World::new();
    let lane = world.add("Work");
    write(lane.join("notes.txt"), "mine");
    let agent = world.agent("s1", &lane);
    agent.says(&["UserPromptSubmit"]);
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.sees("claude running");
    terminal.keys(&["r"]);
    terminal.sees("[ ] Force, despite agent-active");
    terminal.keys(&["Enter", "Space"]);
    terminal.sees("[x] Force");
    assert!(lane.join("notes.txt").exists());
    terminal.keys(&["Enter"]);
    terminal.sees("Reset lane 1 (work) on feat/work; saved 1 untracked");
    assert!(!lane.join("notes.txt").exists());

    terminal.keys(&["z"]);
    terminal.sees("[ ] Force");
    terminal.keys(&["Enter"]);
    terminal.sees("cannot undo in lane 1");
    terminal.keys(&["q", "z"]);
    terminal.sees("[ ] Force");
    terminal.keys(&["Space", "Enter"]);
    terminal.sees("Ready: lane 1");
    assert_eq!(read(lane.join("notes.txt")), "mine");

    agent.says(&["SessionEnd"]);
    terminal.keys(&["r", "t", "Next one", "Enter"]);
    terminal.sees("Next task: Next one");
    terminal.sees("y yes");
    terminal.keys(&["y"]);
    terminal.sees("Reset lane 1 (next-one) on feat/next-one");
    assert_eq!(world.data(&["show", "1"])["title"], "Next one");
}

#[test]
fn a_purge_needs_more_than_enter_and_keeps_the_live_session() {
    let world = World::new();
    let lane = world.add("Work");
    world.agent("over", &lane).says(&["UserPromptSubmit", "SessionEnd"]);
    let live = world.agent("live", &lane);
    live.says(&["UserPromptSubmit"]);
    let sessions = || world.data(&["sessions", "work"]).as_array().unwrap().len();
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.sees("claude running");
    terminal.keys(&["p"]);
    terminal.sees("a live session is kept");
    terminal.keys(&["Enter"]);
    terminal.sees("q quit");
    assert_eq!(sessions(), 2);
    terminal.keys(&["p"]);
    terminal.sees("a live session is kept");
    terminal.keys(&["Tab", "Enter"]);
    terminal.sees("Purged lane 1 (work): 1 session, 2 events");
    assert_eq!((sessions(), &*world.status("work")), (1, "running"));
}

#[test]
fn it_waits_for_a_stopped_daemon_and_starts_one_only_for_a_key() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    world.data(&["up", "a"]);
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.sees("web alive");
    world.data(&["daemon", "stop"]);
    terminal.sees("The daemon is not running");
    terminal.keys(&["C-l", "?"]);
    terminal.sees("Keys");
    terminal.keys(&["q"]);
    assert_eq!(world.ctl(&["daemon", "status"]).status, 4);

    world.data(&["set", "a", "--stage", "second"]);
    terminal.sees("second");
    http_get(world.port("a", "web"), "/again");
    terminal.sees("GET /again");

    world.kill_daemon();
    terminal.sees("The daemon is not running");
    terminal.keys(&["d"]);
    terminal.sees("Stopped lane 1");
    terminal.sees("none running");
    terminal.keys(&["d"]);
    terminal.sees("Nothing was running in lane 1");
}

#[test]
fn a_new_lanes_hook_is_shown_once() {
    let world = World::new();
    let hook = r#"echo early; until [ -e "$HOME/go" ]; do sleep 0.05; done; echo late"#;
    world.profile("", &[("bootstrap", hook), ("boot", SERVE)]);
    world.data(&["trust"]);
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.keys(&["a", "Work", "Enter"]);
    terminal.sees("│ bootstrap | early");
    terminal.keys(&["C-l"]);
    write(world.home.join("go"), "");
    terminal.sees("Ready: lane 1");
    terminal.keys(&["u"]);
    terminal.sees("Started lane 1");
    terminal.sees("│ bootstrap | late");
    let screen = terminal.screen();
    assert_eq!(["| early", "| late"].map(|line| screen.matches(line).count()), [1, 1]);
}

#[test]
fn a_key_opens_a_shell_in_the_lane_and_another_quits_into_it() {
    let world = World::new();
    let lane = world.add("Work");
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.sees("feat/work");
    terminal.keys(&["c"]);
    terminal.sees("needs `ccamctl shell-init`");
    terminal.keys(&["q"]);
    terminal.is_restored(0);

    terminal.keys(&[r#"eval "$(ccamctl shell-init bash)"; export SHELL=/bin/sh; ccamctl dash"#, "Enter"]);
    terminal.sees("feat/work");
    terminal.keys(&["!"]);
    eventually("the shell has the screen", || !terminal.screen().contains("q quit"));
    terminal.keys(&["echo quxdz >inner; exit", "Enter"]);
    terminal.sees("q quit");
    assert_eq!(read(lane.join("inner")), "quxdz\n");
    terminal.keys(&["c"]);
    terminal.is_restored(0);
    terminal.keys(&["touch outer; ccamctl dash", "Enter"]);
    terminal.sees("q quit");
    assert!(lane.join("outer").exists());

    terminal.keys(&["C-z"]);
    terminal.sees("Stopped");
    terminal.sees("command ccamctl dash");
    terminal.keys(&["fg", "Enter"]);
    terminal.sees("feat/work");
    terminal.keys(&["c"]);
    terminal.sees("your shell cannot follow");
}

#[test]
fn ctrl_c_says_that_a_verb_goes_on_and_how_to_stop_it() {
    let world = World::new();
    world.profile("", &[("bootstrap", r#"echo $$ >"$HOME/hook.pid"; exec sleep 600"#), ("boot", SERVE)]);
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.keys(&["q"]);
    terminal.is_restored(0);
    terminal.keys(&["ccamctl add Work --up", "Enter"]);
    let hook = world.await_pid("hook.pid");
    terminal.sees("running bootstrap");
    terminal.keys(&["C-c"]);
    terminal.sees("note: lane 1 is still being set up; `ccamctl down 1` stops it");
    terminal.is_restored(128 + Signal::SIGINT as i32);
    assert!(is_alive(hook));
    world.data(&["down", "1"]);
    assert!(!is_alive(hook));
    assert!(!is_listening(world.port("1", "web")));

    terminal.keys(&["ccamctl purge 1", "Enter"]);
    terminal.sees("Purged lane 1 (work): 0 sessions");
}

#[test]
fn the_terminal_is_restored_however_it_ends() {
    let world = World::new();
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.keys(&["C-z"]);
    terminal.is_restored(128 + Signal::SIGTSTP as i32);
    terminal.keys(&["fg", "Enter"]);
    terminal.sees("No lanes yet");
    terminal.keys(&["q"]);
    terminal.is_restored(0);
    for signal in [Signal::SIGTERM, Signal::SIGHUP] {
        terminal.start();
        // The dashboard that is on the screen wrote this pid.
        kill(Pid::from_raw(terminal.pid() as i32), signal).unwrap();
        terminal.is_restored(128 + signal as i32);
    }
    terminal.start();
    let pid = terminal.pid();
    drop(terminal);
    eventually("it ends with its terminal", || !is_alive(pid));
}

#[test]
fn a_lane_is_reviewed_tested_synced_and_merged_by_keys() {
    let world = World::with_tests(&format!(r#"case $LANE_SLUG in merge-*) echo "in the queue"; {GATE} ;; esac"#));
    world.lane_with("a", "index.html", "by lane a\n");
    world.lane_with("b", "index.html", "by lane b\n");
    let Some(terminal) = Terminal::with_dashboard(&world) else { return };
    terminal.sees("ready ≠2");
    terminal.sees("with lane 2 in index.html");
    terminal.keys(&["v", "Enter"]);
    terminal.sees("+by lane a");
    terminal.keys(&["Enter", "t"]);
    terminal.sees("ready ✓ ≠2");

    world.change(&world.repo, "other", "");
    terminal.keys(&["s"]);
    terminal.sees("rebased 1 commit on main");
    terminal.keys(&["m"]);
    terminal.sees("1 commit into main; the lane is removed");
    terminal.keys(&["y"]);
    terminal.sees("test | in the queue");
    world.open_gate();
    terminal.sees("merged 1 commit into main");
    terminal.sees("conflicts");
    assert_eq!(read(world.repo.join("index.html")), "by lane a\n");
}
