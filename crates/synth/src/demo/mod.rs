//! The last week of an invented company: serving on AWS, research on Google Cloud, about 280 GPUs.

mod earlier;
mod objects;
mod parts;
mod queues;
mod troubles;

use std::collections::BTreeMap;

pub use self::earlier::{DEMO_SPAN, demo_since};
use self::objects::{RESEARCH, SERVING};
use self::parts::{daily, job, machine, mesh_proxy, pairs, replica, steady};
use crate::load::{dice, seed_of};
use crate::{Fleet, Load, Node, Pod, Server, Serving, Shape, Training, Volume};

const WEEK: f64 = 168.0;

/// What the demo's company would have in its settings, and has no default.
pub const DEMO_SETTINGS: &str = "
    serving.latency_seconds = 5
    storage.download_gib = 0.02
    operations = { operations_hours = 190, engineering_hours = 800 }
    price = [{ match = { pool = 'reserved' }, discount = 0.37, committed = true, until = 2026-11-30 }]
";

/// The fleet of `--demo`.
pub fn demo() -> Fleet {
    let mut demo = Demo(Fleet { hours: WEEK, ..Fleet::default() });
    demo.chat_sized_for_its_peak();
    demo.embeddings_on_large_gpus();
    demo.autoscaled_ranking();
    demo.small_models_on_shared_gpus();
    demo.light_models_on_whole_gpus();
    demo.requests_that_were_copied();
    demo.warm_and_unmonitored_nodes();
    demo.a_term_that_ends();
    demo.pretraining();
    demo.vision_training();
    demo.spot_jobs();
    demo.notebooks();
    demo.experiments_on_mig();
    demo.one_model_three_times();
    demo.one_request_at_a_time();
    demo.a_healthy_team();
    demo.training_that_goes_nowhere();
    demo.the_same_download_every_night();
    demo.what_nobody_watches();
    demo.queues_that_do_not_lend();
    let further = objects::further_objects(&demo.0);
    demo.0.given_objects.extend(further);
    demo.0
}

struct Demo(Fleet);

impl Demo {
    fn chat_sized_for_its_peak(&mut self) {
        for index in 0..6 {
            let node = self.add(machine(SERVING, "chat", "p4de.24xlarge", index));
            for slot in 0..4 {
                let replica = replica("assistant/chat", &node, slot * 2..slot * 2 + 2, daily(9.0, 72.0));
                let model = "meta-llama/Llama-3.3-70B-Instruct".to_owned();
                let serves = Some(Serving {
                    model,
                    running: daily(9.0, 72.0),
                    requests_each: 110.0,
                    prompt_tokens: 1400.0,
                    cached: 0.35,
                    slow: 0.08,
                    ..Serving::default()
                });
                self.0.pods.push(Pod { serves, gpu_gib: 71.0, sidecars: mesh_proxy(), ..replica });
            }
        }
    }

    fn embeddings_on_large_gpus(&mut self) {
        let node = self.add(machine(SERVING, "embeddings", "p4d.24xlarge", 0));
        let serves = Serving {
            server: Server::Triton,
            model: "embedding_ensemble".to_owned(),
            requests_each: 2500.0,
            seconds: 0.04,
            ..Serving::default()
        };
        self.0.pods.extend((0..8).map(|gpu| Pod {
            serves: Some(serves.clone()),
            gpu_gib: 13.5,
            ..replica("search/embedder", &node, gpu..gpu + 1, steady(19.0))
        }));
    }

    fn autoscaled_ranking(&mut self) {
        let by_day = (0..7).flat_map(|day| (0..8).map(move |late| (f64::from(day * 24), f64::from(late) / 2.0)));
        let hours = std::iter::repeat_n(None, 10)
            .chain(by_day.map(|(midnight, late)| Some((midnight + 11.0 + late, midnight + 23.5 - late / 2.0))));
        for (index, hours) in hours.enumerate() {
            let node = self.add(Node { hours, ..machine(SERVING, "ranking", "g5.2xlarge", index) });
            let hours = hours.map(|(start, end)| (start + 0.1, end - 0.15));
            self.0.pods.push(Pod { hours, gpu_gib: 17.0, ..replica("search/ranker", &node, 0..1, steady(74.0)) });
        }
        for (index, pods) in [3, 3, 2, 2, 2].into_iter().enumerate() {
            let node = self.add(machine(SERVING, "speech", "g6.12xlarge", index));
            self.0.pods.extend((0..pods).map(|gpu| Pod {
                gpu_gib: 15.0,
                ..replica("voice/transcriber", &node, gpu..gpu + 1, daily(66.0, 84.0))
            }));
        }
    }

    fn small_models_on_shared_gpus(&mut self) {
        for index in 0..4 {
            let mut node = machine(SERVING, "shared", "g5.4xlarge", index);
            node.advertises = Some(BTreeMap::from([("nvidia.com/gpu".to_owned(), 4.0)]));
            node.labels
                .extend(pairs([("nvidia.com/gpu.replicas", "4"), ("nvidia.com/gpu.sharing-strategy", "time-slicing")]));
            let node = self.add(node);
            for (name, load) in [
                ("trust/moderation", 24.0),
                ("trust/spam-filter", 14.0),
                ("search/spell-check", 11.0),
                ("voice/wake-word", 17.0),
            ] {
                self.0.pods.push(Pod { cpus: 2.0, memory_gib: 8.0, ..replica(name, &node, 0..1, steady(load)) });
            }
        }
    }

    fn light_models_on_whole_gpus(&mut self) {
        for (index, name) in
            ["support/intent", "support/sentiment", "support/language-id"].repeat(3).into_iter().enumerate()
        {
            let node = self.add(machine(SERVING, "support", "g5.2xlarge", index));
            self.0.pods.push(Pod { cpus: 1.5, memory_gib: 6.0, ..replica(name, &node, 0..1, steady(12.0)) });
        }
        for index in 0..2 {
            let node = self.add(machine(SERVING, "summaries", "p4de.24xlarge", index));
            let load = || Load::Shaped(Shape { from: vec![(0.0, 31.0)], noise: 2.0, ..Shape::default() });
            let (model, running) = ("Qwen/Qwen2.5-7B-Instruct".to_owned(), Load::Flat(26.0));
            let serves = Serving {
                model,
                weights_gib: Some(14.2),
                running,
                requests_each: 160.0,
                tokens: 60.0,
                prompt_tokens: 2600.0,
                cached: 0.05,
                slow: 0.03,
                ..Serving::default()
            };
            let pod = |gpu| Pod {
                serves: Some(serves.clone()),
                gpu_gib: 72.0,
                ..replica("assistant/summarizer", &node, gpu..gpu + 1, load())
            };
            self.0.pods.extend((0..8).map(pod));
        }
    }

    /// A server that uses one of its four GPUs, and another that nobody calls any more.
    fn requests_that_were_copied(&mut self) {
        for index in 0..4 {
            let node = self.add(machine(SERVING, "imaging", "g5.12xlarge", index));
            let pod = replica("trust/ocr", &node, 0..4, steady(76.0));
            self.0.pods.push(Pod { unused: vec![1, 2, 3], gpu_gib: 18.0, cpus: 8.0, memory_gib: 32.0, ..pod });
        }
        let node = self.add(machine(SERVING, "previews", "g5.2xlarge", 0));
        self.0.pods.push(replica("assistant/chat-preview", &node, 0..1, Load::default()));
    }

    fn warm_and_unmonitored_nodes(&mut self) {
        self.add(Node {
            annotations: pairs([("gpuspend.io/intended", "warm-pool")]),
            ..machine(SERVING, "failover", "g5.12xlarge", 0)
        });
        let node = self.add(Node { monitored: false, ..machine(SERVING, "legacy", "g4dn.12xlarge", 0) });
        self.0.pods.extend((0..4).map(|gpu| replica("trust/image-scan", &node, gpu..gpu + 1, steady(40.0))));
    }

    /// Three prepaid nodes, of which two are needed.
    fn a_term_that_ends(&mut self) {
        let nodes: Vec<Node> =
            (0..3).map(|index| self.add(machine(SERVING, "reserved", "g5.12xlarge", index))).collect();
        let pod = |node| Pod { gpu_gib: 19.0, ..replica("trust/video-scan", node, 0..4, Load::Flat(82.0)) };
        self.0.pods.extend(nodes[..2].iter().map(pod));
    }

    /// Four H100 nodes that are kept between runs. A GPU falls off the bus and ends a run, and the last node is never
    /// used again. No checkpoint is ever deleted.
    fn pretraining(&mut self) {
        let node = |index| Node {
            xid: (index == 1).then_some((79.0, (76.9, 79.0))),
            ..machine(RESEARCH, "h100", "a3-highgpu-8g", index)
        };
        let nodes: Vec<Node> = (0..4).map(|index| self.add(node(index))).collect();
        let runs = [
            ("base-7b", (-0.5, 52.0), 4, Some("Succeeded")),
            ("base-13b", (58.0, 77.0), 3, Some("Failed")),
            ("base-13b-retry", (86.0, WEEK + 0.5), 3, None),
        ];
        for (name, hours, size, ends) in runs {
            for (rank, node) in nodes[..size].iter().enumerate() {
                let worker = job(&format!("pretraining/{name}"), rank, node, hours, steady(93.0));
                self.0.pods.push(Pod {
                    kind: "PyTorchJob".to_owned(),
                    ends: ends.map(str::to_owned),
                    gpu_gib: 74.0,
                    volume: Some(Volume { name: "checkpoints".to_owned(), grows: Load::Flat(90.0), emptied_at: None }),
                    trains: Some(Training {
                        steps: 400.0,
                        tokens: 4e6,
                        pauses: vec![(0.0, 0.4)],
                        falls_back: Some((20.0, 500.0)),
                        ..Training::default()
                    }),
                    ..worker
                });
            }
        }
    }

    fn vision_training(&mut self) {
        for index in 0..4 {
            let node = self.add(machine(RESEARCH, "a100", "a2-highgpu-8g", index));
            let mut start = -0.5;
            while start < WEEK {
                let name = format!("vision/detector-{index}{:03.0}", start + 1.0);
                let end = start + 14.0 + dice(seed_of(&name)) * 20.0;
                let annotations = pairs([("gpuspend.io/checkpoint-minutes", "15")]);
                self.0.pods.push(Pod { annotations, ..job(&name, 0, &node, (start, end), steady(86.0)) });
                start = end + 0.3;
            }
        }
    }

    /// Nodes that live as long as their job. Now and then the cloud takes one back.
    fn spot_jobs(&mut self) {
        for index in 0..56 {
            let (is_nightly, day, slot) = (index % 2 == 0, (index / 8) as f64, (index % 8) as f64);
            let (name, pool, instance_type, start, length) = match is_nightly {
                true => ("data/nightly-labels".to_owned(), "l4-spot", "g2-standard-96", day * 24.0 + 1.0, 6.5),
                false => {
                    (format!("assistant/finetune-{index}"), "a100-spot", "a2-highgpu-8g", day * 24.0 + slot * 3.0, 13.0)
                }
            };
            let is_preempted = !is_nightly && dice(index as u64) < 0.15;
            let end = start + if is_preempted { length / 3.0 } else { length };
            let mut node =
                Node { hours: Some((start - 0.1, end + 0.2)), ..machine(RESEARCH, pool, instance_type, index) };
            node.labels.extend(pairs([("cloud.google.com/gke-spot", "true")]));
            let mut pod = job(&name, index, &self.add(node), (start, end), steady(81.0));
            if is_nightly {
                (pod.kind, pod.gpu_gib) = ("CronJob".to_owned(), 16.0);
            } else if is_preempted {
                (pod.ends, pod.reason) = (Some("Failed".to_owned()), Some("Shutdown".to_owned()));
            }
            self.0.pods.push(pod);
        }
    }

    /// Notebooks that are used by day and left on, in a pool without a taint where CI runners land too.
    fn notebooks(&mut self) {
        let notebooks =
            [("eval-harness", 0..2), ("data-cleaning", 2..3), ("rlhf-scratch", 0..4), ("tokenizer-study", 0..1)];
        let nodes: Vec<Node> = (0..4)
            .map(|index| self.add(Node { tainted: false, ..machine(RESEARCH, "notebooks", "a2-highgpu-4g", index) }))
            .collect();
        for ((name, gpus), node) in notebooks.into_iter().zip([&nodes[0], &nodes[0], &nodes[1], &nodes[2]]) {
            let from = vec![(9.0, 55.0), (12.0, 0.0), (13.5, 70.0), (18.0, 0.0)];
            let load = Load::Shaped(Shape { from, every: Some(24.0), weekend: Some(0.0), noise: 25.0 });
            let pod = replica(&format!("labs/{name}"), node, gpus, load);
            self.0.pods.push(Pod {
                name: format!("labs/{name}-0"),
                kind: "StatefulSet".to_owned(),
                gpu_gib: 31.0,
                labels: pairs([("team", "labs"), ("notebook-name", name)]),
                sidecars: if name == "eval-harness" { mesh_proxy() } else { BTreeMap::new() },
                ..pod
            });
        }
        for node in &nodes[2..] {
            self.0.pods.push(Pod { cpus: 36.0, memory_gib: 64.0, ..replica("ci/runner", node, 0..0, Load::default()) });
        }
    }

    fn experiments_on_mig(&mut self) {
        let mut node = machine(RESEARCH, "mig", "a2-ultragpu-2g", 0);
        node.mig = ["3g.40gb", "2g.20gb", "1g.10gb", "1g.10gb"].map(str::to_owned).into();
        let resource = |profile: &str| format!("nvidia.com/mig-{profile}");
        node.advertises = Some(
            [("3g.40gb", 2.0), ("2g.20gb", 2.0), ("1g.10gb", 4.0)]
                .map(|(profile, count)| (resource(profile), count))
                .into(),
        );
        node.labels.extend(pairs([("nvidia.com/mig.strategy", "mixed"), ("nvidia.com/gpu.replicas", "0")]));
        let node = self.add(node);
        for index in 0..7 {
            let requests = Some(BTreeMap::from([(resource(&node.mig[index % 4]), 1.0)]));
            self.0.pods.push(Pod {
                requests,
                cpus: 2.0,
                ..replica("labs/ablations", &node, index..index + 1, steady(68.0))
            });
        }
    }

    fn add(&mut self, node: Node) -> Node {
        self.0.nodes.push(node.clone());
        node
    }
}
