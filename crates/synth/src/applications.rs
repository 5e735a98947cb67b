//! What model servers, trainers and the kubelet would send.

use model::{Millis, Span, Time};

use crate::draft::Value;
use crate::load::seed_of;
use crate::state::GIB;
use crate::workloads::{JOB, Server, Serving, Training, Volume};
use crate::{Draft, Fleet, Load, Pod, START};

const PROMPT_SHARE: f64 = 0.1;
const BUCKETS: [f64; 5] = [1.0, 2.5, 5.0, 30.0, f64::INFINITY];

pub(crate) fn drafts(fleet: &Fleet) -> Vec<Draft> {
    let of_pod = |pod: &Pod| {
        let ((namespace, name), source) =
            (pod.namespace_and_name(), Source { span: fleet.span(pod.hours), seed: seed_of(&pod.name) });
        let mut drafts = pod.serves.as_ref().map(|serving| source.server(serving)).unwrap_or_default();
        drafts.extend(pod.trains.iter().flat_map(|training| source.trainer(training)));
        for (load, direction) in [(&pod.downloads, "receive"), (&pod.uploads, "transmit")] {
            let bytes = load.as_ref().map(|load| source.counter(load, None).times(GIB));
            drafts.extend(bytes.map(|bytes| {
                source.draft(&format!("container_network_{direction}_bytes_total"), bytes).with("interface", "eth0")
            }));
        }
        drafts.iter_mut().for_each(|draft| drop(draft.labels.insert("pod".to_owned(), name.to_owned())));
        drafts.extend(pod.volume.as_ref().map(|Volume { name, grows, emptied_at }| {
            let always = Source { span: fleet.span(None), seed: 0 };
            let bytes = source.draft("kubelet_volume_stats_used_bytes", always.counter(grows, *emptied_at).times(GIB));
            bytes.with_all([("persistentvolumeclaim", name), ("node", &pod.node)])
        }));
        let labels = [("cluster", pod.cluster.as_str()), ("job", JOB), ("namespace", namespace)];
        drafts.into_iter().map(|draft| draft.with_all(labels)).collect::<Vec<_>>()
    };
    fleet.pods.iter().flat_map(of_pod).collect()
}

struct Source {
    span: Span,
    seed: u64,
}

impl Source {
    fn draft(&self, name: &str, value: Value) -> Draft {
        Draft::new(name, self.span, value)
    }

    fn gauge(&self, load: &Load) -> Value {
        Value::of(load.clone(), self.seed)
    }

    /// The sum of an hourly `rate`, minute by minute.
    fn counter(&self, rate: &Load, resets_at: Option<f64>) -> Value {
        let (rate, start) = (self.gauge(rate), self.span.start);
        let resets = |time: Time| {
            resets_at
                .is_some_and(|hour| Span::starting(time, Millis::MINUTE).contains(START + Millis::from_hours(hour)))
        };
        let minutes = (0..).map(|minute| start + Millis::MINUTE * minute).take_while(|time| *time <= self.span.end);
        let next = |sum: &mut f64, time| {
            Some(std::mem::replace(sum, if resets(time) { 0.0 } else { *sum + rate.at(time) / 60.0 }))
        };
        let sums: Vec<f64> = minutes.scan(0.0, next).collect();
        Value::varying(move |time| sums.get(((time - start).0 / Millis::MINUTE.0) as usize).copied().unwrap_or(0.0))
    }

    fn server(&self, serving: &Serving) -> Vec<Draft> {
        let requests = self.counter(&serving.running, serving.resets_at).times(serving.requests_each);
        let (running, waiting) = (self.gauge(&serving.running), self.gauge(&serving.waiting));
        let (tokens, cache) = (requests.times(serving.tokens), running.times(0.01));
        let (usual, slow) = (serving.seconds, serving.seconds * 10.0);
        let seconds = requests.times(usual * (1.0 - serving.slow) + slow * serving.slow);
        let histogram = |name: &str| {
            let share =
                |bound| f64::from(bound >= usual) * (1.0 - serving.slow) + f64::from(bound >= slow) * serving.slow;
            let bucket = |bound: f64| {
                self.draft(&format!("{name}_bucket"), requests.times(share(bound)))
                    .with("le", &bound.to_string().replace("inf", "+Inf"))
            };
            let totals = [
                self.draft(&format!("{name}_sum"), seconds.clone()),
                self.draft(&format!("{name}_count"), requests.clone()),
            ];
            BUCKETS.map(bucket).into_iter().chain(totals)
        };
        let named = |drafts: Vec<Draft>, latency| {
            drafts.into_iter().chain(histogram(latency)).map(|draft| draft.with("model_name", &serving.model))
        };
        let prompts = requests.times(serving.prompt_tokens);
        let of_prompts = |series: Vec<(&'static str, Value)>| {
            series.into_iter().filter(|_| serving.prompt_tokens > 0.0).map(|(name, value)| self.draft(name, value))
        };
        match serving.server {
            Server::Vllm | Server::OldVllm => {
                let is_old = serving.server == Server::OldVllm;
                let finished = |(reason, share)| {
                    self.draft("vllm:request_success_total", requests.times(share)).with("finished_reason", reason)
                };
                let mut drafts = Vec::from([("stop", 0.9), ("length", 0.1), ("abort", 0.25)].map(finished));
                drafts.extend([
                    self.draft("vllm:generation_tokens_total", tokens),
                    self.draft("vllm:num_requests_running", running),
                    self.draft("vllm:num_requests_waiting", waiting),
                    self.draft(if is_old { "vllm:gpu_cache_usage_perc" } else { "vllm:kv_cache_usage_perc" }, cache),
                ]);
                drafts.extend(of_prompts(vec![
                    ("vllm:prompt_tokens_total", prompts.clone()),
                    ("vllm:prefix_cache_hits_total", prompts.times(serving.cached)),
                    ("vllm:time_to_first_token_seconds_sum", seconds.times(PROMPT_SHARE)),
                    ("vllm:time_to_first_token_seconds_count", requests.clone()),
                    ("vllm:request_prefill_time_seconds_sum", seconds.times(PROMPT_SHARE)),
                    ("vllm:request_decode_time_seconds_sum", seconds.times(1.0 - PROMPT_SHARE)),
                ]));
                named(drafts, "vllm:e2e_request_latency_seconds")
                    .map(|draft| draft.with("engine", if is_old { "" } else { "0" }))
                    .collect()
            }
            Server::Sglang => {
                let mut drafts = vec![self.draft("sglang:num_aborted_requests_total", requests.times(0.25))];
                for (is_streaming, rank) in [("true", "0"), ("false", "1")] {
                    let counters = [("num_requests_total", &requests), ("generation_tokens_total", &tokens)];
                    drafts.extend(counters.map(|(name, all)| {
                        self.draft(&format!("sglang:{name}"), all.times(0.5)).with("is_streaming", is_streaming)
                    }));
                    let gauges =
                        [("num_running_reqs", &running), ("num_queue_reqs", &waiting), ("token_usage", &cache)];
                    drafts.extend(gauges.map(|(name, value)| {
                        self.draft(&format!("sglang:{name}"), value.clone()).with("tp_rank", rank)
                    }));
                }
                drafts.extend(of_prompts(vec![
                    ("sglang:prompt_tokens_total", prompts.clone()),
                    ("sglang:time_to_first_token_seconds_sum", seconds.times(PROMPT_SHARE)),
                    ("sglang:time_to_first_token_seconds_count", requests.clone()),
                ]));
                for source in ["device", "host"] {
                    let cached = of_prompts(vec![("sglang:cached_tokens_total", prompts.times(serving.cached / 2.0))]);
                    drafts.extend(cached.map(|draft| draft.with("cache_source", source)));
                }
                named(drafts, "sglang:e2e_request_latency_seconds").collect()
            }
            Server::Tgi => {
                let series = [
                    ("tgi_request_success", requests.clone()),
                    ("tgi_request_count", requests.times(1.25)),
                    ("tgi_request_generated_tokens_sum", tokens),
                    ("tgi_batch_current_size", running),
                    ("tgi_queue_size", waiting),
                ];
                series
                    .into_iter()
                    .map(|(name, value)| self.draft(name, value))
                    .chain(of_prompts(vec![("tgi_request_input_length_sum", prompts)]))
                    .chain(histogram("tgi_request_duration"))
                    .collect()
            }
            Server::Triton => {
                let series = [
                    ("nv_inference_request_success", requests.clone()),
                    ("nv_inference_request_failure", requests.times(0.25)),
                    ("nv_inference_count", requests.times(4.0)),
                    ("nv_inference_request_duration_us", seconds.times(1e6)),
                    ("nv_inference_pending_request_count", waiting),
                ];
                let of_model = |model| {
                    series
                        .clone()
                        .map(|(name, value)| self.draft(name, value).with_all([("model", model), ("version", "1")]))
                };
                [serving.model.as_str(), "preprocessing", "network"].into_iter().flat_map(of_model).collect()
            }
        }
    }

    fn trainer(&self, training: &Training) -> [Draft; 3] {
        let (
            Training { learns_for, diverges_after, explodes_after, steps, tokens, first_step, pauses, falls_back },
            start,
        ) = (training.clone(), self.span.start);
        let loss = move |time: Time| match (time - start).hours() {
            age if age >= diverges_after => f64::NAN,
            age if age >= explodes_after => 100.0 * (1.0 + age - explodes_after),
            age => 2.0 + 8.0 / (1.0 + age.min(learns_for)).sqrt(),
        };
        let step = Value::varying(move |time| {
            let age = (time - start).hours();
            let paused: f64 = pauses.iter().map(|(from, to)| age.clamp(*from, *to) - from).sum();
            let lost = falls_back.filter(|(after, _)| age >= *after).map_or(0.0, |(_, lost)| lost);
            (first_step + (age - paused) * steps - lost).floor()
        });
        [
            self.draft("train_loss", Value::varying(loss)),
            self.draft("train_tokens_total", step.times(tokens)),
            self.draft("train_step", step),
        ]
    }
}
