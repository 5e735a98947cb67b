//! Decides which records are of one cluster, and what it is called. A cluster that was reached twice counts once.

mod candidates;
mod labels;
mod matchers;
mod sameness;
mod source;

use std::collections::BTreeMap;

use model::{Gap, GapCode, History, Name, Span};

use self::candidates::{Candidate, Naming, candidates};
pub use self::source::{Member, Source};
use crate::record_set::ClusterRecords;
use crate::{SeriesNames, assemble};

/// The name of a cluster that nothing names.
const UNNAMED: &str = "default";

/// A history, and what became of its sources.
pub struct Combined {
    /// The history.
    pub history: History,
    /// For each member of each source in turn, the clusters in the history that it stands for.
    pub names: Vec<Vec<Name>>,
}

/// The history of `window` that `sources` tell together, with the `gaps` that reading them left.
pub fn combine(sources: Vec<Source>, series_names: &SeriesNames, window: Span, mut gaps: Vec<Gap>) -> Combined {
    let is_instant = gaps.iter().any(|gap| gap.code == GapCode::OneInstant);
    let (clusters, mut names) = by_name(sources, is_instant, &mut gaps);
    let history = assemble::history(clusters, series_names, window, gaps);
    names
        .iter_mut()
        .for_each(|of_member| of_member.retain(|name| history.nodes.iter().any(|node| node.cluster.name == *name)));
    Combined { history, names }
}

/// The clusters of `sources`, and those that each member stands for. With `trusts_objects`, a member's objects are
/// taken to be its cluster's even where the metrics show none of them.
pub(crate) fn by_name(
    sources: Vec<Source>,
    trusts_objects: bool,
    gaps: &mut Vec<Gap>,
) -> (BTreeMap<Name, ClusterRecords>, Vec<Vec<Name>>) {
    let (mut distinct, mut names): (Vec<Candidate>, Vec<Vec<Name>>) = (Vec::new(), Vec::new());
    for (index, source) in sources.into_iter().enumerate() {
        let first_member = names.len();
        names.extend(source.members.iter().map(|_| Vec::new()));
        for candidate in candidates(source, index, first_member, trusts_objects, gaps) {
            let is_same = |other: &&mut Candidate| {
                !other.sources.contains(&index) && sameness::is_one_cluster(&other.records, &candidate.records)
            };
            match distinct.iter_mut().find(is_same) {
                Some(other) => other.absorb(candidate),
                None => distinct.push(candidate),
            }
        }
    }
    let wishes: Vec<Name> = distinct.iter().filter_map(|candidate| Some(candidate.names.first()?.1.clone())).collect();
    let mut clusters = BTreeMap::new();
    for Candidate { names: namings, members, records, .. } in distinct {
        // Two backends may both call their cluster `kubernetes`. Then neither keeps that name, if it has another.
        let is_free = |(naming, name): &&(Naming, Name)| {
            matches!(naming, Naming::FactValues(_)) || wishes.iter().filter(|wish| *wish == name).count() < 2
        };
        let base = namings.iter().find(is_free).or(namings.first()).map_or(UNNAMED, |(_, name)| name);
        let numbered = (2..).map(|number| Name::from(format!("{base}-{number}")));
        let mut spellings = std::iter::once(Name::from(base)).chain(numbered);
        let name = spellings.find(|name| !clusters.contains_key(name)).unwrap_or_default();
        members.into_iter().for_each(|member| names[member].push(name.clone()));
        clusters.insert(name, records);
    }
    (clusters, names)
}
