//! A stand-in that sits before a real server, to inject faults and to watch the requests.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use reqwest::blocking::Client;
use tiny_http::{Header, Response, Server};

use super::prometheus::{Prometheus, client};

/// A request, and the real answer to it, which a test may change.
pub struct Exchange {
    pub is_remote_read: bool,
    /// The request's body, decompressed.
    pub request: String,
    pub method: String,
    /// The request's path and query.
    pub path: String,
    /// The request's headers, by their names in lower case.
    pub sent: BTreeMap<String, String>,
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl Exchange {
    pub fn answer(&mut self, status: u16, content_type: &str, body: &str) {
        (self.status, self.headers, self.body) = (status, vec![("Content-Type", content_type.to_owned())], body.into());
    }

    pub fn header(&self, name: &str) -> &str {
        self.sent.get(name).map_or("", String::as_str)
    }

    pub fn body_has(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(text)
    }
}

pub struct Proxy {
    pub url: String,
    server: Arc<Server>,
    most_at_once: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn before(prometheus: &Prometheus, meddle: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        Self::to(&prometheus.url, client(), meddle)
    }

    pub fn to(upstream: &str, client: Client, meddle: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let proxy = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            most_at_once: Arc::default(),
        };
        let (upstream, most_at_once) = (upstream.to_owned(), proxy.most_at_once.clone());
        thread::spawn(move || {
            let at_once = AtomicUsize::new(0);
            let serve = |mut request: tiny_http::Request| {
                most_at_once.fetch_max(at_once.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
                let mut body = Vec::new();
                Read::read_to_end(request.as_reader(), &mut body).unwrap();
                let sent: BTreeMap<String, String> = request
                    .headers()
                    .iter()
                    .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()))
                    .collect();
                // A client that takes it for a forward proxy sends the whole URL.
                let path = request
                    .url()
                    .strip_prefix("http://")
                    .map_or(request.url(), |rest| &rest[rest.find('/').unwrap()..]);
                let forwarded = client.request(request.method().as_str().parse().unwrap(), format!("{upstream}{path}"));
                let passed = sent.iter().filter(|(name, _)| ["content-type", "authorization"].contains(&name.as_str()));
                let forwarded = passed.fold(forwarded, |forwarded, (name, value)| forwarded.header(name, value));
                let answer = forwarded.body(body.clone()).send().unwrap();
                let mut exchange = Exchange {
                    is_remote_read: request.url().ends_with("/read"),
                    request: String::from_utf8_lossy(&snap::raw::Decoder::new().decompress_vec(&body).unwrap_or(body))
                        .into_owned(),
                    method: request.method().to_string(),
                    path: request.url().to_owned(),
                    sent,
                    status: answer.status().as_u16(),
                    headers: vec![(
                        "Content-Type",
                        answer.headers().get("Content-Type").map_or("", |header| header.to_str().unwrap()).to_owned(),
                    )],
                    body: answer.bytes().unwrap().to_vec(),
                };
                meddle(&mut exchange);
                let mut response = Response::from_data(exchange.body).with_status_code(exchange.status);
                exchange
                    .headers
                    .iter()
                    .for_each(|(name, value)| response.add_header(Header::from_bytes(*name, value.as_str()).unwrap()));
                at_once.fetch_sub(1, Ordering::SeqCst);
                let _ = request.respond(response);
            };
            thread::scope(|scope| server.incoming_requests().for_each(|request| drop(scope.spawn(|| serve(request)))));
        });
        proxy
    }

    pub fn most_at_once(&self) -> usize {
        self.most_at_once.load(Ordering::SeqCst)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
