//! Every link keeps the window and the filters. This is the part of them that each endpoint can use.

use ledger::{Condition, Key};
use report::html::Link;

/// Whether `endpoint` is asked about the page's window. The others choose their own.
pub(crate) fn takes_window(endpoint: &str) -> bool {
    !matches!(endpoint, "statement" | "forecast")
}

/// `link` without what `endpoint` can't use, and the filters that this leaves out.
pub(crate) fn usable(endpoint: &str, link: &Link) -> (Link, Vec<(String, String)>) {
    let cluster = link.values("in").next().filter(|_| endpoint == "inspect");
    let takes = |key: &Key| endpoint != "estimate" && cluster.is_none() && request::takes_filter(endpoint, key);
    let is_used = |(name, value): &(String, String)| match &**name {
        // One that can't be read is passed on, to be refused by its name.
        "where" => value.parse::<Condition>().map_or(true, |condition| takes(&condition.key)),
        "cluster" => takes(&Key::Cluster),
        "namespace" => takes(&Key::Namespace),
        "selector" => takes(&Key::Label(String::new())),
        _ => true,
    };
    let (parameters, unused) = link.without(&["page", "in"]).parameters.into_iter().partition(is_used);
    let used = Link { parameters, ..link.clone() };
    let used = if takes_window(endpoint) { used } else { used.without(&Link::WINDOW) };
    (cluster.into_iter().fold(used, |used, cluster| used.with("cluster", cluster)), unused)
}
