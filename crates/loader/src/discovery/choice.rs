//! Chooses, among the backends in a cluster, the one that has the GPU series.

use std::cmp::Reverse;

use ingest::QueryPlan;
use kubernetes::{Api, ApiError};
use model::{GapCode, Millis, Name, Span, listed};
use prometheus::{Backend, Keyring};

use super::candidates::{Candidate, list_candidates};
use super::connect::{Reached, Unreached, is_openshift, reach};
use crate::listing::failed_list;
use crate::parallel::in_parallel;
use crate::read_log::{RbacRule, ReadLog, ReadProblem};

/// Where a user who may not list all services may still be allowed to look.
const USUAL_NAMESPACES: [&str; 5] =
    ["monitoring", "prometheus", "observability", "kube-prometheus-stack", "openshift-monitoring"];
const MOST_CANDIDATES: usize = 32;
const PROBES_AT_ONCE: usize = 8;
pub(crate) const NO_HISTORY: &str = "There is no history of this cluster.";
const GIVE_URL: &str = "If the metrics backend is elsewhere, as a managed one is, give its URL with --prometheus and the cluster with --context.";

struct Offer {
    candidate: Candidate,
    backend: Backend,
    has_utilization: bool,
    has_state: bool,
}

#[derive(Default)]
pub(crate) struct Choice {
    /// One, with its other shards, and another if only that has the cluster's state.
    pub backends: Vec<Backend>,
    /// Whether a backend that could not be reached may have had more.
    pub may_lack: bool,
    /// Whether any backend answered, if only to say that it has nothing.
    pub has_answered: bool,
}

pub(crate) fn backends(
    api: &Api,
    namespaces: &[Name],
    keyring: &Keyring,
    window: Span,
    read_log: &mut ReadLog,
) -> Choice {
    let (mut candidates, unlisted) = candidates(api, namespaces);
    candidates.sort_by(|a, b| a.rank().cmp(&b.rank()));
    candidates.truncate(MOST_CANDIDATES);
    let (mut offers, mut unreached) = (Vec::new(), Vec::new());
    for (outcome, candidate) in
        in_parallel(candidates, PROBES_AT_ONCE, |candidate| (reach(api, &candidate, keyring, window), candidate))
    {
        match outcome {
            Ok(Reached { backend, metrics }) => {
                let (has_utilization, has_state) =
                    (metrics.has(QueryPlan::is_utilization), metrics.has(QueryPlan::is_state));
                match metrics.warning.filter(|_| !has_utilization && !has_state) {
                    Some(warning) => unreached.push((candidate, Unreached::from(warning))),
                    None => offers.push(Offer { candidate, backend, has_utilization, has_state }),
                }
            }
            Err(why) => unreached.push((candidate, why)),
        }
    }
    let useless: Vec<Offer> = offers.extract_if(.., |offer| !offer.has_utilization && !offer.has_state).collect();
    let chosen = best_of(offers, window, read_log);
    if let Some(best) = chosen.first().filter(|best| best.has_utilization && chosen.iter().any(|offer| offer.has_state))
    {
        unreached.retain(|(candidate, _)| candidate.is_shard_beside(&best.candidate));
    }
    let effect = if chosen.is_empty() { NO_HISTORY } else { "The series that it has are missing." };
    let doubts = chosen.iter().filter_map(|offer| doubt(&offer.candidate));
    let problems: Vec<ReadProblem> = out_of_reach(&unreached, effect).into_iter().chain(doubts).collect();
    let may_lack = !problems.is_empty();
    problems.into_iter().for_each(|problem| read_log.add("store", Err(problem)));
    if chosen.is_empty() && !may_lack {
        read_log.add("store", Err(absence(unlisted, &useless)));
    }
    let has_answered = !chosen.is_empty() || !useless.is_empty();
    Choice { backends: chosen.into_iter().map(|offer| offer.backend).collect(), may_lack, has_answered }
}

fn best_of(mut offers: Vec<Offer>, window: Span, read_log: &mut ReadLog) -> Vec<Offer> {
    let has_rivals = offers.iter().filter(|offer| offer.has_utilization).count() > 1;
    let reaches_back = |offer: &Offer| {
        let first = offer.backend.metric_names(Span::starting(window.start, Millis::HOUR));
        first.is_ok_and(|metrics| metrics.has(QueryPlan::is_utilization))
    };
    offers.sort_by_cached_key(|offer| {
        Reverse((offer.has_utilization, offer.has_state, has_rivals && reaches_back(offer)))
    });
    let (mut chosen, mut rivals) = (Vec::<Offer>::new(), Vec::new());
    for offer in offers {
        let lacks_state = offer.has_state && !chosen.iter().any(|offer| offer.has_state);
        if chosen.first().is_none_or(|best| best.candidate.is_shard_beside(&offer.candidate) || lacks_state) {
            chosen.push(offer);
        } else if offer.has_utilization && !chosen.iter().any(|other| other.candidate.is_same_server(&offer.candidate))
        {
            rivals.push(offer.candidate);
        }
    }
    let note = format!(
        "GPU series are also in {}, which was not read. --prometheus chooses a metrics backend.",
        listed(&rivals)
    );
    read_log.notes.extend((!rivals.is_empty()).then_some(note));
    chosen
}

fn out_of_reach(unreached: &[(Candidate, Unreached)], effect: &str) -> Option<ReadProblem> {
    let ((candidate, Unreached { reasons, is_denied, wants_credentials }), others) = unreached.split_first()?;
    let others = if others.is_empty() {
        String::new()
    } else {
        format!(" (nor could {})", listed(others.iter().map(|(candidate, _)| candidate)))
    };
    let remedy = if *is_denied {
        "`gpuspend doctor` gives the RBAC rule that allows it. Or give the metrics backend's own URL with --prometheus."
    } else if *wants_credentials {
        "A metrics backend that was found in the cluster gets no credential, since any tenant can create such a service. If it is \
         yours, give its URL with --prometheus and the cluster with --context. `kubectl port-forward` gives it a URL."
    } else {
        "Check that the metrics backend is up, and give what it needs, such as --tenant. Or give its own URL with --prometheus."
    };
    Some(ReadProblem {
        cause: format!("the metrics backend {candidate} could not be reached{others}: {reasons}"),
        effect: effect.to_owned(),
        remedy: remedy.to_owned(),
        rbac_rule: is_denied.then(|| RbacRule { group: "".into(), resource: candidate.proxy().into(), verb: "get" }),
        gap: Some(GapCode::PartialRead),
        is_partial: false,
        is_down: false,
    })
}

fn doubt(candidate: &Candidate) -> Option<ReadProblem> {
    candidate.doubt.as_ref().map(|error| ReadProblem {
        cause: format!("asked for the pods behind the metrics backend {candidate}, the API server {error}"),
        effect: "If it has shards, each request reached only one of them.".to_owned(),
        remedy: error.remedy().to_owned(),
        rbac_rule: None,
        gap: Some(GapCode::PartialRead),
        is_partial: true,
        is_down: false,
    })
}

/// The services that may be a backend, and why there may be others.
fn candidates(api: &Api, user_namespaces: &[Name]) -> (Vec<Candidate>, Option<ApiError>) {
    match list_candidates(api, None) {
        Ok(found) => (found, None),
        Err(error @ ApiError::Forbidden(_)) => {
            let usual =
                USUAL_NAMESPACES.into_iter().filter(|usual| user_namespaces.iter().all(|name| **name != **usual));
            let namespaces = user_namespaces.iter().map(|name| &**name).chain(usual);
            let mut found: Vec<Candidate> =
                namespaces.flat_map(|name| list_candidates(api, Some(name)).unwrap_or_default()).collect();
            found.extend(
                (is_openshift(api) && !found.iter().any(Candidate::is_openshift)).then(Candidate::of_openshift),
            );
            (found, Some(error))
        }
        Err(error) => (Vec::new(), Some(error)),
    }
}

fn absence(unlisted: Option<ApiError>, useless: &[Offer]) -> ReadProblem {
    let problem = ReadProblem { effect: NO_HISTORY.to_owned(), remedy: GIVE_URL.to_owned(), ..ReadProblem::default() };
    match unlisted {
        Some(error) => ReadProblem {
            cause: failed_list("services", &error),
            effect: "No metrics backend could be found, so there is no history of this cluster.".to_owned(),
            remedy: error.remedy().to_owned(),
            rbac_rule: matches!(error, ApiError::Forbidden(_)).then(|| RbacRule {
                group: "".into(),
                resource: "services".into(),
                verb: "list",
            }),
            gap: Some(GapCode::PartialRead),
            ..problem
        },
        None if useless.is_empty() => {
            ReadProblem { cause: "no metrics backend was found in the cluster".to_owned(), ..problem }
        }
        None => {
            let names = listed(useless.iter().map(|offer| &offer.candidate));
            ReadProblem {
                cause: format!(
                    "no metrics backend in the cluster has series of GPUs or of nodes in the window ({names})"
                ),
                remedy: format!("Check that the window is within the metrics backend's retention. {GIVE_URL}"),
                ..problem
            }
        }
    }
}
