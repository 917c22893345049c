//! The process trees of real development servers: their listeners are the lane's, and `down` ends every process.

use crate::support::*;

const ASGI_APP: &str = r#"
async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"hello\n"})
"#;
const PACKAGE: &str = r#"{"scripts": {"dev": "node server.js"}}"#;
const NODE_APP: &str = r#"require("http").createServer((_, it) => it.end("hello\n")).listen(process.env.WEB_PORT)"#;

fn descendants(world: &World, root: i64) -> Vec<i64> {
    let children = Outcome::of(world.program("pgrep").args(["-P", &root.to_string()])).stdout;
    std::iter::once(root).chain(children.lines().flat_map(|pid| descendants(world, pid.parse().unwrap()))).collect()
}

fn serves_and_ends(program: &str, args: &str, processes: usize) {
    let world = World::with_lane("", &[("boot", &format!("harness_spawn web {program} {args}"))]);
    if !is_installed_or_left_out(program, "a real process tree") {
        return;
    }
    for (name, content) in [("app.py", ASGI_APP), ("package.json", PACKAGE), ("server.js", NODE_APP)] {
        write(world.root.join("app__a").join(name), content);
    }
    let runtime = world.data(&["up", "a"]);
    let (service, port) = (runtime["services"][0]["pid"].as_i64().unwrap(), world.port("a", "web"));
    assert_eq!((runtime["ports"][0]["owner"].as_str(), &*http_get(port, "/")), (Some("lane"), "hello\n"));
    eventually("the whole tree has started", || descendants(&world, service).len() >= processes);
    let tree = descendants(&world, service);
    world.kill_daemon();
    world.data(&["down", "a"]);
    assert!(!tree.into_iter().any(is_alive) && !is_listening(port));
}

#[test]
fn npm_run_dev_is_the_lanes_and_ends_whole() {
    serves_and_ends("npm", "--no-update-notifier run dev", 2);
}

#[test]
fn uvicorn_with_reload_or_workers_is_the_lanes_and_ends_whole() {
    for mode in ["--reload", "--workers 2"] {
        serves_and_ends("uvicorn", &format!(r#"app:app --lifespan off --port "$WEB_PORT" {mode}"#), 3);
    }
}

#[test]
fn a_pipeline_is_the_lanes_and_ends_whole() {
    serves_and_ends("sh", r#"-c 'sleep 300 | python3 -m http.server "$WEB_PORT" --bind 127.0.0.1 | cat'"#, 4);
}
