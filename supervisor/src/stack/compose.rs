//! The ports that a lane's Docker Compose project publishes. Their listeners are the engine's, and still the lane's.

use std::process::Command;
use std::time::Duration;

use ccam_protocol::{Hook, Kind};
use ccam_state::StoredLane;

use crate::environment::variables;
use crate::host::Host;
use crate::process;
use crate::profile::Profile;
use crate::requester::Requester;

const DEADLINE: Duration = Duration::from_secs(5);

/// Docker is asked only for a lane whose `boot` speaks of Compose.
pub fn publishes(host: &Host, requester: &Requester, lane: &StoredLane, port: u16) -> bool {
    let boot = Profile::find(lane).ok().flatten().and_then(|profile| profile.script(Hook::Boot));
    if !boot.and_then(|script| std::fs::read_to_string(script).ok()).is_some_and(|text| text.contains("compose")) {
        return false;
    }
    let Some(docker) = process::find("docker", &requester.env) else { return false };
    let label = match lane.kind {
        Kind::Managed => format!("project={}", variables::compose_project(&host.root, lane)),
        Kind::Adopted => format!("project.working_dir={}", lane.cwd.display()),
    };
    let mut command = Command::new(docker);
    command.env_clear().envs(&*requester.env);
    command.args(["ps", "--format", "{{.Ports}}", "--filter", &format!("label=com.docker.compose.{label}")]);
    process::run(&mut command, &[], Some(DEADLINE))
        .is_ok_and(|output| lists(&String::from_utf8_lossy(&output.stdout), port))
}

/// Mappings read `0.0.0.0:3001->80/tcp` or `[::]:3001-3002->80-81/tcp`.
fn lists(mappings: &str, port: u16) -> bool {
    let published = |mapping: &str| {
        let range = mapping.strip_suffix("/tcp")?.split_once("->")?.0.rsplit_once(':')?.1;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    mappings.split([',', '\n']).filter_map(published).any(|range: std::ops::RangeInclusive<u16>| range.contains(&port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_side_of_a_tcp_mapping_counts() {
        let mappings = "5432/tcp, 0.0.0.0:3001->80/tcp\n[::]:4001-4002->90-91/tcp, 0.0.0.0:53->53/udp\n";
        assert_eq!([3001, 4002, 80, 5432, 53].map(|port| lists(mappings, port)), [true, true, false, false, false]);
    }
}
