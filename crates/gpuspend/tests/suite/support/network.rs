//! A stand-in for a cluster's pod network and its kubelets, which can't run without a container engine.
//!
//! The real API server sends what it proxies through this, as it would through Konnectivity. Each pod's address leads
//! to a server on loopback.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};

use super::certificates::CERTIFICATES;

const KUBELET_PORT: &str = ":10250";

/// Ports on loopback, by a pod's address and by its name.
type Routes = Arc<Mutex<BTreeMap<String, u16>>>;

pub struct Network {
    routes: Routes,
    runtime: Runtime,
}

impl Network {
    pub fn start(socket: &Path) -> Self {
        let (routes, runtime) =
            (Routes::default(), Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());
        let (listener, known) = (runtime.block_on(async { UnixListener::bind(socket) }).unwrap(), routes.clone());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(connect(stream, known.clone()));
            }
        });
        Self { routes, runtime }
    }

    /// Gives the pod `name` an address that leads to `port`.
    pub fn attach(&self, name: &str, port: u16) -> String {
        let mut routes = self.routes.lock().unwrap();
        let address = format!("192.0.2.{}", 10 + routes.len());
        routes.extend([(name.to_owned(), port), (address.clone(), port)]);
        address
    }

    /// A port that ends TLS, and passes on to `port` only the connections whose first request has `header`.
    pub fn guard(&self, port: u16, header: String) -> u16 {
        let listener = self.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port_number = listener.local_addr().unwrap().port();
        self.runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let header = header.clone();
                tokio::spawn(async move {
                    let mut near = tls().accept(stream).await.ok()?;
                    let head = head(&mut near).await?;
                    if !head.contains(&header) {
                        return near.write_all(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n").await.ok();
                    }
                    let mut far = TcpStream::connect(("127.0.0.1", port)).await.ok()?;
                    near.get_ref().0.set_nodelay(true).and(far.set_nodelay(true)).ok()?;
                    far.write_all(head.as_bytes()).await.ok()?;
                    copy_bidirectional(&mut near, &mut far).await.ok().map(drop)
                });
            }
        });
        port_number
    }
}

async fn connect(mut near: UnixStream, routes: Routes) -> Option<()> {
    let head = head(&mut near).await?;
    let target = head.split(' ').nth(1)?;
    let port = routes.lock().unwrap().get(target.split(':').next()?).copied();
    if port.is_none() && !target.ends_with(KUBELET_PORT) {
        return near.write_all(b"HTTP/1.1 502 Bad Gateway\r\n\r\n").await.ok();
    }
    near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
    let Some(port) = port else { return forward_port(near, routes).await };
    copy_bidirectional(&mut near, &mut TcpStream::connect(("127.0.0.1", port)).await.ok()?).await.ok().map(drop)
}

/// What a kubelet does for `/portForward/NAMESPACE/POD?port=PORT`, over a WebSocket.
async fn forward_port(near: UnixStream, routes: Routes) -> Option<()> {
    let mut target = None;
    let agree = |request: &Request, mut response: Response| {
        let port = request.uri().query().and_then(|query| query.rsplit('=').next()?.parse::<u16>().ok());
        target = request.uri().path().rsplit('/').next().map(str::to_owned).zip(port);
        response.headers_mut().insert("Sec-WebSocket-Protocol", "v4.channel.k8s.io".parse().unwrap());
        Ok(response)
    };
    let mut socket = tokio_tungstenite::accept_hdr_async(tls().accept(near).await.ok()?, agree).await.ok()?;
    let (pod, port) = target?;
    for channel in [0, 1] {
        socket.send(Message::binary([&[channel][..], &port.to_le_bytes()].concat())).await.ok()?;
    }
    let port = *routes.lock().unwrap().get(&pod)?;
    let far = TcpStream::connect(("127.0.0.1", port)).await.ok()?;
    far.set_nodelay(true).ok()?;
    let ((mut sink, mut messages), (mut from_pod, mut to_pod)) = (socket.split(), far.into_split());
    tokio::spawn(async move {
        while let Some(Ok(Message::Binary(bytes))) = messages.next().await {
            to_pod.write_all(&bytes[1..]).await.ok()?;
        }
        Some(())
    });
    let mut buffer = vec![0; 1 << 15];
    loop {
        let count = from_pod.read(&mut buffer[1..]).await.ok().filter(|count| *count > 0)?;
        sink.send(Message::binary(buffer[..=count].to_vec())).await.ok()?;
    }
}

/// A request up to its body.
async fn head(stream: &mut (impl AsyncReadExt + Unpin)) -> Option<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await.ok()?);
    }
    String::from_utf8(head).ok()
}

fn tls() -> TlsAcceptor {
    let (certificate, key) = &CERTIFICATES.server;
    let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
    #[expect(deprecated, reason = "it takes the provider that the product uses")]
    let config = ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap());
    Arc::new(config.unwrap()).into()
}
