//! What the handlers share, and what one HTTP request has.

use std::sync::Arc;
use std::time::Duration;

use app::{App, Error, Result, Session};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use report::dashboard::Frame;
use report::documents::Document;
use report::html::Link;
use request::Request;

use crate::access::Access;
use crate::reply::{Reply, plain};

const CACHED_BYTES: u64 = 32 << 20;
const CACHE_IDLE_TIME: Duration = Duration::from_secs(600);

pub(crate) struct Server {
    pub app: App,
    pub access: Access,
    /// By URL, by the version of the data, and by the teams that are shown.
    replies: Cache<(String, Vec<u64>, VisibleTeams), Reply>,
}

/// None for all.
type VisibleTeams = Option<Vec<String>>;

/// A URL, and what its caller may see.
#[derive(Clone)]
pub(crate) struct Visit {
    pub link: Link,
    pub visible_teams: VisibleTeams,
}

/// One HTTP request.
pub(crate) struct Exchange<'a> {
    pub server: &'a Server,
    /// Its URL.
    pub current_url: Link,
    pub session: Session,
}

impl Server {
    pub fn new(app: App, access: Access) -> Self {
        let weigh =
            |(url, ..): &(String, _, _), reply: &Reply| (url.len() + reply.size()).try_into().unwrap_or(u32::MAX);
        let replies = Cache::builder().max_capacity(CACHED_BYTES).weigher(weigh).time_to_idle(CACHE_IDLE_TIME);
        // The default policy would keep the pages of earlier reads, which were asked for more often.
        let replies = replies.eviction_policy(EvictionPolicy::lru()).build();
        Self { app, access, replies }
    }

    /// Runs `answer` on a thread that may block. It waits at most `timeout` for a window's first read.
    pub async fn exchange(
        self: Arc<Self>,
        Visit { link: current_url, visible_teams }: Visit,
        timeout: Duration,
        answer: impl FnOnce(&mut Exchange) -> Response + Send + 'static,
    ) -> Response {
        let work = tokio::task::spawn_blocking(move || {
            let mut exchange = Exchange { server: &self, current_url, session: Session::new(timeout) };
            exchange.session.visible_teams = visible_teams;
            let response = answer(&mut exchange);
            (exchange.session.freshness.age.map(|age| [("gpuspend-age", age)]), response).into_response()
        });
        let failed = |_| plain(StatusCode::INTERNAL_SERVER_ERROR, "gpuspend failed on this request. Its log has more.");
        work.await.unwrap_or_else(failed)
    }
}

impl Exchange<'_> {
    pub fn execute(&mut self, request: &Request) -> Result<Document> {
        self.server.app.execute(request, &mut self.session)
    }

    /// The document of `request`, as the type that it is known to have.
    pub fn document<D: TryFrom<Document, Error = &'static str>>(&mut self, request: &Request) -> Result<D> {
        self.execute(request)?.try_into().map_err(Error::failed)
    }

    /// `reply` as a response. A page loads itself again after `reload`.
    pub fn response(&self, reply: Reply, reload: Option<Duration>) -> Response {
        reply.into_response(&Frame {
            current_url: &self.current_url,
            freshness: &self.session.freshness,
            visible_teams: self.session.visible_teams.as_deref(),
            reload_seconds: reload.map(|wait| wait.as_secs()),
        })
    }

    /// What `make` gives. It runs once for this URL until the data of `request` is read again. An error is not kept.
    pub fn cached(&mut self, request: &Request, make: impl FnOnce(&mut Self) -> Result<Reply>) -> Result<Reply> {
        let server = self.server;
        match server.app.data_version(request, &mut self.session)? {
            Some(version) => server
                .replies
                .try_get_with((self.current_url.to_string(), version, self.session.visible_teams.clone()), || {
                    make(self)
                })
                .map_err(Arc::unwrap_or_clone),
            None => make(self),
        }
    }
}

/// A URL's path without its first slash, and its parameters.
pub(crate) fn link(uri: &Uri) -> Link {
    let parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    Link { path: uri.path().strip_prefix('/').unwrap_or(uri.path()).to_owned(), parameters }
}
