//! 99 lanes and 200 clients that send random verbs: first while the daemon is killed at random, then to one daemon.

use std::collections::{BTreeMap, HashSet};
use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::*;

const LANES: usize = 99;
const CLIENTS: usize = 200;
const STORM: Duration = Duration::from_secs(30);
/// The first third brings the allocator's pools to their size; the other two are compared.
const ROUNDS: usize = 15;
const ROUND: Duration = Duration::from_secs(4);
/// A daemon that has not woken for this long has finished tidying.
const QUIET: Duration = Duration::from_millis(300);

/// Above every other test's ports. The two ranges overlap, so that lanes compete.
const PROFILE: &str = "PORTS=\"web api\"\nPORT_BASE_web=32000\nPORT_BASE_api=32050\n";
/// One small listener for both ports, and a child that detaches.
const BOOT: &str = r#"
harness_spawn web perl -MSocket -e 'for (@ARGV) {
    socket(my $s, PF_INET, SOCK_STREAM, 0); setsockopt($s, SOL_SOCKET, SO_REUSEADDR, 1);
    bind($s, sockaddr_in($_, INADDR_LOOPBACK)) or die "$_: $!"; listen($s, 9);
    push @held, $s } sleep 900' "$WEB_PORT" "$API_PORT"
setsid sleep 900 &"#;
/// What clients that get in each other's way may be told.
const FAIR: [&str; 5] = ["ok", "ENOLANE", "EINTERRUPTED", "ENOLOG", "ENOTREADY"];
const NO_ANSWER: &str = "no answer";

/// For each outcome: how often it came, and one example.
type Tally = BTreeMap<String, (usize, String)>;

fn lane(number: usize) -> String {
    format!("lane-{number}")
}

fn add(world: &World, lane: &str) -> Value {
    json!({ "op": "add", "title": lane, "repo": world.repo, "wait": true })
}

/// Any client does anything to any lane, but only one removes it and brings it back, so that there are never more.
fn take_turn(world: &World, client: usize, random: &mut fastrand::Rng, ask: &dyn Fn(Value) -> Value) {
    let (any, own) = (lane(random.usize(..LANES)), lane(client));
    match random.u8(..20) {
        0..3 if client < LANES => {
            let removed = ask(json!({ "op": "remove", "lane": own, "confirm": true, "force": true }));
            if removed["ok"] == true && random.bool() {
                ask(json!({ "op": "undo", "record": removed["data"]["undo"] }))
            } else if removed["ok"] == true || removed["error"]["code"] == "ENOLANE" {
                ask(add(world, &own))
            } else {
                removed
            }
        }
        3 => ask(json!({ "op": "reset", "lane": any, "confirm": true, "force": true })),
        4 => ask(json!({ "op": "preflight", "lane": any, "action": "remove" })),
        5 => ask(json!({ "op": "hook", "lane": any, "name": "test" })),
        6 => ask(json!({ "op": "set", "lane": any, "stage": "review" })),
        7 => ask(json!({ "op": "logs", "lane": any, "follow": true })),
        8 => ask(json!({ "op": "list" })),
        _ => {
            let verbs = ["up", "up", "up", "up", "down", "runtime", "show", "logs", "env", "events"];
            ask(json!({ "op": random.choice(verbs), "lane": any }))
        }
    };
}

/// `Null` if the daemon dies first.
fn ask(world: &World, request: &Value) -> Value {
    let mut stream = None;
    eventually("a daemon listens", || {
        stream = UnixStream::connect(world.root.join(".state/ccamd.sock")).ok();
        stream.is_some()
    });
    let stream = stream.unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    Script(BufReader::new(stream)).ask(request)
}

/// Runs the clients for `length`. `meanwhile` is told when that ends.
fn under_load(world: &World, random: &mut fastrand::Rng, length: Duration, meanwhile: impl FnOnce(Instant)) -> Tally {
    let (end, tally) = (Instant::now() + length, &Mutex::new(Tally::new()));
    let ask_and_count = &|request: Value| {
        let reply = ask(world, &request);
        let outcome = if reply["ok"] == true { Some("ok") } else { reply["error"]["code"].as_str() };
        let example = || (0, format!("{request} got {reply}"));
        tally.lock().unwrap().entry(outcome.unwrap_or(NO_ANSWER).into()).or_insert_with(example).0 += 1;
        reply
    };
    thread::scope(|scope| {
        for (client, mut random) in (0..CLIENTS).map(|client| (client, random.fork())) {
            scope.spawn(move || {
                while Instant::now() < end {
                    take_turn(world, client, &mut random, ask_and_count);
                }
            });
        }
        meanwhile(end);
    });
    tally.lock().unwrap().clone()
}

/// Prints the counts, and returns an example of each outcome that is not fair.
fn unfair(tally: Tally) -> Tally {
    println!("  {:?}", tally.iter().map(|(outcome, (count, _))| (outcome, count)).collect::<BTreeMap<_, _>>());
    tally.into_iter().filter(|(outcome, _)| !FAIR.contains(&outcome.as_str())).collect()
}

/// The command lines of the processes that have this world's home, but for the daemon.
fn processes(world: &World, daemon: i64) -> Vec<String> {
    let home = format!("HOME={}", world.home.display());
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let text = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    all.filter(|dir| !dir.ends_with(daemon.to_string()) && text(dir.join("environ")).split('\0').any(|it| it == home))
        .map(|dir| format!("{}: {}", dir.display(), text(dir.join("cmdline")).replace('\0', " ")))
        .collect()
}

/// Adds each lane that is missing.
fn fill(world: &World) {
    for lane in (0..LANES).map(lane) {
        if ask(world, &json!({ "op": "show", "lane": lane }))["ok"] == false {
            let added = ask(world, &add(world, &lane));
            assert_eq!(added["data"]["slug"], lane, "{added}");
        }
    }
}

/// Checks that nothing is shared, and that `down` leaves no process. Returns the daemon's descriptors and memory.
fn audit(world: &World) -> (usize, i64) {
    fill(world);
    let lanes = world.data(&["list"]).as_array().unwrap().clone();
    assert_eq!(lanes.len(), LANES);
    let (mut slots, mut ports) = (HashSet::new(), HashSet::new());
    for lane in &lanes {
        assert!(lane["slot"].as_u64().is_none_or(|slot| slots.insert(slot)), "a shared slot: {lane}");
        assert!(lane["ports"].as_object().unwrap().values().all(|port| ports.insert(port)), "a shared port: {lane}");
    }
    let up = lanes.iter().filter(|lane| lane["stack"] == "up").count();
    world.data(&["down", "--all"]);
    let daemon = world.data(&["daemon", "status"])["pid"].as_i64().unwrap();
    eventually("the daemon's spare threads have retired, and it sleeps", || {
        let wakings = proc_status(daemon, "voluntary_ctxt_switches");
        thread::sleep(QUIET);
        proc_status(daemon, "Threads") == 1 && proc_status(daemon, "voluntary_ctxt_switches") == wakings
    });
    assert_eq!(processes(world, daemon), [""; 0]);
    let held = (fs::read_dir(format!("/proc/{daemon}/fd")).unwrap().count(), proc_status(daemon, "RssAnon"));
    let peak = proc_status(daemon, "VmHWM");
    println!("  {up} up; then {} descriptors and {} KiB; peak {peak} KiB", held.0, held.1);
    held
}

#[test]
#[ignore = "takes about three minutes"]
fn many_lanes_clients_and_kills_share_nothing_and_leak_nothing() {
    let seed = std::env::var("SOAK_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(seed));
    world.profile("", &[("boot", BOOT), ("test", "echo passed")]);
    write(world.repo.join(".ccam/profile/profile.env"), PROFILE);
    world.data(&["daemon", "start"]);
    fill(&world);
    for lane in (0..LANES).map(lane) {
        assert_eq!(ask(&world, &json!({ "op": "up", "lane": lane }))["data"]["healthy"], true);
    }

    let mut pauses = random.fork();
    let mut faults = unfair(under_load(&world, &mut random, STORM, |end| {
        let mut kills = 0;
        while Instant::now() < end {
            thread::sleep(Duration::from_millis(pauses.u64(..5000)));
            world.kill_daemon();
            world.data(&["daemon", "start"]);
            kills += 1;
        }
        println!("with {kills} kills:");
    }));
    faults.remove(NO_ANSWER);
    audit(&world);

    let round = |number| {
        faults.extend(unfair(under_load(&world, &mut random, ROUND, |_| println!("round {number}:"))));
        audit(&world)
    };
    let held: Vec<_> = (1..=ROUNDS).map(round).collect();
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(held.iter().all(|(descriptors, _)| *descriptors <= held[0].0), "{held:?}");
    // The same live bytes lie on more or fewer pages from one round to the next, so medians are compared.
    let median = |third: &[(usize, i64)]| {
        let mut memory: Vec<_> = third.iter().map(|it| it.1).collect();
        *memory.select_nth_unstable(third.len() / 2).1
    };
    let medians: Vec<_> = held.chunks(ROUNDS / 3).map(median).collect();
    println!("median KiB in each third: {medians:?}");
    assert!(medians[2] <= medians[1] * 11 / 10, "{held:?}");
}
