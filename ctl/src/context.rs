//! What a command works with: the caller's surroundings, the way to the daemon, and the screen.

use std::path::PathBuf;

use ccam_protocol::ask::Ask;
use ccam_protocol::{Call, Caller, Environment, Event, Reply, Request, settings};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::stat::{Mode, umask};

use crate::client;
use crate::render::{Progress, Ui, message};
use crate::result::Result;
use crate::site::Site;

pub struct Context {
    pub ui: Ui,
    env: Environment,
    cwd: Option<PathBuf>,
}

impl Context {
    /// Call it before any thread starts, since the umask can be read only by setting it.
    pub fn new(mut env: Environment, json: bool) -> Self {
        let mask = umask(Mode::empty());
        umask(mask);
        env.insert(settings::UMASK.into(), format!("{:03o}", mask.bits()).into());
        env.extend(
            getrlimit(Resource::RLIMIT_NOFILE).map(|(soft, _)| (settings::OPEN_FILES.into(), soft.to_string().into())),
        );
        let cwd = std::env::current_dir().ok().filter(|cwd| cwd.to_str().is_some());
        Self { ui: Ui::new(&env, json), env, cwd }
    }

    pub fn env(&self) -> &Environment {
        &self.env
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.env.get(std::ffi::OsStr::new(name)).map(|value| value.to_string_lossy().into())
    }

    pub fn set_variable(&mut self, name: &str, value: std::ffi::OsString) {
        self.env.insert(name.into(), value);
    }

    pub fn site(&self) -> Result<Site> {
        Site::locate(&self.env)
    }

    /// The environment holds secrets and takes time to send, so it goes only where it is used.
    pub fn prepare(&self, request: Request) -> Call {
        let works = runs_git_or_hooks(&request);
        Call {
            request,
            caller: Caller { cwd: self.cwd.clone(), env: works.then(|| self.env.clone()), progress: works },
        }
    }

    /// Sends the request, and prints its answer: as JSON, or through `print`.
    pub fn run<A>(&mut self, ask: Ask<A>, print: impl FnOnce(&mut Ui, A)) -> Result {
        let reply = self.call(ask.request.clone())?;
        self.ui.answer(&ask, reply, print)
    }

    pub fn ask<A>(&mut self, ask: Ask<A>) -> Result<A> {
        ask.answer(self.call(ask.request.clone())?)
    }

    /// Sends the request, and shows its progress until the reply comes.
    pub fn call(&mut self, request: Request) -> Result<Reply> {
        let call = self.prepare(request);
        let (site, err) = (self.site()?, &mut self.ui.err);
        let mut connection = client::send_or_else(&site, &call, &mut |silence| {
            err.lines(message::warning(&silence.in_one_line()));
            err.flush();
            Ok(())
        })?;
        client::reply(&mut connection, &mut Progress::new(&mut self.ui, &call.request))
    }

    /// Fails, instead of waiting, if the daemon is silent.
    pub fn call_impatiently(&self, request: Request) -> Result<Reply> {
        client::watch(&mut client::send_or_else(&self.site()?, &self.prepare(request), &mut Err)?, drop)
    }

    /// Starts no daemon, and prints nothing.
    pub fn ask_quietly<A>(&self, ask: Ask<A>) -> Result<A> {
        ask.answer(client::call_quietly(&self.site()?, &self.prepare(ask.request.clone()))?)
    }

    /// The reply, and the events that follow it. They end only in an error.
    pub fn stream(&self, request: Request) -> Result<(Reply, impl Iterator<Item = Result<Event>> + use<>)> {
        client::stream(&self.site()?, &self.prepare(request))
    }
}

fn runs_git_or_hooks(request: &Request) -> bool {
    use Request::*;
    match request {
        List(list) => list.git,
        Show(show) => !show.brief,
        Set(set) => set.base.is_some(),
        Diff(_) | Test(_) | Sync(_) | Merge(_) => true,
        Add(_) | Adopt(_) | Preflight(_) | Reset(_) | Remove(_) | Undo(_) | Gc(_) | Forget(_) => true,
        Profile(_) | Doctor(_) | Repair(_) => true,
        Up(_) | Down(_) | Runtime(_) | Hook(_) | Env(_) | Run(_) | Trust(_) => true,
        Sessions(_) | Purge(_) | Vacuum(_) => false,
        Path(_) | Clear(_) | Logs(_) | Events(_) | Daemon(_) => false,
    }
}
