//! A port-forward: a port on loopback that leads to one of a pod's.

use std::net::{Ipv4Addr, SocketAddr};

use k8s_openapi::api::core::v1::Pod;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::{Api, ApiError};

/// A port-forward. It closes when it is dropped.
pub struct Tunnel {
    /// The port on loopback.
    pub address: SocketAddr,
    accepting: JoinHandle<()>,
}

impl Tunnel {
    /// Forwards to `port` of `pod`.
    pub fn open(api: &Api, namespace: &str, pod: &str, port: u16) -> Result<Self, ApiError> {
        let (pods, pod) = (kube::Api::<Pod>::namespaced(api.client.clone(), namespace), pod.to_owned());
        let local = |error: std::io::Error| ApiError::Other(format!("no local port can be opened: {error}"));
        api.runtime.block_on(async {
            // A refusal is told here. Later ones only close a connection.
            let trial = tokio::time::timeout(api.shared.read_timeout, pods.portforward(&pod, &[port])).await;
            trial.map_err(|_| ApiError::Silent)??.abort();
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(local)?;
            let address = listener.local_addr().map_err(local)?;
            let accepting = tokio::spawn(async move {
                while let Ok((mut near, _)) = listener.accept().await {
                    let (pods, pod) = (pods.clone(), pod.clone());
                    // A session has one stream for each port, so each connection needs its own.
                    tokio::spawn(async move {
                        let mut session = pods.portforward(&pod, &[port]).await.ok()?;
                        near.set_nodelay(true).ok()?;
                        let copied = tokio::io::copy_bidirectional(&mut near, &mut session.take_stream(port)?).await;
                        session.abort();
                        copied.ok()
                    });
                }
            });
            Ok(Self { address, accepting })
        })
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}
