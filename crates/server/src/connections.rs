//! Connections, and the limits on their number and their time. `axum::serve` has no setting for these.

use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use app::{Error, Result};
use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tower::Layer;

use crate::connection_table::{ConnectionTable, IdleSince, MOST_CONNECTIONS};
use crate::limits::{ARRIVAL, LARGEST_HEAD, with_limits};

/// A connection is then asked to close, and has as long again to do so.
const LONGEST_CONNECTION: Duration = Duration::from_secs(120);

/// A server that answers in the background, for as long as this is kept.
pub struct Listening {
    /// The address that it listens on, with the port that the system chose for port 0.
    pub address: SocketAddr,
    _runtime: Runtime,
}

impl Listening {
    /// Serves `router` on `address`.
    pub fn start(address: SocketAddr, router: Router) -> Result<Self> {
        let failed = |error| Error::Failed(format!("can't listen on {address}: {error}"));
        let mut runtime = Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).max_blocking_threads(MOST_CONNECTIONS).enable_all().build();
        let runtime = runtime.map_err(failed)?;
        let listener = runtime.block_on(TcpListener::bind(address)).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        runtime.spawn(accept(listener, with_limits(router)));
        Ok(Self { address, _runtime: runtime })
    }
}

async fn accept(mut listener: TcpListener, router: Router) {
    let mut connections = ConnectionTable::default();
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        connections.make_room().await;
        let idle_since = IdleSince::now();
        let task = tokio::spawn(serve_connection(stream, router.clone(), idle_since.clone()));
        connections.add(task.abort_handle(), idle_since);
        // So that a request which has arrived is seen before a flood of connections can push it out.
        tokio::task::yield_now().await;
    }
}

async fn serve_connection(stream: TcpStream, router: Router, idle_since: IdleSince) {
    let service = Extension(idle_since).layer(router);
    let _ = stream.set_nodelay(true);
    let mut options = http1::Builder::new();
    options.timer(TokioTimer::new()).header_read_timeout(ARRIVAL).max_buf_size(LARGEST_HEAD);
    let mut connection = pin!(options.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
    if timeout(LONGEST_CONNECTION, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(LONGEST_CONNECTION, connection).await;
    }
}
