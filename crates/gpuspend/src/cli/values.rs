//! Parsers for the values of flags.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use model::Provider;

pub(super) fn provider(name: &str) -> Result<Provider, &'static str> {
    Provider::named(name.trim()).ok_or("give aws, gcp, azure or lambda")
}

pub(super) fn region(name: &str) -> Result<String, &'static str> {
    let is_plain =
        |name: &String| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    Some(name.trim().to_ascii_lowercase()).filter(is_plain).ok_or("give a region such as us-east-1")
}

pub(super) fn pause(text: &str) -> Result<Duration, &'static str> {
    duration(text).and_then(|duration| if duration.as_secs() > 0 { Ok(duration) } else { Err("give a second or more") })
}

/// `127.0.0.1:8080`, `localhost:8080` or `8080`; `:8080` is every interface.
pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let (host, port) = text.trim().rsplit_once(':').unwrap_or(("localhost", text.trim()));
    let ip = match host {
        "" => Some(Ipv4Addr::UNSPECIFIED.into()),
        "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
        _ => host.trim_matches(['[', ']']).parse().ok(),
    };
    ip.zip(port.parse().ok())
        .map(|(ip, port)| SocketAddr::new(ip, port))
        .ok_or("give an IP address and a port, such as 127.0.0.1:8080")
}

pub(super) fn host(name: &str) -> Result<String, &'static str> {
    let is_plain = |name: &&str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    };
    Some(name.trim()).filter(is_plain).map(str::to_owned).ok_or("give only a name, such as gpus.example.com")
}

/// `30`, `30s` or `1m30s`, up to an hour.
pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let spelled = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let duration = text.parse().ok().map(Duration::from_secs).or_else(spelled);
    duration.filter(|duration| duration.as_secs() <= 3600).ok_or("give up to an hour, as 30s or 2m")
}
