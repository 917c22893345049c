//! Sends each request in `docs/protocol.md`, in order, and checks the reply that stands under it.
//!
//! With `UPDATE_DOCS=1` it rewrites the replies instead.

use std::collections::BTreeSet;

use ccam_protocol::Request;
use serde_json::{Value, json};
use strum::VariantNames;

use crate::support::*;

const DOC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/protocol.md");
const HOME: &str = "/home/you";

/// Puts a fixed value in place of each one that differs from run to run.
fn steady(key: &str, value: &mut Value) {
    match (key, &mut *value) {
        (_, Value::Object(check)) if check.contains_key("verdict") => {
            // What it finds depends on the machine.
            check.extend([
                ("verdict".into(), json!("ok")),
                ("message".into(), json!("…")),
                ("fix".into(), Value::Null),
            ]);
        }
        (_, Value::Object(fields)) => fields.iter_mut().for_each(|(key, value)| steady(key, value)),
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| steady(key, item)),
        ("spares" | "spare_installs", Value::Number(_)) => *value = json!(0),
        ("to", Value::String(_)) => *value = json!("4b825dc642cb6eb9a060e54bf8d69288fbee4904"),
        ("pid", Value::Number(_)) => *value = json!(4242),
        ("process", Value::String(_)) => *value = json!("python3"),
        ("fingerprint", Value::String(_)) => *value = json!("5d1c0b7e9a3f4c21"),
        ("digest", Value::String(_)) => {
            *value = json!("94bf365f8f21078cbc2c6e42b31cee4394c8fd407c8f6db2f8d80121d31072a5")
        }
        ("text", Value::String(line)) if line.starts_with("PORT_BASE_") => *value = json!("PORT_BASE_web=3000"),
        ("COMPOSE_PROJECT_NAME", Value::String(_)) => *value = json!("ccam-3fa2b1-1"),
        (_, Value::Number(_)) if key.ends_with("_at") => *value = json!(1_800_000_000),
        (_, Value::Number(_)) if key.contains("bytes") => *value = json!(4096),
        _ => {}
    }
}

#[test]
fn every_request_has_an_example_and_every_example_is_true() {
    let world = World::new();
    let boot = r#"harness_spawn web python3 -uc "import socket, signal; s = socket.create_server(('127.0.0.1', $WEB_PORT)); signal.pause()""#;
    world.profile("", &[("boot", boot), ("test", "echo 3 passed")]);
    write(world.home.join("shop/Procfile"), "web: python3 -m http.server $PORT --bind 127.0.0.1\n");
    let (home, head) = (world.home.to_str().unwrap(), world.git(&world.repo, &["rev-parse", "HEAD"]));
    let example_head = "9fceb02d0ae598e95dc970b74767f19372d61af8";
    let port = (world.port_base + 1).to_string();
    let stand_ins = [(home, HOME), (&head, example_head), (&head[..8], &example_head[..8]), (&port, "3001")];

    let (doc, mut rewritten, mut ops) = (read(DOC), String::new(), BTreeSet::new());
    for line in doc.lines().filter(|line| !line.starts_with("← ")) {
        rewritten += &format!("{line}\n");
        let Some(request) = line.strip_prefix("→ ") else { continue };
        ops.insert(serde_json::from_str::<Value>(request).unwrap()["op"].as_str().unwrap().to_owned());
        let mut reply = Script::connect(&world).ask(request.replace(HOME, home));
        steady("", &mut reply);
        rewritten += &stand_ins.iter().fold(format!("← {reply}\n"), |text, (real, shown)| text.replace(real, shown));
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        write(DOC, &rewritten);
    }
    for (documented, real) in read(DOC).lines().zip(rewritten.lines()) {
        assert_eq!(documented, real);
    }
    assert_eq!(ops, Request::VARIANTS.iter().map(|op| op.to_string()).collect());
}
