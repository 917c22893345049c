//! Facts about processes, from `/proc`. A scan reads one small file for each, with no parsing beyond what is used.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

use crate::process::entry::Entry;

pub fn boot_id() -> &'static str {
    static ID: OnceLock<String> = OnceLock::new();
    ID.get_or_init(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned())
}

pub fn pids() -> io::Result<Vec<i32>> {
    Ok(fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
}

pub fn entry(pid: i32) -> Option<Entry> {
    let mut stat = [0; 1024];
    let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
    parse_stat(pid, &stat[..length])
}

fn parse_stat(pid: i32, stat: &[u8]) -> Option<Entry> {
    // The name may hold anything, spaces and parentheses included.
    let open = stat.iter().position(|&byte| byte == b'(')?;
    let close = stat.iter().rposition(|&byte| byte == b')')?;
    let mut fields = str::from_utf8(&stat[close + 1..]).ok()?.split_ascii_whitespace();
    let state = fields.next()?;
    let parent = fields.next()?.parse().ok()?;
    let threads: u32 = fields.nth(15)?.parse().ok()?;
    let start = fields.nth(1)?.parse().ok()?;
    let name = String::from_utf8_lossy(stat.get(open + 1..close)?).into_owned();
    // The state is the main thread's, which may have exited ahead of the others.
    Some(Entry { pid, parent, start, name, zombie: matches!(state, "Z" | "X") && threads <= 1 })
}

/// In seconds since the epoch. `/proc` counts in hundredths of a second since the boot.
pub fn started_at(start: u64) -> Option<i64> {
    let uptime: f64 = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    Some((std::time::UNIX_EPOCH.elapsed().ok()?.as_secs_f64() - uptime + start as f64 / 100.0) as i64)
}

/// How much processor time all its threads have used.
pub fn processor_time(pid: i32) -> Option<Duration> {
    clock_getcpuclockid(Pid::from_raw(pid)).and_then(|clock| clock.now()).ok().map(Duration::from)
}

pub fn runs_as(entry: &Entry, name: &str) -> bool {
    entry.name == name
}

/// `KEY=value` pairs, each ending in NUL.
pub fn environment(pid: i32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ")).ok()
}

pub fn command_line(pid: i32) -> Option<String> {
    fs::read(format!("/proc/{pid}/cmdline")).ok().map(|line| String::from_utf8_lossy(&line).into())
}

pub fn cwd(pid: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// Each with whether it is open for writing, which the mode of its link tells. The program itself is one of them.
pub fn open_files(pid: i32) -> Vec<(PathBuf, bool)> {
    let open = |link: io::Result<fs::DirEntry>| {
        let link = link.ok()?;
        let path = fs::read_link(link.path()).ok().filter(|path| path.is_absolute() && path.is_file())?;
        Some((path, !link.metadata().ok()?.permissions().readonly()))
    };
    let program = fs::read_link(format!("/proc/{pid}/exe")).map(|path| (path, false));
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().filter_map(open).chain(program).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat(state: &str, threads: u32) -> Entry {
        let line = format!("9 (a) Z (b) {state} 4 9 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 777 0 0\n");
        parse_stat(9, line.as_bytes()).unwrap()
    }

    #[test]
    fn a_name_cannot_pass_for_other_fields() {
        let entry = stat("S", 1);
        assert_eq!((entry.name.as_str(), entry.parent, entry.start, entry.zombie), ("a) Z (b", 4, 777, false));
    }

    #[test]
    fn a_process_lives_while_any_thread_does() {
        assert!(stat("Z", 1).zombie && !stat("Z", 2).zombie);
    }
}
