//! Facts about processes, from libproc and sysctl. Another user's are not to be had.

use std::ffi::OsString;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;
use std::{io, ptr};

use nix::errno::Errno;
use nix::libc::{self, c_char, c_int};
use nix::unistd::{Pid, getsid};

use super::{sysctl, sysctl_by_name};
use crate::process::entry::Entry;

const LAUNCHD: i32 = 1;
/// The argument that makes `PROC_PIDTBSDINFO` answer for zombies too.
const WITH_ZOMBIES: u64 = 1;
/// `PROC_FLAG_INEXIT`. An exit is announced while the process has this flag, before it is a zombie.
const IS_EXITING: u32 = 4;

pub fn boot_id() -> &'static str {
    static ID: OnceLock<String> = OnceLock::new();
    ID.get_or_init(|| {
        let id = sysctl_by_name(c"kern.bootsessionuuid").unwrap_or_default();
        String::from_utf8_lossy(&id).trim_end_matches('\0').to_owned()
    })
}

pub fn pids() -> io::Result<Vec<i32>> {
    // SAFETY: with no buffer, the call only counts.
    let expected = Errno::result(unsafe { libc::proc_listallpids(ptr::null_mut(), 0) })?;
    let mut pids = vec![0; expected as usize + 256];
    let bytes = size_of_val(pids.as_slice()) as c_int;
    // SAFETY: the buffer is valid for `bytes` bytes.
    let count = Errno::result(unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) })?;
    pids.truncate(count as usize);
    pids.retain(|&pid| pid > 0);
    Ok(pids)
}

pub fn entry(pid: i32) -> Option<Entry> {
    // SAFETY: this flavour fills in this structure of integers.
    let info: libc::proc_bsdinfo = unsafe { pid_info(pid, libc::PROC_PIDTBSDINFO, WITH_ZOMBIES) }?;
    let parent = match info.pbi_ppid.cast_signed() {
        // An orphan still descends from the leader of its session, whose pid is not reused while the session lasts.
        LAUNCHD => getsid(Some(Pid::from_raw(pid))).map(Pid::as_raw).ok().filter(|&leader| leader != pid),
        parent => Some(parent),
    };
    let name = until_nul(if info.pbi_name[0] == 0 { &info.pbi_comm } else { &info.pbi_name });
    Some(Entry {
        pid,
        parent: parent.unwrap_or(LAUNCHD),
        start: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        name: String::from_utf8_lossy(&name).into_owned(),
        zombie: info.pbi_status == libc::SZOMB || info.pbi_flags & IS_EXITING != 0,
    })
}

/// In seconds since the epoch.
pub fn started_at(start: u64) -> Option<i64> {
    (start / 1_000_000).try_into().ok()
}

/// How much processor time all its threads have used. The kernel counts it in the processor's own ticks.
pub fn processor_time(pid: i32) -> Option<Duration> {
    // SAFETY: this flavour fills in this structure of integers.
    let info: libc::proc_taskinfo = unsafe { pid_info(pid, libc::PROC_PIDTASKINFO, 0) }?;
    let ticks_a_second = u64::from_ne_bytes(*sysctl_by_name(c"hw.tbfrequency").ok()?.first_chunk()?);
    Duration::try_from_secs_f64((info.pti_total_user + info.pti_total_system) as f64 / ticks_a_second as f64).ok()
}

pub fn runs_as(entry: &Entry, name: &str) -> bool {
    let area = exec_area(entry.pid).unwrap_or_default();
    strings(&area).is_some_and(|(_, mut strings)| strings.next() == Some(name.as_bytes()))
}

/// `KEY=value` pairs, separated by NUL.
pub fn environment(pid: i32) -> Option<Vec<u8>> {
    let area = exec_area(pid)?;
    let (arguments, strings) = strings(&area)?;
    Some(strings.skip(arguments).collect::<Vec<_>>().join(&0))
}

pub fn command_line(pid: i32) -> Option<String> {
    let area = exec_area(pid)?;
    let (arguments, strings) = strings(&area)?;
    Some(String::from_utf8_lossy(&strings.take(arguments).collect::<Vec<_>>().join(&0)).into())
}

pub fn cwd(pid: i32) -> Option<PathBuf> {
    // SAFETY: this flavour fills in this structure of integers.
    let info: libc::proc_vnodepathinfo = unsafe { pid_info(pid, libc::PROC_PIDVNODEPATHINFO, 0) }?;
    Some(OsString::from_vec(until_nul(info.pvi_cdir.vip_path.as_flattened())).into())
}

fn exec_area(pid: i32) -> Option<Vec<u8>> {
    sysctl(&mut [libc::CTL_KERN, libc::KERN_PROCARGS2, pid]).ok()
}

/// The number of arguments, then the arguments and the environment. The program's path and padding come between.
fn strings(area: &[u8]) -> Option<(usize, impl Iterator<Item = &[u8]>)> {
    let (count, rest) = area.split_first_chunk()?;
    let strings = rest.split(|&byte| byte == 0).skip(1).skip_while(|string| string.is_empty());
    Some((u32::from_ne_bytes(*count) as usize, strings))
}

fn until_nul(text: &[c_char]) -> Vec<u8> {
    text.iter().map(|&unit| unit as u8).take_while(|&byte| byte != 0).collect()
}

/// # Safety
///
/// `T` is the structure that `flavour` fills in, and any bytes are a valid `T`.
unsafe fn pid_info<T>(pid: i32, flavour: c_int, argument: u64) -> Option<T> {
    let mut info = MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as c_int;
    // SAFETY: the buffer is valid for `size` bytes.
    let written = unsafe { libc::proc_pidinfo(pid, flavour, argument, info.as_mut_ptr().cast(), size) };
    // SAFETY: it was zeroed, and the caller vouches for any bytes.
    (written == size).then(|| unsafe { info.assume_init() })
}
