//! What a workload's owners have said, and what else would undo a pause.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::Time;
use platform::{Hazard, Operation};
use rules::loss::Patience;
use serde_json::Value;
use settings::{RuleName, nearest};

use crate::hold::OPT_IN;
use crate::target::{Family, annotation, items, text};
use crate::{Hold, Suspect};

const PREFIX: &str = "gpuspend.io/";

pub(crate) const SNOOZE: &str = "gpuspend.io/snooze-until";
pub(crate) const PATIENCE: &str = "gpuspend.io/patience";
const INTENDED: &str = "gpuspend.io/intended";
const RULES: [RuleName; 3] = [RuleName::StalledTraining, RuleName::IdleGpu, RuleName::StuckPod];
/// Each tool that sets a spec back, by the start of a label's or an annotation's key, or of a field manager's name.
const REVERTERS: [(&str, &[&str]); 6] = [
    ("Argo CD", &["argocd.argoproj.io/", "argocd-"]),
    ("Flux", &["kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "kustomize-controller", "helm-controller"]),
    ("Config Sync", &["configmanagement.gke.io/", "configsync.gke.io"]),
    ("Fleet", &["objectset.rio.cattle.io/", "fleetagent"]),
    ("kapp", &["kapp.k14s.io/"]),
    ("Kueue", &["kueue.x-k8s.io/", "kueue"]),
];

impl Family {
    /// Each value of `key` from the workload upwards.
    fn declared(&self, key: &'static str) -> impl Iterator<Item = &str> {
        [&self.target.object].into_iter().chain(&self.above).filter_map(move |object| annotation(object, key))
    }

    /// Each value of `key` on its parts, which can only ask for more caution. A ReplicaSet has a copy of its owner's.
    fn wished(&self, key: &'static str) -> impl Iterator<Item = &str> {
        self.below
            .iter()
            .filter(|object| object["kind"] != "ReplicaSet")
            .filter_map(move |object| annotation(object, key))
    }

    /// What would make a pause fail, do harm or not last.
    pub fn obstacle(&self, suspect: &Suspect) -> Option<Hold> {
        let (kind, object) = (self.target.kind, &self.target.object);
        if let Some(reason) = self.wished(INTENDED).chain(self.declared(INTENDED)).find(|value| *value != "false") {
            return Some(Hold::Intended(reason.into()));
        } else if kind.pause.is_on(object) || !text(object, "deletionTimestamp").is_empty() {
            return Some(Hold::Paused);
        } else if let Some((typed, meant)) = self.below.iter().chain([object]).chain(&self.above).find_map(mistyped_key)
        {
            return Some(Hold::Unreadable(format!("{PREFIX}{typed} is not a known annotation. Write {PREFIX}{meant}")));
        }
        let scales_it = |scaler: &&Value| {
            let scaled = &scaler["spec"]["scaleTargetRef"];
            scaled["name"] == self.target.name() && scaled["kind"].as_str().unwrap_or("Deployment") == kind.row.kind
        };
        let named =
            |object: &Value| format!("{} {}", object["kind"].as_str().unwrap_or_default(), text(object, "name"));
        // Kueue writes a Workload, and no tool that deploys the job does.
        let deployer = || reverter(object).filter(|_| !self.target.is_kueues()).map(str::to_owned);
        let reverter = self.autoscalers.iter().find(scales_it).map(named).or_else(deployer).map(Hold::Reverted);
        let hold = |hazard: &Hazard| Hold::NoPause(hazard.reason.trim_end_matches('.').to_owned());
        Hazard::in_object(Operation::Stop, object).map(hold).or(reverter).or_else(|| suspect.hazard().map(hold))
    }

    /// The nearest annotation counts, unless a part refuses.
    pub fn check_opt_in(&self, rule: RuleName) -> Result<(), Hold> {
        let opt_in = self.declared(OPT_IN).next().ok_or(Hold::NotOptedIn)?;
        self.wished(OPT_IN).chain([opt_in]).try_for_each(|value| allows(&value.to_ascii_lowercase(), rule))
    }

    /// The latest end of a snooze. A date lasts to its end in `zone`.
    pub fn snooze(&self, zone: &TimeZone) -> Result<Option<Time>, Hold> {
        let end = |text: &str| {
            let by_date = || {
                Date::strptime("%F", text)
                    .ok()?
                    .tomorrow()
                    .ok()?
                    .to_zoned(zone.clone())
                    .ok()
                    .map(|time| time.timestamp())
            };
            let end = text.parse::<Timestamp>().ok().or_else(by_date);
            end.map(Time::from)
                .ok_or_else(|| unreadable(SNOOZE, text, "a date, or a time such as 2027-03-31T18:00:00Z"))
        };
        Ok(self.wished(SNOOZE).chain(self.declared(SNOOZE)).map(end).collect::<Result<Vec<_>, _>>()?.into_iter().max())
    }

    /// Each that must have run out.
    pub fn patience(&self) -> Result<Vec<Patience>, Hold> {
        let parsed = |text: &str| Patience::parse(text).ok_or_else(|| unreadable(PATIENCE, text, "6h, or 5000 steps"));
        let Some(declared) = self.declared(PATIENCE).next() else { return Ok(Vec::new()) };
        self.wished(PATIENCE).chain([declared]).map(parsed).collect()
    }
}

/// A key that was likely meant as one of the guard's, and that one.
fn mistyped_key(object: &Value) -> Option<(&str, &'static str)> {
    let known = [OPT_IN, SNOOZE, PATIENCE, INTENDED].map(|key| &key[PREFIX.len()..]);
    let keys = object["metadata"]["annotations"].as_object()?.keys().filter_map(|key| key.strip_prefix(PREFIX));
    keys.filter(|key| !known.contains(key) && !["paused", "warned"].contains(key))
        .find_map(|key| Some((key, nearest(key, known)?)))
}

fn allows(value: &str, rule: RuleName) -> Result<(), Hold> {
    let words: Vec<&str> = value.split(',').map(str::trim).collect();
    match words[..] {
        ["true"] => Ok(()),
        ["false"] => Err(Hold::NotOptedIn),
        _ if words.iter().any(|word| RULES.iter().all(|rule| rule.as_str() != *word)) => {
            Err(unreadable(OPT_IN, value, "true, false, or some of stalled-training, idle-gpu and stuck-pod"))
        }
        _ => words.contains(&rule.as_str()).then_some(()).ok_or(Hold::NotOptedIn),
    }
}

fn unreadable(key: &str, value: &str, wanted: &str) -> Hold {
    let shown: String = value.chars().take(60).collect();
    Hold::Unreadable(format!("{key} is `{shown}`, which can't be read. Write {wanted}"))
}

fn reverter(object: &Value) -> Option<&'static str> {
    let metadata = &object["metadata"];
    let keys = ["labels", "annotations"]
        .into_iter()
        .filter_map(|place| metadata[place].as_object())
        .flat_map(|map| map.keys());
    let managers = items(&metadata["managedFields"]).filter_map(|entry| entry["manager"].as_str());
    let names: Vec<&str> = keys.map(String::as_str).chain(managers).collect();
    let marks_it = |starts: &[&str]| names.iter().any(|name| starts.iter().any(|start| name.starts_with(start)));
    REVERTERS.iter().find(|(_, marks)| marks_it(marks)).map(|(name, _)| *name)
}
