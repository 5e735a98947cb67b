use std::collections::BTreeMap;

use ledger::{Amount, Optional};
use model::{GIB, Millis, Span, Track};
use settings::{Medium, RuleName, Settings};

use crate::fleet::{Fleet, Holder};
use crate::{Category, Estimate, Evidence, Finding, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::CheckpointBloat,
    category: Category::DataPath,
    title: "A training volume only ever grows",
    subject: "volume",
    action: "advice",
    fires_when: "Over 6 hours or more, a volume that training pods mount grew by 10 GiB, in three or more separate hours, \
                 and never shrank by a twentieth of that growth.",
    why: "Trainers keep every checkpoint unless they are told otherwise, and a full volume ends the run.",
    at_stake: "What the growth cost to keep within the window, at `volume_gib_month` under `[storage]`. By default \
               that is a list price.",
    fix: "`gpuspend checkpoints PATH` lists what can go. Then set a limit in the trainer, such as `save_total_limit` or \
          `save_top_k`. A disk is paid for by its size, so only a smaller one costs less.",
    settings: "[rules.checkpoint-bloat]\ngib = 10",
    needs_history: true,
    needs_telemetry: false,
    optional: Some(Optional::Volumes),
    check,
};

const SHORTEST: Millis = Millis(6 * Millis::HOUR.0);
/// Growth in fewer hours is a dataset that was copied in.
const FEWEST_HOURS: usize = 3;
/// A change of less than this share of the growth is a log or a temporary file.
const SLIGHT: f64 = 0.05;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let mut volumes: BTreeMap<Subject, (&Track, Vec<Holder>)> = BTreeMap::new();
    for (subject, holders) in &fleet.workloads {
        for holder in holders.iter().filter(|holder| holder.pod.is_training()) {
            for claim in &holder.pod.app_metrics.volumes {
                let key = (holder.pod.workload.namespace.clone(), claim.clone());
                let Some(bytes) = holder.node_ledger.node.cluster.volumes.get(&key) else { continue };
                let volume = Subject { name: claim.clone(), kind: "Volume".into(), ..subject.clone() };
                volumes.entry(volume).or_insert((bytes, Vec::new())).1.push(*holder);
            }
        }
    }
    Verdicts::of(
        volumes.into_iter().filter_map(|(subject, (bytes, pods))| judge(&subject, bytes, pods, fleet.settings)),
    )
}

fn judge<'a>(subject: &Subject, bytes: &Track, pods: Vec<Holder<'a>>, settings: &Settings) -> Option<Finding<'a>> {
    let seen = bytes.seen().hull().filter(|seen| seen.length() >= SHORTEST)?;
    let sizes: Vec<(Span, f64)> = bytes.numbers(seen).map(|(span, bytes)| (span, bytes / GIB)).collect();
    let (first, last) = (sizes.first()?.1, sizes.last()?.1);
    let growth = Some(last - first).filter(|growth| *growth >= settings.rules.checkpoint_bloat.gib.0)?;
    let falls =
        sizes.iter().scan(first, |highest, (_, size)| Some(std::mem::replace(highest, highest.max(*size)) - size));
    let hour_of = |(span, _): &(Span, f64)| span.start.0.div_euclid(Millis::HOUR.0);
    let hourly: Vec<f64> = sizes.chunk_by(|a, b| hour_of(a) == hour_of(b)).map(|hour| hour[hour.len() - 1].1).collect();
    let least_rise = growth * SLIGHT / hourly.len() as f64;
    let rises =
        [first].iter().chain(&hourly).zip(&hourly).filter(|(before, after)| **after - **before > least_rise).count();
    if rises < FEWEST_HOURS || falls.fold(0.0, f64::max) > growth * SLIGHT {
        return None;
    }
    let months = seen.length().hours() / Millis::MONTH.hours();
    let kept: f64 =
        sizes.iter().map(|(span, size)| (size - first) * span.length().hours() / Millis::MONTH.hours()).sum();
    let price = settings.storage_price(Medium::Volume);
    let amount = |gib_months| Amount {
        cost: price.map(|(price, _)| price.times(gib_months)).unwrap_or_default(),
        ..Amount::default()
    };
    let summary = format!(
        "It grew from {first:.0} to {last:.0} GiB in {}, and never shrank: {:.0} GiB a month.{}",
        duration(seen.length()),
        growth / months,
        if price.is_some() { "" } else { " It has no price: set volume_gib_month under [storage]." }
    );
    let mut evidence =
        vec![("used_gib", Evidence::Number(last)), ("growth_gib_per_month", Evidence::Number(growth / months))];
    evidence.extend(price.map(|(_, is_listed)| ("price_is_estimate", Evidence::Flag(is_listed))));
    let estimate = Estimate::of(
        amount(growth * months),
        "if what it gained in the window were deleted, and the volume were that much smaller".to_owned(),
    );
    Some(Finding { evidence, estimate, pods, ..Finding::new(RULE.name, subject, summary, amount(kept)) })
}
