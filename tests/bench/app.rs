//! New apps from the stacks' own generators, and the time to their first page.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::sandbox::Sandbox;
use crate::service;
use crate::timed::{Run, wait_until};

pub struct App {
    pub name: &'static str,
    generator: &'static str,
    /// What follows `npm run dev --`, as the profile has it, less the port's number.
    flags: &'static str,
    /// How many times quicker than the rival a lane is to be installed.
    pub target: u8,
}

pub const APPS: [App; 2] = [
    App {
        name: "Vite",
        generator: "create-vite@latest . --template react-ts --no-interactive",
        flags: "--host 127.0.0.1 --strictPort --port",
        target: 5,
    },
    App {
        name: "Next.js",
        generator: "create-next-app@latest . --yes --empty --skip-install --disable-git --use-npm",
        flags: "--hostname localhost --port",
        target: 20,
    },
];

impl App {
    /// In the sandbox's repository, committed and installed, as a user has it.
    pub fn generate(&self, sandbox: &Sandbox) {
        std::fs::create_dir(&sandbox.repo).unwrap();
        sandbox.program("npx").arg("--yes").args(self.generator.split(' ')).run();
        sandbox.program("npm").args(["install", "--no-audit"]).run();
        sandbox.commit_all();
    }

    /// Starts the development server by hand, and ends it after its first page.
    pub fn time_own_start(&self, sandbox: &Sandbox, checkout: &Path) -> Duration {
        let port = service::free_ports().next().expect("a free port");
        let mut command = sandbox.program("npm");
        command.args(["run", "dev", "--"]).args(self.flags.split(' ')).arg(port.to_string()).current_dir(checkout);
        let started = Instant::now();
        let mut server = command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().unwrap();
        await_page(port);
        let took = started.elapsed();
        killpg(Pid::from_raw(server.id() as i32), Signal::SIGKILL).unwrap();
        server.wait().unwrap();
        wait_until("the server has ended", || service::is_free(port));
        took
    }
}

pub fn await_page(port: u16) {
    let ask = || -> std::io::Result<String> {
        let (mut connection, mut page) = (TcpStream::connect(("localhost", port))?, String::new());
        write!(connection, "GET / HTTP/1.0\r\nHost: localhost:{port}\r\nAccept: text/html\r\n\r\n")?;
        connection.read_to_string(&mut page)?;
        Ok(page)
    };
    let mut page = String::new();
    // Vite opens its port once to see that it is free, and drops a connection that is made just then.
    wait_until("the app answers", || {
        page = ask().unwrap_or_default();
        !page.is_empty()
    });
    assert!(page.starts_with("HTTP/1.1 200") && page.contains("</html>"), "{page}");
}
