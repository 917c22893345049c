//! The line that says where, and with what, the figures were measured.

use crate::processes::field;
use crate::report;
use crate::sandbox::Sandbox;
use crate::timed::Run;

pub fn describe() -> String {
    let sandbox = Sandbox::new();
    let ask = |program: &str, args: &[&str]| sandbox.program(program).args(args).run().output.trim().to_owned();
    let hardware = if cfg!(target_os = "linux") {
        let read = |path| std::fs::read_to_string(path).unwrap();
        let cpus = read("/proc/cpuinfo");
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let memory = report::bytes(field(&read("/proc/meminfo"), "MemTotal") * 1024);
        let disk = ask("df", &["--output=fstype", "."]);
        format!("{}, {memory}, {}", model.map_or("unnamed CPU", |(_, name)| name), disk.lines().last().unwrap())
    } else {
        ask("sysctl", &["-n", "machdep.cpu.brand_string"])
    };
    let cores = std::thread::available_parallelism().unwrap();
    let build = if cfg!(debug_assertions) { " (**a debug build**)" } else { "" };
    let ours = sandbox.ctl(&["--version"]).run().output;
    let others = ["git", "wt", "pitchfork"].map(|program| match which::which(program) {
        Ok(_) => ask(program, &["--version"]),
        Err(_) => format!("without {program}, which is not on PATH"),
    });
    format!(
        "Measured on {cores} cores ({hardware}), {}: {}{build}, {}.",
        ask("uname", &["-srm"]),
        ours.trim(),
        others.join(", ")
    )
}
