//! Says what became of each cluster that was asked for, as gaps, notes or a failure.

use ingest::Combined;
use model::{Gap, GapCode, History, Name, listed, sentence};

use crate::read_log::{Attempt, ReadLog, ReadProblem};
use crate::request::Loaded;

/// What is left of a cluster's visit, once its records and objects have gone to the ingest.
pub(crate) struct Outcome<'a> {
    /// Its name in the settings, or else its context.
    pub label: Option<Name>,
    /// The URL of its API server.
    pub server: Option<&'a str>,
    /// Whether its objects show GPUs. None if they were not read.
    pub has_gpus: Option<bool>,
    pub read_log: ReadLog,
}

enum Status<'a> {
    Reported,
    /// It is this cluster, which was also reached in a way that lacked nothing more.
    Again(&'a Name),
    WithoutGpus,
    LeftOut,
}

pub(crate) fn into_loaded(
    Combined { mut history, names }: Combined,
    outcomes: &[Outcome],
    mut notes: Vec<String>,
) -> Loaded {
    let (mut gaps, mut attempts, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (index, outcome) in outcomes.iter().enumerate() {
        let (read_log, label) = (&outcome.read_log, outcome.label.as_ref().filter(|_| outcomes.len() > 1));
        let prefix = label.map(|label| format!("{label}: ")).unwrap_or_default();
        let gravest = read_log.problems().min_by_key(|problem| problem.gap.unwrap_or(GapCode::RuleAbstained));
        let (own_notes, own_gaps) = match status(index, outcomes, &names, &history) {
            Status::Reported => {
                let gapless = read_log.problems().filter(|problem| problem.gap.is_none() && !problem.is_partial);
                let remarks = gapless.map(|problem| format!("{}. {}", problem.cause, problem.effect));
                (read_log.notes.iter().cloned().chain(remarks).collect(), read_log.gaps())
            }
            Status::Again(twin) => {
                let besides = gravest.map(|problem| format!(" {}", sentence(&problem.cause))).unwrap_or_default();
                (vec![format!("it is the cluster {twin} again, which counts once.{besides}")], Vec::new())
            }
            Status::WithoutGpus => {
                let backend = gravest.map(|problem| format!(", and {}", problem.cause)).unwrap_or_default();
                let context = outcome.label.as_deref().unwrap_or_default();
                failures.push(format!(
                    "the cluster {context} has no GPU node{backend}.\nChoose another with --context, or try --demo."
                ));
                ([&read_log.notes[..], &["it has no GPU node.".to_owned()]].concat(), Vec::new())
            }
            Status::LeftOut => {
                let ReadProblem { cause, remedy, .. } = gravest.cloned().unwrap_or_else(absent_from_backend);
                failures.push(format!("{prefix}{cause}.\n{remedy}"));
                let alone = if outcome.has_gpus == Some(true) {
                    " Audited by itself, it gives the present instant."
                } else {
                    ""
                };
                // A gateway may give many clusters one URL, so an equal one proves nothing.
                let mut beside = outcomes.iter().zip(&names).filter(|(other, _)| outcome.shares_server(other));
                let unless = beside.find_map(|(_, names)| names.first()).filter(|_| outcome.has_gpus.is_none());
                let unless = unless.map(|name| format!(", unless it is {name}, whose server has its URL"));
                let unless = unless.unwrap_or_default();
                let message = format!("{} Its cost is not in the total{unless}.{alone}", sentence(&cause));
                (Vec::new(), vec![Gap::new(GapCode::PartialRead, message, remedy)])
            }
        };
        gaps.extend(own_gaps.into_iter().map(|gap| if let Some(label) = label { gap.in_cluster(label) } else { gap }));
        notes.extend(own_notes.iter().map(|note| format!("{prefix}{note}")));
        let cluster = outcome.label.as_ref().map(|label| if let [name] = &names[index][..] { name } else { label });
        attempts
            .extend(read_log.attempts.iter().map(|attempt| Attempt { cluster: cluster.cloned(), ..attempt.clone() }));
    }
    let all = history.nodes.iter().map(|node| &node.cluster.name);
    let unasked = listed(all.filter(|name| !names.iter().flatten().any(|asked| asked == *name)));
    if !unasked.is_empty() && outcomes.iter().any(|outcome| outcome.label.is_some()) {
        notes.push(format!(
            "the answer includes the metrics backend's other clusters ({unasked}). --cluster NAME narrows it."
        ));
    }
    history.gaps.extend(gaps);
    Loaded { failure: history.nodes.is_empty().then(|| failures.join("\n")), history, notes, attempts }
}

/// `names` has the clusters that each outcome is reported as.
fn status<'a>(index: usize, outcomes: &[Outcome], names: &'a [Vec<Name>], history: &History) -> Status<'a> {
    let outcome = &outcomes[index];
    let is_twin = |other: &usize| names[*other] == names[index];
    let best = (0..outcomes.len())
        .filter(is_twin)
        .min_by_key(|other| (!outcomes[*other].is_whole(), outcomes[*other].read_log.gaps().len()));
    let is_sound =
        |name: &&Name| history.nodes.iter().all(|node| node.cluster.name != **name || !node.cluster.is_partial);
    let twin = best.filter(|best| *best != index).and_then(|best| names[best].first()).filter(is_sound);
    match (twin, names[index].first()) {
        (Some(twin), _) => Status::Again(twin),
        (_, Some(_)) => Status::Reported,
        (_, None) if outcome.has_gpus == Some(false) && outcome.is_whole() => Status::WithoutGpus,
        (_, None) => Status::LeftOut,
    }
}

impl Outcome<'_> {
    fn shares_server(&self, other: &Outcome) -> bool {
        self.server.is_some() && self.server == other.server
    }

    fn is_whole(&self) -> bool {
        self.read_log.problems().all(|problem| problem.gap != Some(GapCode::PartialRead))
    }
}

fn absent_from_backend() -> ReadProblem {
    ReadProblem {
        cause: "the metrics backend has no series of it, neither a GPU node nor GPU telemetry, in the window"
            .to_owned(),
        remedy: "Check the window, and that a [[cluster]] in a shared backend is named as its label is.".to_owned(),
        ..ReadProblem::default()
    }
}
