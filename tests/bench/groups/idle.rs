//! What nine running stacks cost while nothing happens: memory and wake-ups.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::pitchfork::{Daemon, Pitchfork, Readiness};
use crate::processes::Process;
use crate::report::{self, ABSENT, Table, Target};
use crate::sandbox::{Sandbox, settle};
use crate::source::Source;
use crate::timed::{Run, wait_until};
use crate::{Bench, service};

const STACKS: usize = 9;
/// Tokio ends a spare thread after ten seconds, which is the last trace of the work before.
const CALM: Duration = Duration::from_secs(11);
const WINDOW: Duration = Duration::from_secs(10);

pub fn run(bench: &Bench) {
    if !cfg!(target_os = "linux") {
        return println!("\nMemory and wake-ups are left out: they are read from Linux's `/proc`.");
    }
    let source = Source::small();
    let sandbox = Sandbox::cloning(&source);
    sandbox.turn_spares_on();
    service::write_profile(&sandbox, 0);
    let mut ports = Vec::new();
    for name in names() {
        sandbox.add(&name);
        ports.push(service::healthy_port(&sandbox.json(&["up", &name]).data()));
    }
    // From here on the daemon watches the lanes, as it does in daily use.
    sandbox.json(&["list", "--git"]);

    let daemon = |(name, port)| Daemon { name, port, delay_ms: 0 };
    let daemons: Vec<_> = names().zip(service::free_ports()).map(daemon).collect();
    let pitchfork = bench.pitchfork.then(|| Pitchfork::start(Readiness::Output, &daemons));
    if let Some(pitchfork) = &pitchfork {
        pitchfork.command(&["start", "--local"]).run();
        ports.extend(daemons.iter().map(|daemon| daemon.port));
    }

    settle([&sandbox]);
    pass(CALM);
    let ours = Watch::start(&sandbox);
    let rival = pitchfork.as_ref().map(|pitchfork| Watch::start(&pitchfork.sandbox));
    pass(WINDOW);
    let (ours, rival) = (ours.finish(), rival.map(Watch::finish));
    ports.into_iter().for_each(service::assert_answers);

    let both = |show: fn(&Cost) -> String| [show(&ours), rival.as_ref().map_or(ABSENT.into(), show)];
    let mut table =
        Table::new(&format!("Idle, with {STACKS} stacks"), &["Cost", "ccamd", "pitchfork", "Ratio", "Target"]);
    let ratio = rival.as_ref().map(|rival| rival.pss as f64 / ours.pss as f64);
    table.row("Memory (PSS)", &[both(|cost| report::bytes(cost.pss)), Target::Times(2).judge(ratio)].concat());
    let none = [String::new(), format!("none, {}", report::verdict(ours.wake_ups == 0.0))];
    table.row("Wake-ups a second", &[both(|cost| format!("{:.1}", cost.wake_ups)), none].concat());
    table.row("Processes", &[both(|cost| cost.processes.to_string()), Default::default()].concat());
    table.print(&format!(
        "The supervisor and its helpers count; the services do not. Wake-ups are the context switches of all their \
         threads over {} s, starting {} s after the last command.",
        WINDOW.as_secs(),
        CALM.as_secs()
    ));
}

fn names() -> impl Iterator<Item = String> {
    (1..=STACKS).map(|number| format!("web-{number}"))
}

fn pass(time: Duration) {
    let started = Instant::now();
    wait_until("the time has passed", || started.elapsed() >= time);
}

struct Cost {
    pss: u64,
    wake_ups: f64,
    processes: usize,
}

struct Watch {
    processes: Vec<Process>,
    switches: HashMap<PathBuf, u64>,
    since: Instant,
}

impl Watch {
    fn start(sandbox: &Sandbox) -> Self {
        let this = std::env::current_exe().unwrap();
        let (services, processes): (Vec<_>, Vec<_>) =
            sandbox.processes().into_iter().partition(|process| process.runs(this.to_str().unwrap()));
        assert!(services.len() == STACKS && !processes.is_empty(), "the supervisor or a service is missing");
        let switches = processes.iter().flat_map(Process::context_switches).collect();
        Self { processes, switches, since: Instant::now() }
    }

    fn finish(self) -> Cost {
        let now: HashMap<_, _> = self.processes.iter().flat_map(Process::context_switches).collect();
        let switches: u64 = now.iter().map(|(thread, count)| count - self.switches.get(thread).unwrap_or(&0)).sum();
        // A thread that ended took its count with it, but woke at least once to do so.
        let ended = self.switches.keys().filter(|thread| !now.contains_key(*thread)).count();
        Cost {
            pss: self.processes.iter().map(Process::pss).sum(),
            wake_ups: (switches + ended as u64) as f64 / self.since.elapsed().as_secs_f64(),
            processes: self.processes.len(),
        }
    }
}
