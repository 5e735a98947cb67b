//! Matches the clusters that the user named with those that a backend has.

use std::collections::{BTreeMap, BTreeSet};

use model::{Gap, GapCode, Name};

use super::matchers::Labelling;
use super::{Member, Source, labels};
use crate::record_set::{ClusterRecords, RecordSet};
use crate::{live, only};

/// A cluster that some sources reached.
pub(super) struct Candidate {
    /// The names that it may go by, the best first.
    pub names: BTreeSet<(Naming, Name)>,
    pub sources: Vec<usize>,
    /// The members that stand for it, numbered through all sources.
    pub members: Vec<usize>,
    pub records: ClusterRecords,
}

/// Where a name comes from, the best first. Of two members, the earlier one's is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Naming {
    FactValues(usize),
    Label,
    /// The context of a member that shows the whole cluster.
    Context(usize),
    LesserContext(usize),
}

type Clusters = BTreeMap<Option<Name>, Candidate>;

impl Candidate {
    pub fn absorb(&mut self, other: Candidate) {
        let both = [&self.records, &other.records];
        let is_whole = |records: &&ClusterRecords| !records.is_partial && !records.is_blank();
        self.records.is_partial = both.iter().any(|records| records.is_partial) && !both.iter().any(is_whole);
        self.records.absorb(other.records);
        self.names.extend(other.names);
        self.sources.extend(other.sources);
        self.members.extend(other.members);
    }

    fn take(&mut self, number: usize, Member { name, context, snapshot }: Member) {
        self.names.extend(name.map(|name| (Naming::FactValues(number), name)));
        let is_whole = snapshot.as_ref().is_some_and(|snapshot| snapshot.has_all_pods);
        let naming = if is_whole { Naming::Context(number) } else { Naming::LesserContext(number) };
        self.records.provenance.context = self.records.provenance.context.take().or(context.clone());
        self.names.extend(context.map(|context| (naming, context)));
        self.members.push(number);
        self.records.absorb(ClusterRecords { snapshot, ..ClusterRecords::default() });
    }
}

/// The clusters of the source numbered `index`, each with the members that it is.
pub(super) fn candidates(
    mut source: Source,
    index: usize,
    first_member: usize,
    trusts_objects: bool,
    gaps: &mut Vec<Gap>,
) -> Vec<Candidate> {
    let app_metrics: Vec<_> =
        source.record_sets.iter_mut().flat_map(|record_set| std::mem::take(&mut record_set.app_metrics)).collect();
    let labelling = Labelling::of(&source.record_sets);
    let mut records = labels::rejoined(source.record_sets.into_iter().map(RecordSet::into_clusters).collect());
    labelling.describe(&mut records);
    labels::deal_out(app_metrics, &mut records);
    if source.members.iter().all(|member| member.name.is_some() && records.contains_key(&member.name)) {
        records.retain(|label, _| source.members.iter().any(|member| member.name == *label));
    }
    let candidate = |label: Option<Name>, records| Candidate {
        names: label.into_iter().map(|label| (Naming::Label, label)).collect(),
        sources: vec![index],
        members: Vec::new(),
        records: ClusterRecords { is_partial: source.is_partial, ..records },
    };
    let mut clusters: Clusters =
        records.into_iter().map(|(label, records)| (label.clone(), candidate(label, records))).collect();
    let (mut apart, is_only_member) = (Vec::new(), source.members.len() == 1);
    for (number, mut member) in (first_member..).zip(source.members) {
        // A cluster that has scaled its GPUs to zero for the while is still the one that its backend is read for.
        let is_alone = clusters.len() == 1;
        let may_be_it =
            |candidate: &Candidate| candidate.records.shows_gpus() || (is_alone && !candidate.records.is_blank());
        let is_one_cluster = clusters.values().filter(|candidate| may_be_it(candidate)).count() == 1;
        if let Some(matched) = likeliest(&member, &clusters).and_then(|label| clusters.get_mut(&label)) {
            matched.take(number, member);
        } else if member.snapshot.is_none() && !is_one_cluster {
            // It names the whole backend.
            clusters.values_mut().filter(|_| is_only_member).for_each(|candidate| candidate.members.push(number));
        } else if let Some(matched) = only(clusters.values_mut().filter(|candidate| may_be_it(candidate)))
            .filter(|_| is_only_member || (member.snapshot.is_none() && member.context.is_none()))
        {
            // Data of one instant that was given together is of one cluster. A history must show it.
            let refused = member
                .snapshot
                .take_if(|_| !trusts_objects)
                .filter(|snapshot| !snapshot.nodes.is_empty() || !snapshot.pods.is_empty());
            gaps.extend(refused.map(|_| unmatched_objects(member.context.as_ref())));
            matched.take(number, member);
        } else {
            apart.push_mut(candidate(None, ClusterRecords::default())).take(number, member);
        }
    }
    clusters.into_values().chain(apart).collect()
}

/// The label of the cluster that shows most of a member's objects, or else that has its name.
fn likeliest(member: &Member, clusters: &Clusters) -> Option<Option<Name>> {
    let ranked = clusters.iter().filter_map(|(label, Candidate { records, .. })| {
        let overlap =
            member.snapshot.as_ref().and_then(|snapshot| live::overlap(&records.state, &records.telemetry, snapshot));
        let is_named = label.is_some() && (*label == member.name || *label == member.context);
        let is_sure = overlap.is_some_and(|overlap| overlap.by_identity > 0);
        (overlap.is_some() || is_named).then_some(((is_sure, is_named, overlap), label))
    });
    ranked.max().map(|(_, label)| label.clone())
}

fn unmatched_objects(context: Option<&Name>) -> Gap {
    let place = context.map_or("in the files".to_owned(), |context| format!("of context {context}"));
    Gap::new(
        GapCode::UnreadObjects,
        format!("No node or pod {place} is one that the metrics show, so no label or owner was taken from there."),
        "Check that the metrics are of that cluster. If so, all that ran in the window has been replaced since.",
    )
}
