//! The weeks before the demo's last. They are made only when they are asked for.

use std::collections::BTreeSet;

use model::{Millis, Span, Time};

use super::{WEEK, demo};
use crate::load::{dice, seed_of};
use crate::{Fleet, Node, Pod, START};

/// They reach back to the last day of August.
const EARLIER_WEEKS: i64 = 9;
const WEEK_LENGTH: Millis = Millis(7 * Millis::DAY.0);
/// What is always there starts this many hours before its week.
const LEAD: f64 = 0.5;
/// It began in the last week, which is the jump in its team's spend.
const NEW_WORKLOAD: &str = "voice/asr-training";

/// All the time that the demo has.
pub const DEMO_SPAN: Span =
    Span { start: Time(START.0 - EARLIER_WEEKS * WEEK_LENGTH.0), end: Time(START.0 + WEEK_LENGTH.0) };

/// The demo, with the whole weeks that `start` needs. They repeat the last one, with fewer spot jobs the older they are.
pub fn demo_since(start: Time) -> Fleet {
    let weeks = ((START - start.clamp(DEMO_SPAN.start, START)).hours() / WEEK).ceil();
    let last = demo();
    let mut fleet = Fleet {
        starts: -weeks * WEEK,
        hours: (weeks + 1.0) * WEEK,
        nodes: Vec::new(),
        pods: Vec::new(),
        ..last.clone()
    };
    for back in 0..=weeks as u32 {
        let offset = (weeks - f64::from(back)) * WEEK;
        // What runs on at the end of an earlier week gives way to the next week's.
        let end = if back == 0 { f64::INFINITY } else { WEEK - LEAD };
        let moved = |(from, to): (f64, f64)| (from + offset, if to > WEEK { to.min(end) } else { to } + offset);
        let named = |name: &str| if back == 0 { name.to_owned() } else { format!("{name}-w{back}") };
        let is_dropped =
            |node: &Node| node.pool == "a100-spot" && dice(seed_of(&named(&node.name))) < 0.04 * f64::from(back);
        let dropped: BTreeSet<&str> =
            last.nodes.iter().filter(|node| is_dropped(node)).map(|node| &*node.name).collect();
        let lasting: BTreeSet<&str> =
            last.nodes.iter().filter(|node| node.hours.is_none()).map(|node| &*node.name).collect();
        for node in last.nodes.iter().filter(|node| (back == 0 || node.hours.is_some()) && !is_dropped(node)) {
            let provider_id = named(&node.provider_id);
            let xid = node.xid.map(|(code, hours)| (code, moved(hours)));
            fleet.nodes.push(Node {
                name: named(&node.name),
                hours: node.hours.map(moved),
                provider_id,
                xid,
                ..node.clone()
            });
        }
        let repeats =
            |pod: &Pod| pod.hours.is_some() && !pod.name.starts_with(NEW_WORKLOAD) && !dropped.contains(&*pod.node);
        for pod in last.pods.iter().filter(|pod| back == 0 || repeats(pod)) {
            let mut pod = Pod { name: named(&pod.name), hours: pod.hours.map(moved), ..pod.clone() };
            if !lasting.contains(&*pod.node) {
                pod.node = named(&pod.node);
            }
            if pod.kind.ends_with("Job") && pod.kind != "CronJob" {
                pod.workload = pod.workload.as_deref().map(named);
            }
            pod.annotations.retain(|key, _| back == 0 || key != "gpuspend.io/approved-at");
            fleet.pods.push(pod);
        }
    }
    fleet
}
