//! `gpuspend serve` as a child process.

use std::process::Command;

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use super::Sandbox;
use super::prometheus::client_builder;
use super::server::Server;

pub struct Served {
    pub url: String,
    pub client: Client,
    pub server: Server,
}

impl Served {
    /// It has read its window.
    pub fn ready(sandbox: &Sandbox, flags: &str) -> Self {
        let mut served = Self::start(sandbox, &mut Self::command(sandbox, flags));
        served.wait_for(|status| status["ready"] == true);
        served
    }

    pub fn command(sandbox: &Sandbox, flags: &str) -> Command {
        sandbox.command(&format!("serve --listen 127.0.0.1:0 {flags}"))
    }

    pub fn start(sandbox: &Sandbox, command: &mut Command) -> Self {
        let mut server = Server::of(command, sandbox.path("serve.log"));
        let url = server.wait_for(|log| Some(log.split_once("serving on ")?.1.split_once('\n')?.0.to_owned()));
        let client = client_builder().tls_certs_only([]).redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { url, client, server }
    }

    /// Until its status is as `is_so` wants it.
    pub fn wait_for(&mut self, is_so: impl Fn(&Value) -> bool) -> Value {
        let request = self.request("api/v1/status");
        let status = || serde_json::from_str(&request.try_clone()?.send().ok()?.text().ok()?).ok();
        self.server.wait_for(|_| status().filter(&is_so))
    }

    pub fn request(&self, target: &str) -> RequestBuilder {
        self.client.get(format!("{}/{target}", self.url))
    }

    /// The status and the body.
    pub fn get(&self, target: &str) -> (u16, String) {
        let response = self.request(target).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    /// The same, once the window that it needs has been read.
    pub fn settled(&self, target: &str) -> (u16, String) {
        let is_loading =
            |(status, body): &(u16, String)| *status == 202 || (*status == 503 && body.contains("still being read"));
        (0..100).map(|_| self.get(target)).find(|reply| !is_loading(reply)).unwrap()
    }

    /// The body of a good answer.
    #[track_caller]
    pub fn text(&self, target: &str) -> String {
        let (status, body) = self.settled(target);
        assert_eq!(status, 200, "{target}: {body}");
        body
    }

    #[track_caller]
    pub fn json(&self, route: &str) -> Value {
        serde_json::from_str(&self.text(&format!("api/v1/{route}"))).unwrap()
    }
}
