use std::collections::BTreeMap;

use ledger::Filter;
use model::{History, Millis, Name, Span, rounded};
use report::documents::{Collected, Collection};
use settings::Settings;

use crate::analysis::Analysis;
use crate::collect::round::Round;

/// What `round` added for `window`.
pub(crate) fn collection(round: &Round, window: Span, settings: &Settings, is_synthetic: bool) -> Collection {
    let mut gaps = round.gaps.clone();
    gaps.sort();
    gaps.dedup();
    let history = &History { window, nodes: Vec::new(), stray_servers: Vec::new(), gaps: gaps.clone() };
    let analysis = Analysis {
        daily_ledger: None,
        unfiltered: None,
        history,
        bill: None,
        settings,
        filter: &Filter::default(),
        is_synthetic,
        now: window.end,
    };
    let cluster = |(name, (time, sizes)): (&Name, &(Millis, BTreeMap<Span, usize>))| Collected {
        cluster: name.to_string(),
        hours: rounded(time.hours()),
        files: sizes.len(),
        bytes: sizes.values().sum::<usize>() as u64,
    };
    Collection {
        header: analysis.header(Collection::SCHEMA, gaps),
        clusters: round.added.iter().map(cluster).collect(),
        skipped_hours: rounded(round.skipped.hours()),
        empty_hours: rounded(round.empty.hours()),
    }
}
