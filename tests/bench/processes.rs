//! A sandbox's processes, as Linux shows them in `/proc`. Other systems show none.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::unistd::Pid;

pub struct Process {
    pub pid: Pid,
    dir: PathBuf,
}

/// Only what a sandbox started can have its temporary `HOME`.
pub fn with_home(home: &Path) -> Vec<Process> {
    let wanted = [b"HOME=", home.as_os_str().as_bytes()].concat();
    let ours = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let environment = fs::read(entry.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).any(|pair| pair == wanted).then(|| Process { pid, dir: entry.path() })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(ours).collect()
}

impl Process {
    pub fn runs(&self, program: &str) -> bool {
        fs::read_link(self.dir.join("exe")).is_ok_and(|path| path.ends_with(program))
    }

    /// In bytes.
    pub fn pss(&self) -> u64 {
        field(&fs::read_to_string(self.dir.join("smaps_rollup")).unwrap(), "Pss") * 1024
    }

    /// How often each thread has left the CPU.
    pub fn context_switches(&self) -> Vec<(PathBuf, u64)> {
        let of_thread = |thread: fs::DirEntry| {
            let status = fs::read_to_string(thread.path().join("status")).ok()?;
            Some((
                thread.path(),
                field(&status, "voluntary_ctxt_switches") + field(&status, "nonvoluntary_ctxt_switches"),
            ))
        };
        fs::read_dir(self.dir.join("task")).unwrap().flatten().filter_map(of_thread).collect()
    }
}

/// The number in a line such as `Pss:  120 kB`.
pub fn field(text: &str, name: &str) -> u64 {
    let number = |line: &str| line.strip_prefix(name)?.strip_prefix(':')?.split_whitespace().next()?.parse().ok();
    text.lines().find_map(number).unwrap_or_else(|| panic!("no {name} in {text}"))
}
