//! What dcgm-exporter would send.

use model::{Millis, Span, Time};

use crate::draft::Value;
use crate::load::seed_of;
use crate::{Draft, Fleet, Load, Node, Pod, START, SharedSeries};

const UTILIZATION: &str = "DCGM_FI_DEV_GPU_UTIL";

pub(crate) fn drafts(fleet: &Fleet) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for (node, exporter) in fleet.nodes.iter().filter_map(|node| Some((node, node.exporter()?))) {
        let holders: Vec<&Pod> =
            fleet.pods.iter().filter(|pod| (&pod.cluster, &pod.node) == (&node.cluster, &node.name)).collect();
        for index in (0..node.gpus * node.mig.len().max(1)).filter(|index| !node.silent.contains(index)) {
            let device = Device { fleet, node, exporter: &exporter, index };
            let users: Vec<&Pod> = holders.iter().copied().filter(|pod| pod.gpus.contains(&index)).collect();
            let jobs = users.iter().flat_map(|pod| &pod.slurm_jobs).filter(|(_, device, _)| *device == index);
            let jobs: Vec<(&String, Span)> = jobs.map(|(id, _, hours)| (id, fleet.span(Some(*hours)))).collect();
            let stays = users.iter().map(|pod| fleet.span(pod.hours)).chain(jobs.iter().map(|(_, span)| *span));
            for span in fleet.span(node.hours).cut_at(stays.flat_map(Span::edges)) {
                let holders: Vec<&Pod> =
                    users.iter().copied().filter(|pod| fleet.span(pod.hours).contains(span.start)).collect();
                let job = jobs.iter().find(|(_, runs)| runs.contains(span.start)).map(|(id, _)| ("hpc_job", *id));
                drafts.extend(device.drafts(span, &holders).into_iter().map(|draft| draft.with_all(job)));
            }
        }
    }
    drafts
}

struct Device<'a> {
    fleet: &'a Fleet,
    node: &'a Node,
    exporter: &'a Pod,
    index: usize,
}

impl Device<'_> {
    /// Its series for a time in which `holders` don't change.
    fn drafts(&self, span: Span, holders: &[&Pod]) -> Vec<Draft> {
        let whole = self.readings(span, holders);
        let named = |draft: &Draft, pod: &Pod| {
            let (namespace, name) = pod.namespace_and_name();
            draft.clone().with_all([
                ("exported_namespace", namespace),
                ("exported_pod", name),
                ("exported_container", "main"),
            ])
        };
        let Some(last) = holders.last() else { return whole };
        let mut drafts = Vec::new();
        for draft in &whole {
            let copies =
                holders.iter().enumerate().map(|(slot, pod)| (pod, named(draft, pod).with("vgpu", &slot.to_string())));
            match self.fleet.shared_series {
                SharedSeries::PerProcess if draft.name() == UTILIZATION => {
                    drafts.push(draft.clone());
                    drafts.extend(copies.map(|(pod, copy)| {
                        Draft { value: self.utilization(&[pod]), ..copy }.with("pod_uid", &pod.uid())
                    }));
                }
                SharedSeries::PerProcess | SharedSeries::Copies => drafts.extend(copies.map(|(_, copy)| copy)),
                SharedSeries::Rotating if holders.len() > 1 => {
                    let turn = Millis::MINUTE * 7;
                    let turns = span.cut_at((0..=span.length().0 / turn.0).map(|count| span.start + turn * count));
                    drafts.extend(
                        turns
                            .into_iter()
                            .zip(holders.iter().cycle())
                            .map(|(span, pod)| Draft { span, ..named(draft, pod) }),
                    );
                }
                SharedSeries::Rotating | SharedSeries::LastSharer => drafts.push(named(draft, last)),
            }
        }
        drafts
    }

    fn readings(&self, span: Span, holders: &[&Pod]) -> Vec<Draft> {
        let (node, (namespace, exporter)) = (self.node, self.exporter.namespace_and_name());
        let profile = node.mig.get(self.index % node.mig.len().max(1));
        let gpu = self.index / node.mig.len().max(1);
        let mut labels = vec![
            ("cluster", node.cluster.clone()),
            ("job", "nvidia-dcgm-exporter".to_owned()),
            ("instance", format!("{}:9400", node.name)),
            ("namespace", namespace.to_owned()),
            ("pod", exporter.to_owned()),
            ("container", "nvidia-dcgm-exporter".to_owned()),
            ("Hostname", node.name.clone()),
            ("gpu", gpu.to_string()),
            ("modelName", node.other_models.get(&gpu.to_string()).unwrap_or(&node.model).clone()),
            ("UUID", format!("GPU-{}", node.uuid(gpu))),
        ];
        labels.extend(
            profile
                .into_iter()
                .flat_map(|profile| [("GPU_I_ID", self.index.to_string()), ("GPU_I_PROFILE", profile.clone())]),
        );
        let (utilization, used) = (self.utilization(holders), holders.iter().map(|pod| pod.gpu_gib * 1024.0).sum());
        let mut values = vec![
            ("DCGM_FI_PROF_GR_ENGINE_ACTIVE", utilization.times(0.01)),
            ("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", utilization.times(0.0025)),
            ("DCGM_FI_PROF_DRAM_ACTIVE", utilization.times(0.005)),
            ("DCGM_FI_DEV_FB_USED", Value::Constant(used)),
        ];
        values.extend(
            holders.iter().find_map(|pod| pod.encoder).map(|load| ("DCGM_FI_DEV_ENC_UTIL", Value::Constant(load))),
        );
        if let Some(celsius) = node.celsius.clone() {
            let error = node.xid.filter(|_| gpu == 0).map(|(code, hours)| (code, self.fleet.span(Some(hours))));
            let xid =
                |(code, shown): (f64, Span)| Value::varying(move |time| if shown.contains(time) { code } else { 0.0 });
            values.push(("DCGM_FI_DEV_XID_ERRORS", error.map_or(Value::Constant(0.0), xid)));
            values.push(("DCGM_FI_DEV_GPU_TEMP", Value::of(celsius, 0)));
        }
        if let Some((at_rest, added)) = node.watts {
            // An instance repeats the power of its GPU, which is taken to be at rest.
            let load = utilization.times(if profile.is_none() { added / 100.0 } else { 0.0 });
            values.push(("DCGM_FI_DEV_POWER_USAGE", Value::varying(move |time| (at_rest + load.at(time)).round())));
        }
        if profile.is_none() {
            values.extend([
                ("DCGM_FI_DEV_FB_FREE", Value::Constant((node.gpu_mib - used).max(0.0))),
                (UTILIZATION, utilization),
            ]);
        }
        values.into_iter().map(|(name, value)| Draft::new(name, span, value).with_all(labels.clone())).collect()
    }

    fn utilization(&self, holders: &[&Pod]) -> Value {
        let working = holders.iter().filter(|pod| !pod.unused.contains(&self.index));
        let mut loads: Vec<(Load, u64)> =
            working.map(|pod| (pod.util.clone(), seed_of(&format!("{}/{}", pod.name, self.index)))).collect();
        loads.extend(holders.is_empty().then(|| (self.node.unheld_util.clone(), 0)));
        let is_flat = loads.iter().all(|(load, _)| matches!(load, Load::Flat(_)));
        let sum = move |time: Time| {
            loads
                .iter()
                .map(|(load, seed)| load.at((time - START).hours(), *seed))
                .fold(0.0, |sum, load| sum + load)
                .min(100.0)
        };
        if is_flat { Value::Constant(sum(START)) } else { Value::varying(sum) }
    }
}
