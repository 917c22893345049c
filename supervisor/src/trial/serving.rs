//! Whether a lane's running stack serves.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ccam_protocol::{Hook, Problem, ProblemKind};
use regex_lite::Regex;

use super::page::{self, Answer};
use super::sheet::{DECLARE_IT, SEARCHED_LINES, Sheet, error, telling_lines, warning};
use super::watch::{self, Phase};
use crate::failure::{Context, Result};
use crate::job::Job;
use crate::lane::log_tail;
use crate::profile::{Profile, pattern};

/// A development server may build the first page only when it is asked for, which takes longer than its start.
const PAGE_PATIENCE: u32 = 3;
/// For the ports after the first, which need not speak HTTP.
const SIDE_PATIENCE: Duration = Duration::from_secs(3);
const API_PAGES: [&str; 2] = ["/health", "/docs"];
const RETRY: Duration = Duration::from_millis(200);

static PORT_IN_USE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)address already in use|EADDRINUSE|port \d+ (is|was) already in use"));

/// Asks for each port's first page, and notes what the stack holds by then.
pub fn look(job: &Job, sheet: &mut Sheet) -> Result<()> {
    let lane = job.usable_lane()?;
    let profile = Profile::require(&lane)?;
    let (Some(stack), Some(dir)) = (job.host.stack(&lane), job.host.slot_dir(&lane)) else { return Ok(()) };
    let has_died = || {
        stack
            .services()
            .unwrap_or_default()
            .into_iter()
            .find(|it| !it.alive && !it.exit.is_some_and(|exit| exit.success()))
    };
    let has_own_check = profile.script(Hook::Health).is_some();
    sheet.pages.clear();
    for (place, (name, port)) in lane.ports.iter().enumerate() {
        let must_answer = place == 0 && !has_own_check;
        let is_an_app = must_answer || stack.services().unwrap_or_default().iter().any(|service| service.name == *name);
        let patience = if is_an_app { profile.keys.health_timeout * PAGE_PATIENCE } else { SIDE_PATIENCE };
        let deadline = Instant::now() + profile.keys.health_timeout;
        // A container's port is open before the server in it is, and Nuxt says 503 while it starts.
        let may_be_starting = |answer: &Answer| match answer {
            Answer::NoHttp(_) => must_answer,
            Answer::Page { status, .. } => (502..=504).contains(status),
            Answer::Elsewhere(_) => false,
        };
        let ask = || loop {
            let answer = page::get(&lane, *port, "/", patience);
            if !may_be_starting(&answer)
                || Instant::now() > deadline
                || job.interrupt.is_raised()
                || has_died().is_some()
            {
                break answer;
            }
            std::thread::sleep(RETRY);
        };
        let answer = watch::during(job, Phase::Running, &mut sheet.seen, ask);
        // A server that never got going would only make each later step wait as long again.
        sheet.is_stuck |= must_answer && may_be_starting(&answer);
        let services = stack.services().unwrap_or_default();
        let service = services.iter().find(|it| it.name == *name).or(services.first());
        let log = service.map(|it| telling_lines(&dir.log(&it.name))).unwrap_or_default();
        if let Answer::Page { status, .. } = answer {
            sheet.pages.push((name.clone(), status));
        }
        let Some(mut problem) = judge_page(name, answer, must_answer) else { continue };
        // Behind a front end, nobody opens an API's `/`, and some keep it for a build of that front end.
        let answers =
            |path: &&&str| matches!(page::get(&lane, *port, path, patience), Answer::Page { status: 200, .. });
        if place > 0
            && problem.kind == Some(ProblemKind::NotServing)
            && let Some(path) = API_PAGES.iter().find(answers)
        {
            problem.error = false;
            problem.message += &format!(", though {path} works");
        }
        sheet.problems.push(Problem { log, ..problem });
    }
    if let Some(dead) = has_died() {
        let problem =
            error(ProblemKind::Failed, format!("the service {} has exited", dead.name), "mend what the log shows");
        sheet.problems.push(Problem { log: telling_lines(&dir.log(&dead.name)), ..problem });
    }
    for service in stack.services().unwrap_or_default() {
        let mut log = log_tail::end_of(&dir.log(&service.name), SEARCHED_LINES);
        log.retain(|line| PORT_IN_USE.is_match(line));
        if !log.is_empty() {
            let fact = format!("the service {} wanted a port that was taken", service.name);
            sheet.problems.push(Problem {
                log: log.into_iter().take(3).collect(),
                ..error(ProblemKind::SharedPort, fact, DECLARE_IT)
            });
        }
    }
    let others = stack.other_ports(&Vec::from_iter(lane.ports.values().copied())).to("look at the lane's ports")?;
    sheet.seen.side_ports = others.into_iter().map(|(port, holder)| (port, holder.name)).collect();
    Ok(())
}

fn judge_page(name: &str, answer: Answer, must_answer: bool) -> Option<Problem> {
    use ProblemKind::{NotServing, SharedPort};
    Some(match answer {
        Answer::Page { status: status @ 500.., path } => {
            error(NotServing, format!("{name} answers {path} with status {status}"), "mend what the log shows")
        }
        Answer::Page { status: status @ (400 | 403 | 421), path } if must_answer => error(
            NotServing,
            format!("{name} refuses {path} with status {status}"),
            "have the app allow the host name in $LANE_HOST; if the refusal is meant, write a health.sh",
        ),
        Answer::Page { status: 404, path } if must_answer => warning(
            NotServing,
            format!("{name} answers {path} with status 404"),
            "that is usual for an API; for a site, check that boot.sh starts the right server",
        ),
        Answer::Elsewhere(port) => error(
            SharedPort,
            format!("{name} sends the browser to port {port}, which is not the lane's"),
            "set the app's own URL in lane.env, as in APP_URL=http://${LANE_HOST}:${WEB_PORT}",
        ),
        Answer::NoHttp(cause) if must_answer => error(
            NotServing,
            format!("{name} gives no HTTP answer: {cause}"),
            "mend what the log shows; if it is no HTTP server, write a health.sh that checks it",
        ),
        Answer::Page { .. } | Answer::NoHttp(_) => return None,
    })
}
