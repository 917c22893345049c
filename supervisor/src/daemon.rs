//! The daemon's own life: one for each root, started, announced and stopped. Stacks do not depend on any of it.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ccam_protocol::settings::{self, Settings};
use ccam_protocol::{Code, Environment, Error, Root};
use ccam_state::Store;
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use interprocess::os::unix::uds_local_socket::tokio::Listener;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::sync::Notify;

use crate::actors::Lanes;
use crate::failure::{Context, Result};
use crate::host::Host;
use crate::server::Server;
use crate::{diagnostics, fault, files};

/// How long running operations get to finish when the daemon is told to stop. The next daemon recovers the rest.
const DRAIN: Duration = Duration::from_secs(10);
/// How long to wait for another daemon, which is starting or stopping, to do one or the other.
const RIVAL_PATIENCE: Duration = Duration::from_secs(20);
/// A thread frees its own cache of memory as it exits, which is a moment after it stops.
const THREAD_EXIT: Duration = Duration::from_millis(100);

static THREAD_STOPPED: Notify = Notify::const_new();

pub enum Outcome {
    Stopped,
    AnotherIsServing,
}

/// `on_ready` is called once connections are accepted.
pub fn run(env: Environment, logs_to_file: bool, on_ready: impl FnOnce()) -> Result<Outcome> {
    crate::process::umask();
    crate::process::bound_memory_pools();
    let root = Root::locate(&env)?;
    let settings = Settings::load_for_socket(&root, &env)?;
    let socket = root.socket(&settings)?;
    fs::create_dir_all(root.path()).at("create", root.path())?;
    claim_private_dir(&root.state_dir())?;
    let Some(_lock) = lock(&root, &socket)? else { return Ok(Outcome::AnotherIsServing) };
    crate::host::release_room_if_full(&root);
    diagnostics::start(logs_to_file.then(|| root.daemon_log()), env.contains_key(OsStr::new(settings::DEBUG)))?;
    if let Some(setting) = env.get(OsStr::new(settings::FAULT)) {
        fault::arm(&setting.to_string_lossy());
    }
    let store = Store::open(&root.state_dir().join("lanes.db"))?;
    store.write(|tables| tables.release_undo_claims().and_then(|()| tables.abandon_pending_data()))?;
    let program = std::env::current_exe().to("find the daemon's own program")?;
    if let Err(failure) = crate::host::Ours::scratch(&root).and_then(|left_over| left_over.delete()) {
        tracing::warn!("{failure}");
    }
    let host = Arc::new(Host::new(root, store, env, socket, program));

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(2 * crate::server::MAX_CONNECTIONS)
        .thread_keep_alive(Duration::from_secs(1))
        .on_thread_stop(|| THREAD_STOPPED.notify_one())
        .build();
    let runtime = runtime.to("start the runtime")?;
    let served = runtime.block_on(serve(host, &settings, on_ready));
    // Connections close only with the process, which is how `daemon stop` learns of the exit.
    std::mem::forget(runtime);
    served.map(|()| Outcome::Stopped)
}

async fn serve(host: Arc<Host>, settings: &Settings, on_ready: impl FnOnce()) -> Result<()> {
    let stop = stop_signal().to("handle signals")?;
    let listener = listen(&host, settings)?;
    let server = Server { lanes: Lanes::start(host.clone()), host: host.clone() };
    tracing::info!(pid = std::process::id(), socket = %host.daemon.socket.display(), "serving");
    on_ready();
    tokio::spawn(crate::agents::watch::run(host.clone()));
    tokio::spawn(shrink_after_work());
    tokio::select! {
        never = server.serve(listener) => never,
        _ = stop.readable() => tracing::info!("stopping"),
    }
    host.spares.interrupt_installs();
    let _ = tokio::time::timeout(DRAIN, host.daemon.shutdown.drain()).await;
    Ok(())
}

async fn shrink_after_work() {
    loop {
        THREAD_STOPPED.notified().await;
        tokio::time::sleep(THREAD_EXIT).await;
        crate::process::release_free_memory();
    }
}

fn stop_signal() -> std::io::Result<tokio::net::UnixStream> {
    let (heard, raised) = std::os::unix::net::UnixStream::pair()?;
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::low_level::pipe::register(signal, raised.try_clone()?)?;
    }
    heard.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(heard)
}

/// `None` if another daemon serves this root.
fn lock(root: &Root, socket: &Path) -> Result<Option<File>> {
    let path = root.daemon_lock();
    let file = File::options().create(true).append(true).mode(0o600).open(&path).at("open", &path)?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(cause)) => return Err(cause).at("lock", &path),
            Err(TryLockError::WouldBlock) if std::os::unix::net::UnixStream::connect(socket).is_ok() => {
                return Ok(None);
            }
            Err(TryLockError::WouldBlock) if started.elapsed() > RIVAL_PATIENCE => {
                let fact =
                    format!("another daemon holds {}, and does not answer on {}", path.display(), socket.display());
                return Err(Error::new(Code::NoDaemon, fact).hint(format!(
                    "set CCAM_SOCKET as it has it, or stop it; its pid is in {}",
                    root.daemon_log().display()
                )));
            }
            // No call waits for a lock and a socket at once.
            Err(TryLockError::WouldBlock) => std::thread::sleep((started.elapsed() / 10).max(Duration::from_millis(1))),
        }
    }
}

/// Makes sure that a folder exists and that nobody else can enter it.
fn claim_private_dir(dir: &Path) -> Result<()> {
    files::create_private_dir(dir)?;
    let found = dir.symlink_metadata().at("examine", dir)?;
    if !found.is_dir() || found.uid() != nix::unistd::geteuid().as_raw() {
        return Err(Error::new(Code::Io, format!("{} is a link, or belongs to another user", dir.display()))
            .hint("move it aside, or choose another LANES_ROOT or CCAM_SOCKET"));
    }
    if found.mode() & 0o077 != 0 {
        fs::set_permissions(dir, fs::Permissions::from_mode(0o700)).at("set the mode of", dir)?;
    }
    Ok(())
}

fn listen(host: &Host, settings: &Settings) -> Result<Listener> {
    let (socket, dir) = (&host.daemon.socket, host.daemon.socket.parent().unwrap_or(&host.daemon.socket));
    if settings.names_socket() {
        files::create_private_dir(dir)?;
    } else {
        claim_private_dir(dir)?;
    }
    if let Some(found) = files::lstat(socket)? {
        // We hold this root's lock, so a socket that answers is another root's.
        if !found.file_type().is_socket() || std::os::unix::net::UnixStream::connect(socket).is_ok() {
            return Err(Error::new(Code::Io, format!("{} is in use by something else", socket.display()))
                .hint("set CCAM_SOCKET to another path"));
        }
        files::remove_file(socket)?;
    }
    let name = socket.as_path().to_fs_name::<GenericFilePath>().at("listen on", socket)?;
    let listener = ListenerOptions::new().name(name).create_tokio_as().at("listen on", socket)?;
    fs::set_permissions(socket, fs::Permissions::from_mode(0o600)).at("set the mode of", socket)?;
    Ok(listener)
}
