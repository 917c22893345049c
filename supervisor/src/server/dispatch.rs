//! Which code answers which request. A read is answered here or on a thread; a change goes to the lane's actor.

use ccam_protocol::{Code, Error, Listed, Notice, Prepared, ProfileAction, Reply, Request, StackState, request};
use ccam_state::Effect;

use super::call::Dispatch;
use super::stream::Stream;
use super::{Server, first_lane};
use crate::agents::ingest;
use crate::failure::{Result, internal};
use crate::host::Host;
use crate::requester::Requester;
use crate::stack::runtime;
use crate::undo::record;
use crate::verbs::{self, Op};

pub struct Answer {
    pub reply: Reply,
    pub stream: Option<Stream>,
}

impl Server {
    pub(super) async fn dispatch(self, request: Request, requester: Requester) -> Result<Answer> {
        Dispatch { server: self, requester }.answer(request).await
    }
}

impl Dispatch {
    async fn answer(&self, request: Request) -> Result<Answer> {
        let (host, lanes) = (&*self.server.host, &self.server.lanes);
        if !matches!(request, Request::Daemon(_) | Request::Down(_)) && !ingest::is_caught_up(host) {
            let host = self.server.host.clone();
            tokio::task::spawn_blocking(move || ingest::catch_up(&host)).await.map_err(internal)?;
        }
        let reply = match request {
            Request::Add(request) => self.add(request).await?,
            Request::Adopt(request) => {
                let admission =
                    self.on_thread(|host, requester| verbs::adopt::admission(host, requester, request)).await?;
                let lane = lanes.admit(admission, |()| None, self.requester.clone()).await?.0;
                self.on_thread(|host, _| {
                    host.tell_shells();
                    Ok(())
                })
                .await?;
                Reply::Lane(lane.into())
            }
            Request::List(request) => Reply::List(self.list(request).await?),
            Request::Show(request::Show { lane, brief }) => {
                let id = self.select(&lane).await?;
                let stack = lanes.observed(id).await?;
                Reply::Show(
                    self.on_thread(move |host, requester| verbs::show::run(host, requester, id, stack, brief))
                        .await?
                        .into(),
                )
            }
            Request::Path(target) => {
                let id = self.select(&target.lane).await?;
                Reply::Path { path: self.on_thread(move |host, _| host.record(id)).await?.lane.cwd }
            }
            Request::Set(request) => {
                let id = self.select(&request.lane).await?;
                Reply::Lane(
                    self.on_thread(move |host, requester| verbs::set::run(host, requester, id, &request)).await?.into(),
                )
            }
            Request::Clear(target) => {
                let id = self.select(&target.lane).await?;
                Reply::Lane(self.on_thread(move |host, _| verbs::set::clear(host, id)).await?.into())
            }
            Request::Preflight(request) => {
                let id = self.select(&request.lane).await?;
                self.on_thread(move |host, requester| verbs::preflight::run(host, requester, id, request.action))
                    .await?
            }
            Request::Reset(request) => {
                self.perform(self.select(&request.lane).await?, Op::Reset(request), false).await?
            }
            Request::Remove(request) if request.merged => self.remove_merged(request).await?,
            Request::Diff(request) => {
                let id = self.select(&request.lane).await?;
                let (diff, content) =
                    self.on_thread(move |host, requester| verbs::diff::run(host, requester, id, &request)).await?;
                let stream = diff.objects.is_some().then(|| Stream::Hold(content));
                return Ok(Answer { reply: Reply::Diff(diff), stream });
            }
            Request::Test(request) => self.test(request).await?,
            Request::Sync(request) => self.sync(request).await?,
            Request::Merge(request) => self.merge(request).await?,
            Request::Remove(request) => {
                self.perform(self.select(&request.lane).await?, Op::Remove(request), false).await?
            }
            Request::Undo(request) => self.undo(request).await?,
            Request::Gc(request) => {
                lanes.all_recovered().await?;
                Reply::Gc(self.on_thread(move |host, requester| verbs::gc::run(host, requester, &request)).await?)
            }
            Request::Repair(request) => self.repair(request).await?,
            Request::Forget(target) => {
                let id = self.select(&target.lane).await?;
                self.on_thread(move |host, requester| verbs::forget::check(host, requester, id)).await?;
                self.perform(id, Op::Forget, false).await?
            }
            Request::Up(request::Up { lane, build, no_wait }) => {
                self.perform(self.select(&lane).await?, Op::Up { build }, no_wait).await?
            }
            Request::Down(request) => self.down(request).await?,
            Request::Runtime(target) => {
                let id = self.select(&target.lane).await?;
                let runtime = self.on_thread(move |host, requester| runtime::observe(host, requester, id)).await?;
                lanes.recovered(id).await?.compare(runtime.healthy);
                Reply::Runtime(runtime.into())
            }
            Request::Logs(request) => return self.logs(request).await,
            Request::Hook(request::Hook { name, lane, args, no_wait }) => {
                let op = Op::Hook { hook: verbs::hook::parse(&name)?, args };
                self.perform(self.select(&lane).await?, op, no_wait).await?
            }
            Request::Env(target) => {
                let (id, lanes) = (self.select(&target.lane).await?, lanes.clone());
                let (variables, notices) = self
                    .on_thread(move |host, requester| verbs::env::run(host, requester, &lanes, id, target.lenient))
                    .await?;
                Reply::Env { variables, notices }
            }
            Request::Run(target) => {
                let (id, lanes) = (self.select(&target.lane).await?, lanes.clone());
                let seen = lanes.recovered(id).await?;
                let stack = if seen.is_installing { StackState::Installing } else { seen.state };
                Reply::Launch(
                    self.on_thread(move |host, requester| verbs::run::run(host, requester, &lanes, id, stack)).await?,
                )
            }
            Request::Trust(request) => self.trust(request).await?,
            Request::Profile(request) if request.run && request.action == ProfileAction::Check => {
                super::trial::run(self.server.host.clone(), lanes.clone(), self.requester.clone(), request).await?
            }
            Request::Profile(request) => {
                let writes = request.action == ProfileAction::Init && !request.dry_run;
                let reply = self.on_thread(|host, requester| verbs::profile::run(host, requester, request)).await?;
                if let (true, Reply::ProfileMade(made)) = (writes, &reply) {
                    first_lane::prepare(self.server.host.clone(), self.requester.clone(), made.dir.clone()).await;
                }
                reply
            }
            Request::Sessions(target) => {
                let id = self.select(&target.lane).await?;
                Reply::Sessions(self.on_thread(move |host, _| verbs::sessions::run(host, id)).await?)
            }
            Request::Purge(request) => {
                let id = self.select(&request.lane).await?;
                Reply::Purged(self.on_thread(move |host, _| verbs::purge::run(host, id, &request)).await?)
            }
            Request::Vacuum(_) => Reply::Vacuumed(self.on_thread(|host, _| verbs::vacuum::run(host)).await?),
            Request::Events(target) => {
                let events = host.events.subscribe();
                let lane = if target.lane.is_some() { Some(self.select(&target.lane).await?) } else { None };
                return Ok(Answer {
                    reply: Reply::Subscribed {},
                    stream: Some(Stream::Events { events, lane, git: target.git.then(|| self.server.host.clone()) }),
                });
            }
            Request::Doctor(_) => {
                lanes.all_recovered().await?;
                self.on_thread(verbs::doctor::run).await?
            }
            Request::Daemon(_) => Reply::Daemon(self.on_thread(|host, _| verbs::daemon::status(host)).await?),
        };
        Ok(Answer { reply, stream: None })
    }

    async fn add(&self, request: request::Add) -> Result<Reply> {
        self.server.lanes.all_recovered().await?;
        let wait = request.wait;
        let lanes = self.server.lanes.clone();
        if request.dry_run {
            return self
                .on_thread(move |host, requester| verbs::add::examine(host, requester, request)?.plan(host, &lanes))
                .await
                .map(Reply::Plan);
        }
        let admission = self
            .on_thread(move |host, requester| {
                verbs::add::examine(host, requester, request)?.admission(host, requester, &lanes)
            })
            .await?;
        let (lane, ticket) =
            self.server.lanes.admit(admission, |work| Some(Op::Add(work.into())), self.requester.clone()).await?;
        if wait {
            return self.redeem(lane.id, ticket).await;
        }
        Ok(Reply::Prepared(
            Prepared {
                lane,
                head: None,
                from_spare: false,
                runtime: None,
                saved: None,
                review: None,
                notices: Vec::new(),
            }
            .into(),
        ))
    }

    async fn trust(&self, request: request::Trust) -> Result<Reply> {
        let id = match self.select(&request.lane).await {
            Err(_) if request.lane.is_none() => None,
            id => Some(id?),
        };
        let sets_up = id.filter(|_| request.set_up && !request.revoke);
        let trusted = self.on_thread(move |host, requester| verbs::trust::run(host, requester, id, &request)).await?;
        match sets_up {
            Some(lane) => self.perform(lane, Op::SetUp, false).await,
            None => {
                if let Some(profile) = trusted.profile.clone().filter(|_| id.is_none()) {
                    first_lane::prepare(self.server.host.clone(), self.requester.clone(), profile).await;
                }
                Ok(Reply::Trusted(trusted))
            }
        }
    }

    async fn list(&self, request: request::List) -> Result<Vec<Listed>> {
        let (stacks, recovering) = self.server.lanes.all_observed().await?;
        self.on_thread(move |host, requester| verbs::list::run(host, requester, &request, &stacks, &recovering)).await
    }

    async fn undo(&self, request: request::Undo) -> Result<Reply> {
        let lanes = &self.server.lanes;
        lanes.all_recovered().await?;
        if request.list {
            return self.on_thread(|host, _| record::list(host)).await.map(Reply::Records);
        }
        let name = request.record.clone();
        let choose = move |host: &Host, _: &Requester| {
            verbs::undo::choose(host, name.as_deref()).map(|record| (host.record(record.lane).is_ok(), record))
        };
        let (lane_exists, record) = self.on_thread(choose).await?;
        let id = record.id;
        if let Some(Effect::Taken(taking)) = self.on_thread(move |host, _| verbs::undo::effect_of(host, id)).await? {
            let put_back = self.on_thread(move |host, requester| {
                verbs::undo::check_consent(host, requester, &request, &record, None)?;
                verbs::undo_take::run(host, requester, &record, &taking)
            });
            return put_back.await.map(Reply::Outcomes);
        }
        let (lane, repositories) = (record.lane, lanes.clone());
        if lane_exists {
            return self.perform(lane, Op::Undo(id, Some(request)), false).await;
        }
        let admission = self.on_thread(move |host, requester| {
            verbs::undo::check_consent(host, requester, &request, &record, None)?;
            verbs::undo::admission(host, requester, &repositories, id)
        });
        let first = move |()| Some(Op::Undo(id, None));
        self.redeem(lane, lanes.admit(admission.await?, first, self.requester.clone()).await?.1).await
    }

    /// One lane that cannot be repaired does not keep the others from it.
    async fn repair(&self, request::Repair { lane, repo }: request::Repair) -> Result<Reply> {
        let found = self.on_thread(move |_, requester| verbs::repair::Found::at(requester, repo.as_deref())).await?;
        let lanes = match lane {
            Some(_) => vec![self.select(&lane).await?],
            None => self.server.lanes.all_recovered().await?.into_keys().collect(),
        };
        let mut notices = Vec::new();
        if let Some(found) = found.clone() {
            notices = self.on_thread(move |host, requester| verbs::repair::records(host, requester, &found)).await?;
        }
        let mut failure: Option<Error> = None;
        for lane in lanes {
            match self.perform(lane, Op::Repair(found.clone()), false).await {
                Ok(Reply::Repaired { notices: more }) => notices.extend(more),
                Ok(_) => {}
                Err(error) => {
                    let earlier = failure.replace(error);
                    notices.extend(earlier.map(|earlier| Notice { warning: true, message: earlier.message }));
                }
            }
        }
        match failure {
            Some(error) => Err(Error { notices, ..error }),
            None => Ok(Reply::Repaired { notices }),
        }
    }

    async fn down(&self, request: request::Down) -> Result<Reply> {
        if !request.all {
            return self.perform(self.select(&request.lane).await?, Op::Down, false).await;
        } else if request.lane.is_some() {
            return Err(Error::new(Code::Usage, "both a lane and `all` were given").hint("give one of them"));
        }
        let mut tickets = Vec::new();
        for lane in self.server.lanes.all_recovered().await?.into_keys() {
            tickets.push((lane, self.server.lanes.submit(lane, Op::Down, self.requester.clone()).await.ok()));
        }
        let mut stopped = self.on_thread(verbs::down::stacks_without_lanes).await?;
        let mut failure = None;
        for (lane, ticket) in tickets {
            match self.redeem(lane, ticket).await {
                Ok(Reply::Down { lanes }) => stopped.extend(lanes),
                Err(error) if error.code != Code::NoLane => failure = Some(error),
                _ => {}
            }
        }
        failure.map_or(Ok(Reply::Down { lanes: stopped }), Err)
    }

    async fn logs(&self, request: request::Logs) -> Result<Answer> {
        let (mut events, id) = (self.server.host.events.subscribe(), self.select(&request.lane).await?);
        let is_starting = request.follow && self.server.is_starting_in_a_slot(id, &mut events).await?;
        self.on_thread(move |host, _| {
            let (follower, logs) = verbs::logs::run(host, id, &request, is_starting)?;
            let stream = request.follow.then(|| Stream::logs(events, id, follower)).transpose()?;
            Ok(Answer { reply: Reply::Logs(logs), stream })
        })
        .await
    }
}
