//! Fills a real Prometheus by writing its blocks, since a month of a large fleet would take hours by remote write.

mod chunk;
mod index;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use model::{Labels, Millis, Span};
use rayon::prelude::*;
use serde_json::json;
use synth::{Fleet, Pod};

use crate::support::prometheus::{Prometheus, Release, STALE};

/// With the system's, a large fleet takes several times as long to write.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As long as Prometheus' own get, when it keeps a month.
const BLOCK: Millis = Millis(54 * Millis::HOUR.0);

/// A server with `fleet`. Its database is kept under `target/tmp/NAME` for the next run.
pub fn serving(name: &str, fleet: &Fleet) -> Prometheus {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !folder.join("filled").exists() {
        let _ = fs::remove_dir_all(&folder);
        let all = fleet.window().widened(Millis::HOUR);
        let blocks = all.cut_at((0..).map(|index| all.start + BLOCK * index).take_while(|time| *time < all.end));
        blocks.par_iter().for_each(|span| write(&folder.join("tsdb"), fleet, *span));
        fs::write(folder.join("filled"), "").unwrap();
    }
    // Compaction must not run while something is timed.
    Prometheus::start_in(Release::Old, &folder, "", &["--storage.tsdb.max-block-duration=2h"])
}

fn write(database: &Path, fleet: &Fleet, span: Span) {
    let name = format!("{:026}", span.start.0);
    let (folder, mut block) = (database.join(&name), index::Block::default());
    for part in by_node(fleet, span) {
        series(&part, span).into_iter().for_each(|(labels, samples)| block.add(&labels, chunk::encode(&samples)));
    }
    let (index, chunks) = block.finish();
    let meta = json!({
        "ulid": name, "minTime": span.start.0, "maxTime": span.end.0, "version": 1,
        "compaction": { "level": 1, "sources": [name] },
    });
    fs::create_dir_all(folder.join("chunks")).unwrap();
    for (file, bytes) in [("index", index), ("chunks/000001", chunks), ("meta.json", meta.to_string().into())] {
        fs::write(folder.join(file), bytes).unwrap();
    }
}

/// Each node as a fleet of its own, with the pods that it has near `span`. The series of all would not fit in memory.
fn by_node(fleet: &Fleet, span: Span) -> impl Iterator<Item = Fleet> {
    let (mut pods, near): (HashMap<&str, Vec<&Pod>>, _) = (HashMap::new(), span.widened(Millis::HOUR));
    for pod in fleet.pods.iter().filter(|pod| fleet.existence(pod).overlaps(near)) {
        pods.entry(&pod.node).or_default().push(pod);
    }
    // The last part has the pods that are on no node.
    fleet.nodes.iter().map(Some).chain([None]).map(move |node| Fleet {
        nodes: node.into_iter().cloned().collect(),
        pods: pods.remove(node.map_or("", |node| &node.name)).into_iter().flatten().cloned().collect(),
        hours: fleet.hours,
        scrape_seconds: fleet.scrape_seconds,
        without: fleet.without.clone(),
        ..Fleet::default()
    })
}

/// The times and bits of each series' samples, with a stale marker where it ends.
fn series(fleet: &Fleet, span: Span) -> BTreeMap<Labels, Vec<(i64, u64)>> {
    let mut all: BTreeMap<Labels, Vec<(i64, u64)>> = BTreeMap::new();
    for draft in fleet.drafts().iter().filter(|draft| draft.scraped().overlaps(span)) {
        let part = draft.sampled_within(span);
        let samples = all.entry(part.labels).or_default();
        samples.extend(part.samples.iter().map(|(time, value)| (time.0, value.to_bits())));
        samples.extend(span.contains(draft.goes_stale_at()).then(|| (draft.goes_stale_at().0, STALE)));
    }
    for samples in all.values_mut() {
        samples.sort_by_key(|(time, bits)| (*time, *bits == STALE));
        samples.dedup_by_key(|(time, _)| *time);
    }
    all.retain(|_, samples| !samples.is_empty());
    all
}
