//! A real Chromium, driven by WebDriver. It can reach nothing but loopback.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::prometheus::client;
use super::repository;
use super::server::{Server, free_port};

const FLAGS: [&str; 7] = [
    "--headless",
    "--disable-background-networking",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1440,1000",
];

/// WebDriver's codes of keys.
pub const RIGHT: &str = "\u{e014}";
pub const SHIFT: &str = "\u{e008}";

pub struct Browser {
    session: String,
    driver: Server,
    folder: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let home = folder.path().to_str().unwrap();
        let mut driver =
            Server::start_with("chromedriver", &format!("--port={port}"), folder.path(), &[("HOME", home)]);
        driver.wait_for(|_| client().get(format!("http://127.0.0.1:{port}/status")).send().ok());
        // Chromium refuses to sandbox root.
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        let options = json!({
            "binary": repository().join(".servers/bin/chromium"),
            "args": FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")).collect::<Value>(),
        });
        let wanted = json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "ALL" } });
        let mut browser = Self { session: format!("http://127.0.0.1:{port}/session"), driver, folder };
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session = format!("{}/{}", browser.session, session["sessionId"].as_str().unwrap());
        browser.devtools(
            "Browser.setDownloadBehavior",
            json!({ "behavior": "allow", "downloadPath": browser.folder.path() }),
        );
        browser
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    pub fn url(&self) -> String {
        self.script("return location.href", &[]).as_str().unwrap().to_owned()
    }

    /// Clicks the link that has exactly these words.
    #[track_caller]
    pub fn follow(&self, words: &str) {
        self.post(&format!("{}/click", self.element("link text", words)), json!({}));
    }

    /// Clicks the first match of `selector`.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element("css selector", selector)), json!({}));
    }

    /// Gives the keyboard to the first match of `selector`, and types. A line break is the key Enter.
    #[track_caller]
    pub fn press(&self, selector: &str, keys: &str) {
        let send =
            || drop(self.post(&format!("{}/value", self.element("css selector", selector)), json!({ "text": keys })));
        if keys.ends_with('\n') { self.leave_by(send) } else { send() }
    }

    /// Does `action`, and waits for the page that it leads to.
    #[track_caller]
    pub fn leave_by(&self, action: impl FnOnce()) {
        self.script("window.isLeft = true", &[]);
        action();
        let is_next = || self.script("return !window.isLeft && document.readyState == 'complete'", &[]) == true;
        assert!((0..10_000).any(|_| is_next()), "{} was not left", self.url());
    }

    /// Moves the mouse over the first match of `selector`, to each share of its width. Its button is down in between.
    #[track_caller]
    pub fn drag(&self, selector: &str, shares: &[f64]) {
        let script = "const own = document.querySelector(arguments[0]); own.scrollIntoView({ block: 'center' });
            const box = own.getBoundingClientRect(); return [box.left, box.width, box.top + box.height / 2]";
        let [left, width, middle]: [f64; 3] = serde_json::from_value(self.script(script, &[selector])).unwrap();
        let to = |share: &f64| json!({ "type": "pointerMove", "x": (left + width * share) as u32, "y": middle as u32 });
        let mut actions: Vec<Value> = shares.iter().map(to).collect();
        if shares.len() > 1 {
            actions.insert(1, json!({ "type": "pointerDown", "button": 0 }));
            actions.push(json!({ "type": "pointerUp", "button": 0 }));
        }
        self.post("/actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }));
    }

    /// The text of each match of `selector`, as it is shown.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map(own => own.innerText)";
        serde_json::from_value(self.script(script, &[selector])).unwrap()
    }

    pub fn script(&self, script: &str, arguments: &[&str]) -> Value {
        self.post("/execute/sync", json!({ "script": script, "args": arguments }))
    }

    pub fn resize(&self, width: u32) {
        let metrics = json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// `media` is `screen` or `print`, and `theme` is `light` or `dark`.
    pub fn emulate(&self, media: &str, theme: &str) {
        let features = [json!({ "name": "prefers-color-scheme", "value": theme })];
        self.devtools("Emulation.setEmulatedMedia", json!({ "media": media, "features": features }));
    }

    /// Runs `script` in every later page, before that page's own.
    pub fn preload(&self, script: &str) {
        self.devtools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": script }));
    }

    /// All that the console has shown since the last call. A request that failed or was blocked is among it.
    pub fn console(&self) -> Vec<String> {
        let entries = self.post("/se/log", json!({ "type": "browser" }));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }

    pub fn downloaded(&mut self, name: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        self.driver.wait_for(|_| fs::metadata(&path).ok().filter(|metadata| metadata.len() > 0));
        path
    }

    fn devtools(&self, command: &str, parameters: Value) {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }));
    }

    #[track_caller]
    fn element(&self, using: &str, value: &str) -> String {
        let found = self.post("/element", json!({ "using": using, "value": value }));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let response = client().post(format!("{}{path}", self.session)).body(body.to_string()).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{path} {body}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }
}

impl Drop for Browser {
    /// Chromium would outlive its driver.
    fn drop(&mut self) {
        let _ = client().request(Method::DELETE, &self.session).send();
    }
}
