//! The launchd agent.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::manager::ask_manager;
use crate::result::Result;

/// `bootstrap` refuses a job that was only just booted out, and nothing says when that is over.
const LOAD_TRIES: usize = 20;
const LOAD_PAUSE: Duration = Duration::from_millis(250);

pub fn plist(label: &str, program: &str, errors: &str, env: &[(String, String)]) -> String {
    let variable = |(name, value): &(String, String)| {
        format!("    <key>{}</key><string>{}</string>\n", escaped(name), escaped(value))
    };
    let (program, variables) = (escaped(program), env.iter().map(variable).collect::<String>());
    let errors = escaped(errors);
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  <key>ProgramArguments</key><array><string>{program}</string><string>--launchd</string></array>
  <key>StandardErrorPath</key><string>{errors}</string>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <!-- Stacks must outlive the daemon, and must not be throttled as a background job is. -->
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"#
    )
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn domain() -> String {
    format!("gui/{}", nix::unistd::geteuid())
}

fn on_job(args: &[&str], label: &str) -> Result {
    ask_manager(Command::new("launchctl").args(args).arg(format!("{}/{label}", domain())))
}

pub fn load(label: &str, file: &Path) -> Result {
    let bootstrap = || ask_manager(Command::new("launchctl").arg("bootstrap").arg(domain()).arg(file));
    let tries = if unload(label).is_ok() { LOAD_TRIES } else { 1 };
    for _ in 1..tries {
        if bootstrap().is_ok() {
            return Ok(());
        }
        std::thread::sleep(LOAD_PAUSE);
    }
    bootstrap()
}

pub fn unload(label: &str) -> Result {
    on_job(&["bootout"], label)
}

pub fn find(label: &str) -> Result {
    on_job(&["print"], label)
}

pub fn kickstart(label: &str) -> Result {
    on_job(&["kickstart"], label)
}

pub fn terminate(label: &str) -> Result {
    on_job(&["kill", "SIGTERM"], label)
}
