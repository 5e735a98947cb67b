use std::collections::BTreeSet;

use ledger::{Filter, Grouping, Key, NONE};
use model::{Amount, Gap, GapCode, GpuTime, Millis, Money, Span, listed, rounded};
use queues::{Job, Limits, QueueRecord, Record, Replayed, Waits};
use report::documents::{
    NeverFits, QueuePoint, QueueRow, QueueWhatIf, Queues, QueuesWhatIf, Subject, WaitHours, WaitingGpuHours,
};
use request::QueueLimits;

use super::queue_inputs::queue_inputs;
use crate::analysis::Analysis;
use crate::convert::{amount, money};
use crate::error::{Error, Result};

const MOST_POINTS: usize = 168;

pub(crate) fn check_filter(filter: &Filter) -> Result<()> {
    match filter.keys().all(|key| matches!(key, Key::Cluster | Key::Queue)) {
        true => Ok(()),
        false => Err(Error::parameter(
            "where",
            "jobs wait for one another, so only conditions on cluster and queue can pick a part",
        )),
    }
}

/// Each queue's quota, use and waits, and what `limits` would change.
pub(crate) fn queues(analysis: &Analysis, limits: &QueueLimits) -> Result<Queues> {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    let records = Record::all(&ledger, |cluster| filter.passes_value(&Key::Cluster, &cluster.name));
    let limits = checked(limits, &records, analysis)?;
    let by_queue = ledger.group(&Grouping { keys: vec![Key::Cluster, Key::Queue], ..Grouping::default() }, filter).rows;
    let (mut rows, mut never_fit, mut idle, mut replays) = (Vec::new(), Vec::new(), Amount::default(), Vec::new());
    for record in &records {
        let (causes, is_shown) = (record.causes(), |queue: &str| filter.passes_value(&Key::Queue, queue));
        let replayed = limits.as_ref().map(|limits| [&Limits::default(), limits].map(|limits| record.replay(limits)));
        let mut jobs = vec![Vec::new(); record.queues.len()];
        record
            .jobs
            .iter()
            .for_each(|job| record.place_of(&job.queue).into_iter().for_each(|place| jobs[place].push(job)));
        for (place, queue) in record.queues.iter().enumerate().filter(|(_, queue)| is_shown(&queue.name)) {
            let is_its =
                |row: &&ledger::Row| row.values == [Some(record.cluster.name.clone()), Some(queue.name.clone())];
            let [quota, fragmentation, capacity] = causes.waiting[place].map(hours);
            let what_if = |[before, after]: &[Replayed; 2]| QueueWhatIf {
                unchanged_wait_hours: before.waits[place].map(wait_hours),
                wait_hours: after.waits[place].map(wait_hours),
                lost_gpu_hours: hours(after.lost[place]),
            };
            rows.push(QueueRow {
                waiting_gpu_hours: WaitingGpuHours { quota, fragmentation, capacity },
                stranded: amount(causes.stranded[place].amount),
                what_if: replayed.as_ref().map(what_if),
                ..row(record, queue, &jobs[place], by_queue.iter().find(is_its).map(|row| row.totals.all()))
            });
        }
        never_fit.extend(
            record.jobs.iter().filter(|job| job.never_fits && is_shown(&job.queue)).map(|job| never_fits(record, job)),
        );
        idle += causes.idle_while_waiting;
        replays.extend(replayed.map(|replayed| (record, replayed)));
    }
    let waiting = |row: &QueueRow| row.waiting_gpu_hours.all();
    rows.sort_by(|a, b| waiting(b).total_cmp(&waiting(a)).then((a.name == NONE).cmp(&(b.name == NONE))));
    let inputs = queue_inputs(analysis.history).into_iter();
    let missing = inputs
        .filter(|(cluster, _, is_found)| !is_found && filter.passes_value(&Key::Cluster, &cluster.name))
        .map(|(cluster, input, _)| {
            Gap::new(
                GapCode::MissingInput,
                format!("In {}, this is missing: {} {}", cluster.name, input.detail, input.loses),
                input.fix,
            )
        });
    // Of a queue in which nothing has started yet, the ledger has no entry.
    let gaps = ledger.gaps(filter).into_iter().filter(|gap| gap.code != GapCode::NoMatch || rows.is_empty());
    Ok(Queues {
        header: analysis.header(Queues::SCHEMA, gaps.chain(missing).collect()),
        idle_while_waiting: amount(idle),
        queues: rows,
        never_fit,
        what_if: limits.map(|_| what_if(&replays)),
        caveats: caveats(analysis, &records),
    })
}

/// None if nothing is to be replayed.
fn checked(
    QueueLimits { quotas, nodes }: &QueueLimits,
    records: &[Record],
    analysis: &Analysis,
) -> Result<Option<Limits>> {
    let queues =
        records.iter().flat_map(|record| &record.queues).map(|queue| &*queue.name).filter(|name| *name != NONE);
    let pools = records.iter().flat_map(|record| &record.classes).map(|class| &*class.pool);
    for (parameter, kind, given, known) in
        [("quota", "queue", quotas, queues.collect::<BTreeSet<_>>()), ("nodes", "pool", nodes, pools.collect())]
    {
        if let Some((name, _)) = given.iter().find(|(name, _)| !known.contains(&**name)) {
            let known = if known.is_empty() {
                "There is none".to_owned()
            } else {
                format!("These are: {}", Vec::from_iter(known).join(", "))
            };
            return Err(Error::parameter(
                parameter,
                format!("`{name}` is no {kind} with whole GPUs in this window. {known}"),
            ));
        }
    }
    let is_asked = !quotas.is_empty() || !nodes.is_empty();
    if is_asked && analysis.history.is_one_instant() {
        return Err(Error::usage("one instant can't be replayed. Read a history from a metrics backend"));
    }
    Ok(is_asked.then(|| Limits { quotas: quotas.clone(), nodes: nodes.clone(), shared: None }))
}

/// `paid` is what its pods held, if any is known to be its.
fn row(record: &Record, queue: &QueueRecord, jobs: &[&Job], paid: Option<Amount>) -> QueueRow {
    let (window, counted) = (record.window, || jobs.iter().filter(|job| !job.never_fits));
    let by_metric = GpuTime::of(queue.used.mean(window), window.length());
    let borrowed = |quota: &model::Timeline<f64>| {
        let periods = quota
            .levels(window)
            .flat_map(|(span, own)| queue.used.levels(span).map(move |(span, used)| (span, used - own)));
        periods.map(|(span, gpus)| GpuTime::of(gpus.max(0.0), span.length())).sum()
    };
    let count = window.step_count().min(MOST_POINTS) as i64;
    let point = |number: i64| {
        let [start, end] = [number, number + 1].map(|edge| window.start + Millis(window.length().0 / count * edge));
        let mean = |timeline: &model::Timeline<f64>| rounded(timeline.mean(Span::new(start, end)));
        QueuePoint {
            from: start.to_string(),
            quota: queue.quota.as_ref().map(mean),
            used: mean(&queue.used),
            waiting: mean(&queue.waiting),
        }
    };
    QueueRow {
        name: queue.name.to_string(),
        cluster: record.cluster.name.to_string(),
        system: queue.declared.map(|queue| queue.system.as_str()),
        cohort: queue.declared.and_then(|queue| queue.cohort.as_deref()).map(str::to_owned),
        quota_gpus: queue.quota.as_ref().and_then(|quota| quota.levels(window).last()).map(|(_, gpus)| gpus),
        gpu_hours: hours(paid.map_or(by_metric, |paid| paid.time)),
        cost: paid.filter(|paid| paid.unpriced == GpuTime::ZERO).map(|paid| money(paid.cost)),
        borrowed_gpu_hours: queue.quota.as_ref().map(borrowed).map(hours),
        jobs: counted().count(),
        jobs_waiting: counted().filter(|job| job.ran.is_none() && job.goes_on).count(),
        wait_hours: Waits::of(counted().filter(|job| job.has_wait()).map(|job| job.waited.length())).map(wait_hours),
        waiting_gpu_hours: WaitingGpuHours::default(),
        stranded: Default::default(),
        what_if: None,
        timeline: (0..count).map(point).collect(),
    }
}

fn never_fits(record: &Record, job: &Job) -> NeverFits {
    let (cluster, workload) = (record.cluster.name.to_string(), &job.workload);
    let subject = Subject {
        cluster,
        kind: workload.kind.to_string(),
        name: workload.name.to_string(),
        namespace: Some(workload.namespace.to_string()),
    };
    NeverFits { subject, queue: job.queue.to_string(), gpus: job.size.gpus, largest_pod_gpus: job.size.each }
}

/// `replays` has each cluster's replay with nothing changed, and that under the limits.
fn what_if(replays: &[(&Record, [Replayed; 2])]) -> QueuesWhatIf {
    let change: f64 =
        replays.iter().map(|(_, [before, after])| after.total_wait().hours() - before.total_wait().hours()).sum();
    let cost: Option<Money> = replays.iter().map(|(_, [_, after])| after.cost_change).sum();
    let furthest = replays.iter().filter_map(|(_, [before, _])| Some((before.is_close(), before.first_waits?)));
    let (is_close, waits) =
        furthest.min_by_key(|(is_close, [recorded, _])| (*is_close, std::cmp::Reverse(*recorded))).unzip();
    let doubts: BTreeSet<String> = replays.iter().flat_map(|(record, _)| record.doubts()).collect();
    QueuesWhatIf {
        estimate: is_close == Some(false) || !doubts.is_empty(),
        recorded_mean_wait_hours: waits.map(|[recorded, _]| rounded(recorded.hours())),
        unchanged_mean_wait_hours: waits.map(|[_, replayed]| rounded(replayed.hours())),
        doubts: doubts.into_iter().collect(),
        wait_hours_change: rounded(change),
        cost_change: cost.map(money),
        cost_per_wait_hour: cost
            .filter(|cost| *cost > Money::ZERO && change < -0.01)
            .map(|cost| money(cost.scaled(-1.0 / change))),
    }
}

fn caveats(analysis: &Analysis, records: &[Record]) -> Vec<String> {
    let queues = |is_so: fn(&Record, &QueueRecord) -> bool| {
        listed(
            records
                .iter()
                .flat_map(|record| record.queues.iter().filter(move |queue| is_so(record, queue)))
                .map(|queue| &queue.name),
        )
    };
    let of_jobs = |is_so: fn(&Job) -> bool| {
        listed(records.iter().flat_map(|record| &record.jobs).filter(|job| is_so(job)).map(|job| &job.queue))
    };
    let partial =
        listed(analysis.history.nodes.iter().filter(|node| node.cluster.is_partial).map(|node| &node.cluster.name));
    let divided = listed(records.iter().filter(|record| record.has_divided_nodes).map(|record| &record.cluster.name));
    let caveats = [
        ("Nothing is said of this cluster, which could not be read whole:", partial),
        ("The waits leave out shared and partitioned GPUs, in", divided),
        (
            "The waits leave out jobs whose submission was not seen, in",
            of_jobs(|job| !job.is_timed && !job.was_running),
        ),
        ("The size of the jobs that still wait is a guess, in", of_jobs(|job| job.is_size_guessed)),
        (
            "Only a metric shows some waiting jobs. They are in the waiting GPU-hours and in no wait, in",
            queues(|record, queue| queue.unnamed.mean(record.window) > 0.0),
        ),
        (
            "No pod names its queue, so the GPU-hours of these queues are also in the rows of their pods:",
            queues(|record, queue| {
                queue.used.mean(record.window) > 0.0
                    && !record.jobs.iter().any(|job| job.queue == queue.name && job.ran.is_some())
            }),
        ),
        (
            "The GPUs that wait are worked out from a count of jobs, in",
            queues(|record, queue| queue.is_unnamed_guessed && queue.unnamed.mean(record.window) > 0.0),
        ),
    ];
    caveats.into_iter().filter(|(_, names)| !names.is_empty()).map(|(lead, names)| format!("{lead} {names}.")).collect()
}

fn wait_hours(Waits { mean, median, p95, .. }: Waits) -> WaitHours {
    let [mean, median, p95] = [mean, median, p95].map(|wait| rounded(wait.hours()));
    WaitHours { mean, median, p95 }
}

fn hours(time: GpuTime) -> f64 {
    rounded(time.hours())
}
