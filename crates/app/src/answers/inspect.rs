use std::collections::{BTreeSet, HashSet};
use std::ptr;

use ledger::{Bucket, Condition, Entry, Filter, Grouping, Key, Ledger, NONE, Part, UNALLOCATED};
use model::{Millis, Pod, Span, Time, listed, rounded, significant};
use report::documents::{Charge, Event, Inspection, Point};
use request::SubjectName;
use rules::{Finding, Subject, duration};
use settings::{RuleName, nearest};

use super::{audit, cost, prices};
use crate::analysis::Analysis;
use crate::convert::{amount, subject};
use crate::error::{Error, Result};

const MEBIBYTE: f64 = 1024.0 * 1024.0;
/// Stands for a workload of any kind.
const WORKLOAD: &str = "workload";

/// Refuses a filter that can't go with an inspection.
pub(crate) fn check_filter(filter: &Filter) -> Result<()> {
    let only_chooses = filter.keys().all(|key| matches!(key, Key::Cluster | Key::Namespace));
    only_chooses.then_some(()).ok_or_else(|| {
        Error::parameter("where", "inspect shows the whole of one thing. Only -n and --cluster help to choose it")
    })
}

/// One workload, pod or node on one timeline.
pub(crate) fn inspect(analysis: &Analysis, wanted: &SubjectName) -> Result<Inspection> {
    let ledger = analysis.ledger(&[]);
    let (key, found) = find(wanted, &ledger, analysis.filter)?;
    let mut conditions =
        vec![Condition::equal(Key::Cluster, &found.cluster), Condition::equal(key.clone(), &found.name)];
    conditions.extend(found.namespace.as_ref().map(|namespace| Condition::equal(Key::Namespace, namespace)));
    conditions.extend((key == Key::Workload).then(|| Condition::equal(Key::Kind, &found.kind)));
    let of_teams = analysis.filter.conditions().iter().filter(|condition| condition.key == Key::Team);
    let filter = Filter::new(conditions, of_teams.cloned());

    let (parts, review) = (ledger.parts(&filter), analysis.review(&ledger, &Filter::default()));
    let pods: HashSet<*const Pod> = parts.iter().flat_map(|part| &part.pods).map(|pod| ptr::from_ref(*pod)).collect();
    // A timeline has the whole life of a pod, whichever team paid for a part of it.
    let entries = |filter: &Filter| {
        ledger.entries(filter).filter(|entry| entry.pod.is_some_and(|pod| pods.contains(&ptr::from_ref(pod)))).count()
    };
    if analysis.filter.keys().any(|key| key == Key::Team) && entries(&filter) < entries(&Filter::default()) {
        return Err(Error::Forbidden);
    }
    let findings: Vec<&Finding> = review.findings.iter().filter(|finding| concerns(finding, &parts, &pods)).collect();
    let points = ledger::timeline(&parts);
    let mut events = ledger::events(&parts, analysis.history.window);
    events.extend(findings.iter().filter_map(|finding| {
        Some(ledger::Event {
            span: finding.longest()?,
            kind: "finding",
            place: finding.subject.name.clone(),
            detail: finding.rule.as_str().to_owned(),
        })
    }));
    events.sort();
    let names = |key| {
        let values = ledger.group(&Grouping::by(key), &filter).rows.into_iter().filter_map(|row| row.values[0].clone());
        values.filter(|name| ![NONE, UNALLOCATED].contains(&&**name)).map(|name| name.to_string()).collect()
    };
    let gaps = ledger.gaps(&filter).into_iter().chain(rules::missing_inputs(&ledger, &filter));
    Ok(Inspection {
        header: analysis.header(Inspection::SCHEMA, gaps.collect()),
        subject: subject(&found),
        teams: names(Key::Team),
        models: names(Key::Model),
        total: cost::total(&ledger.group(&Grouping::default(), &filter).total, analysis.settings),
        charges: ledger::charges(&parts).iter().map(charge).collect(),
        timeline: points.iter().map(|sample| point(analysis, sample)).collect(),
        events: events.into_iter().map(|recorded| event(analysis, recorded, &points)).collect(),
        findings: findings.into_iter().map(|finding| audit::finding(analysis, finding)).collect(),
    })
}

fn find(wanted: &SubjectName, ledger: &Ledger, filter: &Filter) -> Result<(Key, Subject)> {
    let key = match &*wanted.kind {
        "node" => Key::Node,
        "pod" => Key::Pod,
        _ => Key::Workload,
    };
    let named = |entry: Entry| {
        let node = rules::node_of(entry.node_ledger);
        let Some(pod) = entry.pod.filter(|_| key != Key::Node) else {
            return Some(node).filter(|_| key == Key::Node);
        };
        let (kind, name) =
            if key == Key::Pod { ("Pod".into(), &pod.name) } else { (pod.workload.kind.clone(), &pod.workload.name) };
        Some(Subject { namespace: Some(pod.workload.namespace.clone()), name: name.clone(), kind, ..node })
    };
    let all: BTreeSet<Subject> = ledger.entries(filter).filter_map(named).collect();
    let is_it = |subject: &&Subject| {
        *subject.name == *wanted.name
            && (wanted.kind == WORKLOAD || subject.kind.trim_end_matches('s').eq_ignore_ascii_case(&wanted.kind))
            && (wanted.namespace.is_none() || subject.namespace.as_deref() == wanted.namespace.as_deref())
    };
    let spelled = |subject: &Subject| format!("{}/{}", subject.kind.to_ascii_lowercase(), subject.path());
    match all.iter().filter(is_it).collect::<Vec<_>>()[..] {
        [only] => Ok((key, only.clone())),
        [] => {
            let near = nearest(&wanted.name, all.iter().map(|subject| &*subject.name))
                .and_then(|name| all.iter().find(|subject| *subject.name == *name));
            let hint = near.map(|near| format!(" Did you mean `{}`?", spelled(near))).unwrap_or_default();
            let SubjectName { kind, name, .. } = wanted;
            Err(Error::NotFound(format!(
                "no {kind} `{name}` had a GPU in the window.{hint} `gpuspend cost --by {key}` lists those that did"
            )))
        }
        ref several => Err(Error::parameter(
            "subject",
            format!(
                "`{}` may mean {}. Choose one with -n or --cluster",
                wanted.name,
                listed(several.iter().map(|subject| format!("{} in {}", spelled(subject), subject.cluster)))
            ),
        )),
    }
}

fn concerns(finding: &Finding, parts: &[Part], pods: &HashSet<*const Pod>) -> bool {
    let is_of_its_node = |part: &Part| {
        (part.is_whole || finding.rule == RuleName::BrokenGpuNode)
            && finding.nodes.iter().any(|node_ledger| ptr::addr_eq(*node_ledger, part.node_ledger))
    };
    (&*finding.subject.kind == "Node" && parts.iter().any(is_of_its_node))
        || (&*finding.subject.kind != "Pool"
            && finding.pods.iter().any(|holder| pods.contains(&ptr::from_ref(holder.pod))))
}

fn charge(ledger::Charge { node_ledger, nodes, time, totals }: &ledger::Charge) -> Charge {
    let (price, held) = (
        prices::node_price(node_ledger, totals.all()),
        totals.all() - totals[Bucket::Unallocated] - totals[Bucket::Empty],
    );
    Charge {
        gpu_model: price.gpu_model,
        instance_type: price.instance_type,
        capacity_type: price.capacity_type,
        nodes: *nodes,
        hours: rounded(time.hours()),
        share: rounded(totals.all().time.mean_gpus(*time)),
        gpu_hour: price.gpu_hour,
        source: price.source,
        source_detail: price.source_detail,
        estimate: price.estimate,
        measured: totals.measured.over(held.time).map(rounded),
        amount: amount(totals.all()),
    }
}

fn point(analysis: &Analysis, point: &ledger::Point) -> Point {
    let figure = |value: Option<f64>| value.filter(|value| value.is_finite()).map(significant);
    Point {
        from: point.span.start.to_string(),
        to: point.span.end.to_string(),
        requested_gpus: rounded(point.requested),
        unallocated_gpus: point.unallocated.map(rounded),
        used_gpus: point.used.map(rounded),
        memory_gib: figure(point.memory_gib),
        celsius: point.celsius,
        restarts: point.restarts,
        running_requests: figure(point.running),
        queued_requests: figure(point.queued),
        latency_seconds: figure(point.latency),
        loss: figure(point.loss),
        read_mib_per_second: figure(point.reads.map(|bytes| bytes / MEBIBYTE)),
        title: clock(analysis, point.span.start),
    }
}

fn event(
    analysis: &Analysis,
    ledger::Event { span, kind, place, detail }: ledger::Event,
    points: &[ledger::Point],
) -> Event {
    let period =
        |time: Time| points.partition_point(|point| point.span.end <= time).min(points.len().saturating_sub(1));
    let lasting = Some(span).filter(|span| !span.is_empty());
    Event {
        from: span.start.to_string(),
        to: lasting.map(|span| span.end.to_string()),
        kind,
        place: place.to_string(),
        detail,
        title: clock(analysis, span.start)
            + &lasting.map(|span: Span| format!(" for {}", duration(span.length()))).unwrap_or_default(),
        periods: (period(span.start), period(span.start.max(span.end - Millis(1)))),
    }
}

fn clock(analysis: &Analysis, time: Time) -> String {
    if analysis.is_undated() { "now".to_owned() } else { analysis.local(time).strftime("%m-%d %R").to_string() }
}
