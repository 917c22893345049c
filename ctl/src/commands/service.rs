use std::path::Path;

use ccam_protocol::{Code, Error};
use serde_json::json;

use crate::context::Context;
use crate::render::{Line, message};
use crate::result::Result;
use crate::service::{Manager, Service};
use crate::site::Site;
use crate::{launch, programs};

const EXAMPLES: &str = "\
Examples:
  ccamctl service install
  ccamctl service print";

/// Run the daemon as a systemd or launchd user service
///
/// Each root has a unit of its own. Stacks keep running when it is stopped, restarted or removed.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Write the unit, enable it and start it
    #[command(after_help = "Examples:\n  ccamctl service install")]
    Install,
    /// Stop the daemon and remove the unit; it then starts on demand again
    #[command(after_help = "Examples:\n  ccamctl service uninstall")]
    Uninstall,
    /// Print the unit that `install` would write
    #[command(after_help = "Examples:\n  ccamctl service print --manager launchd")]
    Print {
        /// [default: this system's]
        #[arg(long)]
        manager: Option<Manager>,
    },
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let site = cx.site()?;
        let Service { name, file, .. } = &site.service;
        match self.action {
            Action::Install => {
                install(&site)?;
                cx.ui.answer_with(json!({ "name": name, "path": file }), |ui| {
                    ui.out.line(Line::from(format!("Installed and started {name}, in {}", file.display())));
                    if Manager::NATIVE == Manager::Systemd {
                        ui.err.line(Line::from("To keep stacks running after you log out: loginctl enable-linger"));
                    }
                });
            }
            Action::Uninstall => {
                let was_installed = site.service.is_installed();
                // The file goes whatever the manager says, since the manager may be what is gone.
                let complaint = was_installed.then(|| site.service.disable().err()).flatten();
                if was_installed {
                    remove(&site.service)?;
                }
                cx.ui.answer_with(json!({ "name": name, "path": file, "was_installed": was_installed }), |ui| {
                    ui.err.lines(complaint.iter().flat_map(|error| message::warning(&error.message)));
                    let said = if was_installed {
                        format!("Removed {name}. Stacks keep running.")
                    } else {
                        "No service was installed.".into()
                    };
                    ui.out.line(Line::from(said));
                });
            }
            Action::Print { manager } => {
                let service = Service::of(manager.unwrap_or(Manager::NATIVE), &site.root, cx.env());
                let text = service.definition(&programs::daemon()?, &site.daemon_env)?;
                let data = json!({ "name": service.name, "path": service.file, "text": text });
                cx.ui.answer_with(data, |ui| text.lines().for_each(|line| ui.out.data(line)));
            }
        }
        Ok(())
    }
}

fn install(site: &Site) -> Result {
    let (service, was_installed) = (&site.service, site.service.is_installed());
    let definition = service.definition(&programs::daemon()?, &site.daemon_env)?;
    let folder = service.file.parent().unwrap_or(&service.file);
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(&service.file, definition))
        .map_err(failed("write", &service.file))?;
    let started = service.enable().and_then(|()| launch::stop(site)).and_then(|_| launch::start_service(site));
    if started.is_err() && !was_installed {
        let _ = service.disable();
        remove(service)?;
    }
    started
}

fn remove(service: &Service) -> Result {
    std::fs::remove_file(&service.file).map_err(failed("delete", &service.file))?;
    let _ = service.forget();
    Ok(())
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::new(Code::Io, format!("cannot {verb} {}: {cause}", path.display()))
}
