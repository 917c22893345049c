//! The hooks that run a lane's containers: all of the stack, or only the databases of an app that runs outside them.

use ccam_protocol::Hook;

use super::file::{Compose, is_supporting, list, published};
use super::lane_file;
use crate::environment::address::{self, Places};
use crate::presets::draft::{Draft, quote};
use crate::presets::project::Project;
use crate::process;

/// It lets `teardown` know that there is nothing to delete, even where Docker is missing.
const MARK: &str = "\"$RUN_DIR/compose-was-used\"";
const RUN: &str = "\"${compose[@]}\"";

fn definition(compose: &Compose) -> String {
    let files: String = compose.documents.iter().map(|(name, _)| format!("-f \"$LANE_DIR/{name}\" ")).collect();
    format!("compose=(docker compose {files}-f \"$PROFILE_DIR/{}\")", lane_file::NAME)
}

fn stop_and_tear_down(compose: &Compose, draft: &mut Draft) {
    let definition = definition(compose);
    let guard = ": \"${COMPOSE_PROJECT_NAME:?the volumes of an adopted lane are not ours to delete}\"";
    draft.step(Hook::Stop, "", &format!("[[ -e {MARK} ]] || exit 0\n{definition}\n{RUN} down --remove-orphans"));
    let delete = format!("{RUN} down --remove-orphans --volumes --rmi local");
    draft.step(Hook::Teardown, "", &format!("[[ -e {MARK} ]] || exit 0\n{guard}\n{definition}\n{delete}"));
}

/// `question` fails where Docker does not answer, and then no mark is left.
fn first_use(compose: &Compose, question: &str) -> String {
    format!("{}\n{question}\ntouch {MARK}", definition(compose))
}

pub fn run_everything(compose: &Compose, draft: &mut Draft) {
    lane_file::write(compose, None, draft);
    let start = first_use(compose, &format!("{RUN} ps >/dev/null"));
    let follow = format!("harness_spawn compose {RUN} logs --follow --no-color");
    // Built first, since one service may run the image of another.
    draft.step(Hook::Boot, "", &format!("{start}\n{RUN} build\n{RUN} up --detach\n{follow}"));
    stop_and_tear_down(compose, draft);
    draft.infer("Docker Compose runs the stack, as one project for each lane", &compose.file);
}

/// Starts the containers whose ports the app's env files name. A server of the user's own on such a port is used instead.
pub fn run_databases(compose: &Compose, project: &Project, folders: &[&str], draft: &mut Draft) {
    let settings: Vec<_> =
        folders.iter().flat_map(|it| project.settings(it)).map(|(_, set)| (set.key, set.value)).collect();
    let mentions = address::mentions(&settings, &[], &Places::default());
    let is_named = |port: u16| {
        mentions.iter().any(|it| it.address.is_local() && it.address.effective_port() == Some(port))
            || settings.iter().any(|(_, value)| {
                ["localhost", "127.0.0.1"].iter().any(|host| value.contains(&format!("{host}:{port}")))
            })
    };
    let (services, mut wanted) = (compose.section("services"), Vec::new());
    let holds_only_those = services.values().all(|parts| is_supporting(parts));
    for (name, parts) in services.iter().filter(|_| holds_only_those) {
        let ports: Vec<u16> =
            list(parts, "ports").map(|entry| published(entry).1).filter(|port| is_named(*port)).collect();
        if !ports.is_empty() && !ports.iter().any(|port| process::is_served_natively(*port)) {
            wanted.push(*name);
            draft.container_ports.extend(ports);
        }
    }
    if wanted.is_empty() {
        let way_out = match holds_only_those {
            true => "keep one copy running of those that the app needs",
            false => "keep those that the app needs running on this machine's ports, or use --preset compose",
        };
        if services.values().any(|parts| is_supporting(parts)) {
            draft.note(format!("lanes do not start the servers in {}: {way_out}", compose.file));
        }
        return;
    }
    lane_file::write(compose, Some(&wanted), draft);
    let names = wanted.iter().map(|name| quote(name)).collect::<Vec<_>>().join(" ");
    let up = format!("{RUN} up --detach --wait --no-deps {names}");
    draft.begin(Hook::Boot, &format!("{}\n{up}", first_use(compose, &format!("{RUN} ps >/dev/null"))));
    for hook in [Hook::Migrate, Hook::Seed] {
        let leave = format!("# They are left as they were found.\n[[ -n $running ]] || trap '{RUN} down' EXIT");
        draft.begin(hook, &format!("{}\n{leave}\n{up}", first_use(compose, &format!("running=$({RUN} ps --quiet)"))));
    }
    stop_and_tear_down(compose, draft);
    draft.infer(format!("each lane runs its own {} in Docker", wanted.join(" and ")), &compose.file);
}
