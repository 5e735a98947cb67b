//! What must hold for any fleet.

use std::collections::BTreeMap;

use ledger::{Amount, Bucket, Condition, Filter, Grouping, Key, Ledger, Unit};
use model::{GpuTime, History, Millis, Money, Span};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use settings::Settings;
use synth::{Dialect, Draft, Fleet, Load, Node, Outage, Pod, START, Serving, Shape, SharedSeries, Training};

const HOURS: f64 = 6.0;
const HOLE: (f64, f64) = (4.2, 4.9);
const SETTINGS: &str = r#"
    timezone = "America/St_Johns"
    price = [{ match = { pool = "0" }, node_hour = 21.95764 }, { match = { pool = "1" }, gpu_hour = 0.333 }]
"#;

fn keys() -> Vec<Key> {
    "cluster team namespace kind workload pod node pool gpu-model capacity-type label:team model queue hour day week month hour-of-day"
        .split(' ')
        .map(|key| key.parse().unwrap())
        .collect()
}

/// For each pod: the minutes before it, its minutes, its load, and which of several kinds it is.
type Queue = Vec<(u32, u32, u32, usize)>;

/// A node that is whole, time-sliced, partitioned or HAMi's, with a queue of pods for each unit that it offers.
fn node(index: usize, layout: usize, queues: Vec<Queue>, life: (f64, f64)) -> (Node, Vec<Pod>) {
    let map = |pairs: &[(&str, f64)]| {
        Some(pairs.iter().map(|(key, value)| (key.to_string(), *value)).collect::<BTreeMap<_, _>>())
    };
    let (name, cluster, pool) = (format!("n{}", index / 2), format!("c{}", index % 2), (index % 3).to_string());
    let mut node = Node { name, cluster, pool, hours: Some(life), model: "Acme Z1".to_owned(), ..Node::default() };
    match layout {
        0 => node.gpus = 3,
        1 => (node.gpus, node.monitored) = (3, false),
        2 => {
            (node.advertises, node.labels) =
                (map(&[("nvidia.com/gpu", 3.0)]), [("nvidia.com/gpu.replicas".to_owned(), "3".to_owned())].into())
        }
        3 => (node.advertises, node.mig) = (map(&[("nvidia.com/mig-2g.20gb", 3.0)]), vec!["2g.20gb".to_owned(); 3]),
        _ => node.advertises = map(&[("nvidia.com/gpu", 10.0)]),
    }
    let requests = [
        None,
        None,
        None,
        map(&[("nvidia.com/mig-2g.20gb", 1.0)]),
        map(&[("nvidia.com/gpu", 1.0), ("nvidia.com/gpumem-percentage", 40.0)]),
    ];
    let mut pods = Vec::new();
    for (unit, queue) in queues.into_iter().enumerate() {
        let mut end = life.0;
        for (wait, length, load, variety) in queue {
            let start = end + f64::from(wait) / 60.0;
            end = (start + f64::from(length) / 60.0).min(life.1);
            pods.extend((start < end).then(|| Pod {
                name: format!("ns{}/p{index}-{}", variety % 3, pods.len()),
                cluster: node.cluster.clone(),
                node: node.name.clone(),
                hours: Some((start, end)),
                gpus: vec![if matches!(layout, 2 | 4) { 0 } else { unit }],
                util: Load::Shaped(Shape {
                    from: vec![(0.0, f64::from(load)), (0.4, 0.0)],
                    every: Some(0.7),
                    noise: 9.0,
                    ..Shape::default()
                }),
                kind: ["Job", "Deployment", "", "CronJob"][variety % 4].to_owned(),
                ends: [None, Some("Failed"), Some("Succeeded")][variety / 4].map(str::to_owned),
                requests: requests[layout].clone(),
                serves: (variety % 4 == 1).then(Serving::default),
                trains: (variety % 4 == 0).then(Training::default),
                labels:
                    (variety % 5 > 0).then(|| ("team".to_owned(), format!("t{}", variety % 2))).into_iter().collect(),
                ..Pod::default()
            }));
        }
    }
    (node, pods)
}

pub fn fleets() -> impl Strategy<Value = Fleet> {
    let queue = prop::collection::vec((0..40_u32, 1..200_u32, 0..100_u32, 0..12_usize), 0..4);
    let life = (-30..100_i32, 200..400_i32).prop_map(|(start, end)| (f64::from(start) / 60.0, f64::from(end) / 60.0));
    let nodes = prop::collection::vec((0..5_usize, prop::collection::vec(queue, 3), life), 1..5);
    let dialects =
        prop::sample::subsequence(vec![Dialect::NoHolderLabels, Dialect::UpgradedMidway, Dialect::TwoReplicas], 0..3);
    let shared = prop::sample::select(vec![SharedSeries::LastSharer, SharedSeries::Copies, SharedSeries::Rotating]);
    (nodes, dialects, shared, any::<bool>(), 0..60_i64).prop_map(
        |(nodes, dialects, shared_series, has_hole, skew_seconds)| {
            let (nodes, pods): (Vec<_>, Vec<_>) = nodes
                .into_iter()
                .enumerate()
                .map(|(index, (layout, queues, life))| node(index, layout, queues, life))
                .unzip();
            let outages = has_hole.then(|| Outage { hours: HOLE, of: String::new() }).into_iter().collect();
            Fleet {
                hours: HOURS,
                nodes,
                pods: pods.concat(),
                dialects,
                shared_series,
                outages,
                skew_seconds,
                ..Fleet::default()
            }
        },
    )
}

fn by_pod(history: &History, settings: &Settings) -> BTreeMap<String, Money> {
    let table = Ledger::new(history, settings, &[]).group(&Grouping::by(Key::Pod), &Filter::default());
    table.rows.iter().map(|row| (format!("{:?}", row.values), row.totals.all().cost)).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 96, failure_persistence: None, max_shrink_iters: 200, ..Config::default() })]

    #[test]
    fn money_is_conserved_under_every_grouping(fleet in fleets(), pair in prop::sample::subsequence(keys(), 2)) {
        let (history, settings) = (loader::synthetic(&fleet, fleet.window()), Settings::parse(SETTINGS).unwrap());
        let node_ledgers = Ledger::new(&history, &settings, &[]).node_ledgers;
        let bill: Amount = node_ledgers.iter().map(|account| account.amount(account.node.gpu_time(account.node.life))).sum();
        for keys in keys().into_iter().map(|key| vec![key]).chain([pair]) {
            for share_unallocated in [false, true] {
                let grouping = Grouping { keys: keys.clone(), share_unallocated, ..Grouping::default() };
                let rows = Ledger::new(&history, &settings, &keys).group(&grouping, &Filter::default()).rows;
                prop_assert_eq!(rows.iter().map(|row| row.totals.all()).sum::<Amount>(), bill, "{:?}", grouping);
                prop_assert!(rows.iter().all(|row| Bucket::ALL.iter().all(|bucket| row.totals[*bucket].time >= GpuTime::ZERO)));
            }
        }
    }

    #[test]
    fn work_is_conserved_under_every_grouping(fleet in fleets(), pair in prop::sample::subsequence(keys(), 2)) {
        let (history, settings) = (loader::synthetic(&fleet, fleet.window()), Settings::parse(SETTINGS).unwrap());
        let whole = Ledger::new(&history, &settings, &[]).output(&Filter::default());
        let grouping = Grouping { keys: pair.clone(), ..Grouping::default() };
        let rows = Ledger::new(&history, &settings, &pair).group(&grouping, &Filter::default()).rows;
        for unit in [Unit::Request, Unit::Token, Unit::Run, Unit::Step] {
            let sum: f64 = rows.iter().filter_map(|row| row.output.count(unit)).sum();
            prop_assert!((sum - whole.count(unit).unwrap_or(0.0)).abs() <= sum * 1e-9, "{:?}", unit);
        }
    }

    #[test]
    fn a_filter_never_changes_what_a_row_costs(fleet in fleets(), share_unallocated in any::<bool>()) {
        let (history, settings) = (loader::synthetic(&fleet, fleet.window()), Settings::parse(SETTINGS).unwrap());
        let (ledger, grouping) = (Ledger::new(&history, &settings, &[]), Grouping { share_unallocated, ..Grouping::by(Key::Namespace) });
        for row in ledger.group(&grouping, &Filter::default()).rows {
            let only = Filter::new([Condition::equal(Key::Namespace, row.values[0].as_ref().unwrap())], []);
            prop_assert_eq!(ledger.group(&grouping, &only).total.totals, row.totals);
        }
    }

    #[test]
    fn the_order_of_series_is_irrelevant(fleet in fleets(), seed in any::<u64>()) {
        let mut drafts: Vec<(u64, Draft)> = (1_u64..).map(|index| index.wrapping_mul(seed | 1).rotate_left(17)).zip(fleet.drafts()).collect();
        drafts.sort_by_key(|(place, _)| *place);
        let (series_names, mut record_set) = (loader::series_names(&Settings::default()), ingest::RecordSet::default());
        let series_parser = ingest::SeriesParser::new(&series_names, None);
        record_set.extend(drafts.iter().filter_map(|(_, draft)| series_parser.fold(&draft.sampled(), fleet.window())));
        let shuffled = ingest::combine(vec![ingest::Source::of(record_set, None)], &series_names, fleet.window(), Vec::new()).history;
        prop_assert!(shuffled == loader::synthetic(&fleet, fleet.window()));
    }

    #[test]
    fn each_payers_cost_in_two_halves_adds_up_to_the_whole(fleet in fleets(), steps in 1..48_i64) {
        let (settings, whole, cut) = (Settings::parse(SETTINGS).unwrap(), fleet.window(), START + Millis::STEP * steps);
        let mut sums: BTreeMap<String, Money> = BTreeMap::new();
        for half in [Span::new(whole.start, cut), Span::new(cut, whole.end)] {
            by_pod(&loader::synthetic(&fleet, half), &settings).into_iter().for_each(|(payer, cost)| *sums.entry(payer).or_default() += cost);
        }
        by_pod(&loader::synthetic(&fleet, whole), &settings).into_iter().for_each(|(payer, cost)| {
            let sum = sums.entry(payer).or_default();
            *sum = *sum - cost;
        });
        for (payer, difference) in sums {
            prop_assert!(difference.amount().abs() < 0.005, "{} is off by {}", payer, difference.amount());
        }
    }
}
