//! The toolchains that a hook needs and this machine lacks.

use std::process::Command;
use std::time::Duration;

use ccam_protocol::Environment;

use crate::process;
use crate::profile::text::pattern;

const TOOLS: &str = "bun|bundle|cargo|composer|deno|docker|go|gradle|make|mix|mvn|node|npm|nub|pdm|php|pipenv|pnpm|poetry|\
                     python3|sqlx|uv|yarn";

/// Each with the number of the first line that starts it. An indented line may never run, so it does not count, and
/// nor does a tool that the script may find elsewhere or do without.
pub fn missing(script: &str, env: &Environment) -> Vec<(usize, String)> {
    let start =
        pattern(&format!(r"^(?:harness_spawn \S+ |exec |env |\w+=\(|\w+=\S* )*(docker compose|{TOOLS})(?: |$)"));
    let changes_path = |line: &str| line.contains("PATH=") && !line.contains("$LANE_DIR") || line.starts_with("eval ");
    let mut missing: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(script.lines()).take_while(|(_, line)| !changes_path(line)) {
        let Some(tool) = start.captures(line).map(|found| found[1].to_owned()) else { continue };
        let is_optional = ["|| true", "|| :", "|| exit 0"].iter().any(|end| line.ends_with(end))
            || script.contains(&format!("command -v {tool}"));
        if !is_optional && missing.iter().all(|(_, known)| *known != tool) && !is_installed(&tool, env) {
            missing.push((number, tool));
        }
    }
    missing
}

/// Compose is a plug-in, which Docker may lack.
fn is_installed(tool: &str, env: &Environment) -> bool {
    let Some((program, plug_in)) = tool.split_once(' ') else { return process::find(tool, env).is_some() };
    process::find(program, env).is_some_and(|program| {
        let mut command = Command::new(program);
        command.env_clear().envs(env).args([plug_in, "version"]);
        process::run(&mut command, &[], Some(Duration::from_secs(10))).is_ok_and(|output| output.status.success())
    })
}
