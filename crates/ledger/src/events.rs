//! What befell some pods and their nodes.

use model::{Millis, Name, Outcome, Pod, Span, Spans, Time};

use crate::Part;

/// Something that happened at a moment, or lasted a while.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    /// When. It is empty for a moment.
    pub span: Span,
    /// What kind of thing it was.
    pub kind: &'static str,
    /// The pod or node.
    pub place: Name,
    /// A reason or a code.
    pub detail: String,
}

/// A crash loop shows between its restarts, and is one event.
const LONGEST_PAUSE: Millis = Millis(3 * Millis::STEP.0);

/// The events of `parts` within `window`, in order.
pub fn events(parts: &[Part], window: Span) -> Vec<Event> {
    let pods = parts.iter().flat_map(|part| &part.pods).flat_map(|pod| of_pod(pod, window));
    let mut events: Vec<Event> = parts.iter().flat_map(|part| of_node(part, window)).chain(pods).collect();
    events.sort();
    events.dedup();
    events
}

fn of_node(part: &Part, window: Span) -> Vec<Event> {
    let (node, mut events) = (part.node_ledger.node, Vec::new());
    // What ended a pod may be recorded just after it.
    let near: Spans = part.time().iter().map(|span| span.widened(Millis::STEP)).collect();
    let mut add = |kind, spans: &Spans, detail: String| {
        let nearby = spans.iter().filter(|span| near.overlaps(*span));
        events.extend(nearby.map(|span| Event { span, kind, place: node.name.clone(), detail: detail.clone() }));
    };
    add("node-not-ready", &node.health.not_ready, String::new());
    add("node-cordoned", &node.health.cordoned, String::new());
    for (span, share) in &node.health.withheld {
        add("gpus-not-offered", &(*span).into(), format!("{:.0}% of them", share * 100.0));
    }
    for (index, device) in node.devices.iter().enumerate() {
        for (code, spans) in device.errors.iter().flatten() {
            add("xid", &spans.intersect(&part.time_on(index)), format!("{code} on {}", device.gpu));
        }
    }
    let edges = [("node-added", node.life.start), ("node-removed", node.life.end)];
    let seen = edges.into_iter().filter(|(_, time)| is_inside(*time, window) && near.around(*time).is_some());
    events.extend(seen.map(|(kind, time)| moment(time, kind, &node.name, "")));
    events
}

fn of_pod(pod: &Pod, window: Span) -> Vec<Event> {
    let (app_metrics, mut events) = (&pod.app_metrics, Vec::new());
    let started = is_inside(pod.bound.start, window) || pod.created.is_some();
    events.extend(started.then(|| moment(pod.bound.start, "pod-started", &pod.name, "")));
    let end = match pod.outcome {
        Outcome::Unfinished => is_inside(pod.bound.end, window).then_some("pod-gone"),
        Outcome::Succeeded => Some("pod-succeeded"),
        Outcome::Failed => Some("pod-failed"),
        Outcome::Disrupted => Some("pod-disrupted"),
    };
    events.extend(end.map(|kind| moment(pod.bound.end, kind, &pod.name, "")));
    let lasting = |span, kind, detail: &str| Event { span, ..moment(span.start, kind, &pod.name, detail) };
    for (reason, spans) in &app_metrics.waits {
        events.extend(
            spans
                .joined_across(|gap| gap.length() <= LONGEST_PAUSE)
                .iter()
                .map(|span| lasting(span, "waiting", reason)),
        );
    }
    for close in app_metrics.restarts.chunk_by(|a, b| *b - *a <= LONGEST_PAUSE) {
        let span = Span::new(close[0], close[close.len() - 1]);
        let reason = app_metrics
            .crashes
            .iter()
            .filter(|(_, since)| *since <= span.end + Millis::MINUTE)
            .max_by_key(|(_, since)| *since);
        let reason = reason.map(|(reason, _)| format!(", after {reason}")).unwrap_or_default();
        events.push(lasting(span, "restarted", &(model::counted(close.len(), "time") + &reason)));
    }
    events.extend(
        app_metrics.loss.when(|loss| !loss.is_finite()).iter().map(|span| lasting(span, "loss-not-a-number", "")),
    );
    events
}

fn is_inside(time: Time, window: Span) -> bool {
    window.start < time && time < window.end
}

fn moment(time: Time, kind: &'static str, place: &Name, detail: &str) -> Event {
    Event { span: Span::new(time, time), kind, place: place.clone(), detail: detail.to_owned() }
}
