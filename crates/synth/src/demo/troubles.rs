//! The demo's waste that shows only in what pods report, and the team that has none.

use super::{Demo, RESEARCH, SERVING, WEEK, job, machine, pairs, replica, steady};
use crate::{Load, Node, Pod, Server, Serving, Shape, Training};

impl Demo {
    pub(super) fn one_model_three_times(&mut self) {
        for (index, name) in ["search/query-llm", "support/reply-llm", "trust/policy-llm"].into_iter().enumerate() {
            let node = self.add(machine(SERVING, "llm", "g5.2xlarge", index));
            let model = "meta-llama/Llama-3.1-8B-Instruct".to_owned();
            let serves = Some(Serving {
                model,
                running: Load::Flat(4.0),
                requests_each: 300.0,
                slow: 0.02,
                ..Serving::default()
            });
            self.0.pods.push(Pod { serves, gpu_gib: 20.0, ..replica(name, &node, 0..1, steady(14.0)) });
        }
    }

    pub(super) fn one_request_at_a_time(&mut self) {
        for index in 0..2 {
            let node = self.add(machine(SERVING, "translation", "g6.2xlarge", index));
            let (running, waiting) = (Load::Flat(1.0), steady(14.0));
            let serves = Some(Serving {
                server: Server::Tgi,
                running,
                waiting,
                requests_each: 400.0,
                slow: 0.7,
                ..Serving::default()
            });
            self.0.pods.push(Pod { serves, gpu_gib: 20.0, ..replica("support/translator", &node, 0..1, steady(72.0)) });
        }
    }

    /// A busy server on the right GPU, which gets a new version on Wednesday.
    pub(super) fn a_healthy_team(&mut self) {
        for (index, instance_type) in ["g6.xlarge", "g6.xlarge", "g5.xlarge"].into_iter().enumerate() {
            let node = self.add(machine(SERVING, "maps", instance_type, index));
            let (model, running) =
                ("Qwen/Qwen2.5-7B-Instruct-AWQ".to_owned(), Load::Flat(if index < 2 { 40.0 } else { 55.0 }));
            let serves = Some(Serving {
                server: Server::Sglang,
                model,
                running,
                requests_each: 250.0,
                slow: 0.01,
                ..Serving::default()
            });
            let old = Pod { serves, gpu_gib: 19.0, ..replica("maps/directions", &node, 0..1, steady(78.0)) };
            let rollout = 62.0 + index as f64 * 0.25;
            self.0.pods.push(Pod {
                name: old.name.replace(&old.version, "5d8f7b9c64"),
                version: "5d8f7b9c64".to_owned(),
                hours: Some((rollout, WEEK + 0.5)),
                ready_after: Some(0.1),
                annotations: pairs([("gpuspend.io/approved-at", "2026-11-04T12:30:00Z")]),
                ..old.clone()
            });
            self.0.pods.push(Pod { hours: Some((-0.5, rollout)), ..old });
        }
    }

    pub(super) fn training_that_goes_nowhere(&mut self) {
        let node = self.add(machine(RESEARCH, "sweeps", "a2-highgpu-4g", 0));
        let trains = Some(Training { diverges_after: 97.0, ..Training::default() });
        self.0.pods.push(Pod {
            trains,
            ends: None,
            ..job("vision/segmenter", 0, &node, (-0.5, WEEK + 0.5), steady(88.0))
        });

        let node = self.add(machine(RESEARCH, "asr", "a2-highgpu-4g", 0));
        let fitful = Shape { from: vec![(0.0, 96.0), (0.99 / 60.0, 0.0)], every: Some(2.0 / 60.0), ..Shape::default() };
        let pod = job("voice/asr-training", 0, &node, (-0.5, WEEK + 0.5), Load::Shaped(fitful));
        self.0.pods.push(Pod { downloads: Some(Load::Flat(380.0)), ends: None, ..pod });
    }

    pub(super) fn the_same_download_every_night(&mut self) {
        let at_first = |first, then| {
            Load::Shaped(Shape { from: vec![(2.0, first), (3.0, then)], every: Some(24.0), ..Shape::default() })
        };
        for day in 0..7 {
            let start = f64::from(day) * 24.0 + 2.0;
            let mut node = Node {
                hours: Some((start - 0.1, start + 4.2)),
                ..machine(RESEARCH, "retrain-spot", "a2-highgpu-8g", day as usize)
            };
            node.labels.extend(pairs([("cloud.google.com/gke-spot", "true")]));
            let pod = job("search/retrain", day as usize, &self.add(node), (start, start + 4.0), at_first(0.0, 91.0));
            self.0.pods.push(Pod { kind: "CronJob".to_owned(), downloads: Some(at_first(640.0, 1.0)), ..pod });
        }
    }

    /// A node without a driver, one that somebody uses from outside, and a test that nobody owns and that never started.
    pub(super) fn what_nobody_watches(&mut self) {
        let advertises = Some([("nvidia.com/gpu".to_owned(), 0.0)].into());
        self.add(Node { advertises, monitored: false, ..machine(SERVING, "canary", "g5.12xlarge", 0) });
        self.add(Node { unheld_util: steady(64.0), ..machine(RESEARCH, "bench", "g2-standard-8", 0) });
        let node = self.add(machine(SERVING, "sandbox", "g5.2xlarge", 0));
        self.0.pods.push(Pod {
            waiting: Some("ImagePullBackOff".to_owned()),
            phase: "Pending".to_owned(),
            gpu_gib: 0.0,
            labels: pairs([]),
            ..replica("sandbox/cuda-test", &node, 0..1, Load::default())
        });
    }
}
