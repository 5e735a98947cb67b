use ledger::{Amount, Optional, attempts};
use model::{GIB, Millis, Money, Span, Spans};
use settings::{Medium, RuleName, Settings};

use crate::fleet::{Fleet, Holder};
use crate::{Category, Estimate, Evidence, Finding, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::RepeatedDownload,
    category: Category::DataPath,
    title: "Run after run downloads the same data",
    subject: "workload",
    action: "advice",
    fires_when: "Two or more runs of a training workload start with idle GPUs while a pod downloads 10 GiB or more, and \
                 their downloads are within a quarter of one size. Metrics don't show which files they are.",
    why: "The GPUs are paid for while the data arrives, and a bucket in another region or cloud charges for each byte.",
    at_stake: "What the GPUs cost until they first worked, and the bytes at `download_gib` under `[storage]`.",
    fix: "Keep the data on a volume that the runs share, or on the nodes' own disks, and fetch it in a job that holds \
          no GPU. For Hugging Face, point `HF_HOME` at that volume. A cache must be renewed when its source changes.",
    settings: "[rules.repeated-download]\ngib = 10",
    needs_history: true,
    needs_telemetry: true,
    optional: Some(Optional::Reads),
    check,
};

const ALIKE: f64 = 0.25;

/// How one run began.
struct Start<'a> {
    pods: Vec<Holder<'a>>,
    wait: Millis,
    paid: Amount,
    /// The download of all its pods, and the largest of one.
    gib: f64,
    largest_gib: f64,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let downloads = |holder: &Holder| holder.pod.is_training() && !holder.pod.app_metrics.downloads.is_empty();
    let candidates = fleet.workloads.iter().filter(|(_, holders)| holders.iter().any(downloads));
    Verdicts::of(candidates.filter_map(|(subject, holders)| judge(subject, holders, fleet)))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], fleet: &Fleet) -> Option<Finding<'a>> {
    let settings: &Settings = fleet.settings;
    let mut starts: Vec<Start> = attempts(holders.to_vec(), |holder| holder.pod).into_iter().map(start).collect();
    starts.retain(|start| start.largest_gib >= settings.rules.repeated_download.gib.0);
    starts.sort_by(|a, b| a.largest_gib.total_cmp(&b.largest_gib));
    let size = starts.get(starts.len() / 2)?.largest_gib;
    starts.retain(|start| (start.largest_gib - size).abs() <= size * ALIKE);
    let runs = Some(starts.len()).filter(|runs| *runs >= 2)?;

    let gib: f64 = starts.iter().map(|start| start.gib).sum();
    let (wait, paid): (Millis, Amount) =
        (starts.iter().map(|start| start.wait).sum(), starts.iter().map(|start| start.paid).sum());
    let transfer = settings.download_price().map(|price| price.times(gib));
    let at_stake = Amount { cost: paid.cost + transfer.unwrap_or_default(), ..paid };
    let cache = settings.storage_price(Medium::Volume).map(|(price, _)| price.times(size));
    let summary = format!(
        "{runs} runs each began with {} of idle GPUs and a download of {size:.0} GiB. A shared volume of that size would end it.{}",
        duration(Millis(wait.0 / runs as i64)),
        if transfer.is_some() { "" } else { " The bytes have no price: set download_gib under [storage]." }
    );
    let mut evidence = vec![
        ("runs", Evidence::Number(runs as f64)),
        ("idle_hours", Evidence::hours(wait)),
        ("downloaded_gib", Evidence::Number(gib)),
        ("cache_gib", Evidence::Number(size)),
    ];
    let money = |name, money: Option<Money>| money.map(|money| (name, Evidence::Number(money.amount())));
    evidence.extend([money("download_cost", transfer), money("cache_monthly_cost", cache)].into_iter().flatten());
    let cache_cost =
        cache.unwrap_or_default().scaled(fleet.window_of(&holders[0]).length().hours() / Millis::MONTH.hours());
    let repeats = at_stake.scaled(1.0 - 1.0 / runs as f64);
    Some(Finding {
        evidence,
        estimate: Estimate::of(
            Amount { cost: repeats.cost - cache_cost, ..repeats },
            "if only the first run downloaded, less the volume".to_owned(),
        ),
        pods: starts.into_iter().flat_map(|start| start.pods).collect(),
        ..Finding::new(RULE.name, subject, summary, at_stake)
    })
}

fn start(pods: Vec<Holder>) -> Start {
    let mut start = Start { pods: Vec::new(), wait: Millis::ZERO, paid: Amount::default(), gib: 0.0, largest_gib: 0.0 };
    for holder in pods {
        let lead = Span::new(holder.pod.bound.start, holder.activity.first_worked.unwrap_or(holder.pod.bound.start));
        let idle: Spans = holder.activity.idle.within(lead).collect();
        if idle.length() >= Millis::STEP {
            let gib = holder.pod.app_metrics.downloads.total(lead) / GIB;
            (start.gib, start.largest_gib) = (start.gib + gib, start.largest_gib.max(gib));
            start.wait = start.wait.max(idle.length());
            start.paid += holder.shares_during(&idle);
            start.pods.push(holder);
        }
    }
    start
}
