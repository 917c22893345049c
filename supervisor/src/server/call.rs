//! One request being answered, and the steps that all requests share.

use ccam_protocol::{LaneId, Reply};

use super::Server;
use crate::actors::Ticket;
use crate::failure::{Result, internal};
use crate::host::{Host, no_such_lane};
use crate::lane::select;
use crate::requester::Requester;
use crate::verbs::Op;

pub struct Dispatch {
    pub server: Server,
    pub requester: Requester,
}

impl Dispatch {
    /// Nothing is answered for a lane until it has been recovered.
    pub async fn select(&self, name: &Option<String>) -> Result<LaneId> {
        let find = || {
            let name = name.clone();
            self.on_thread(move |host, requester| select::lane(host, requester, name.as_deref()))
        };
        let id = match find().await {
            Ok(id) => id,
            // Recovery may yet give a lane this name.
            Err(_) => {
                self.server.lanes.all_recovered().await?;
                find().await?
            }
        };
        self.server.lanes.recovered(id).await.map(|_| id)
    }

    pub async fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Host, &Requester) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (host, requester) = (self.server.host.clone(), self.requester.clone());
        tokio::task::spawn_blocking(move || work(&host, &requester)).await.map_err(internal)?
    }

    pub async fn perform(&self, lane: LaneId, op: Op, no_wait: bool) -> Result<Reply> {
        let ticket = self.server.lanes.submit(lane, op, self.requester.clone()).await?;
        if no_wait { Ok(Reply::Accepted { lane }) } else { self.redeem(lane, Some(ticket)).await }
    }

    pub async fn redeem(&self, lane: LaneId, ticket: Option<Ticket>) -> Result<Reply> {
        let lost =
            || self.server.host.record(lane).map_or(no_such_lane(lane), |_| internal("the lane's actor was restarted"));
        ticket.ok_or_else(lost)?.await.map_err(|_| lost())?
    }
}
