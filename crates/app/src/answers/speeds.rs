use model::{rounded, significant};
use plan::{Prediction, Weighed};
use report::documents::{Latency, Slowdown, Speed, Speeds, WeighedMachine};
use rules::Subject;
use settings::LatencyOf;

use crate::convert::subject;

pub(super) fn speeds<'p>(predictions: impl Iterator<Item = (&'p Subject, &'p Prediction)>) -> Speeds {
    let speeds: Vec<Speed> = predictions.map(speed).collect();
    let slowest = speeds.iter().map(|speed| speed.slowdown).max_by(|a, b| a.expected.total_cmp(&b.expected));
    Speeds { slowdown: slowest, speeds }
}

fn speed((workload, Prediction { speed, machines }): (&Subject, &Prediction)) -> Speed {
    let machine = |weighed: &Weighed| WeighedMachine {
        instance_type: weighed.machine.clone(),
        gpu_model: weighed.gpu_model.to_string(),
        node_hour: rounded(weighed.node_hour.per_hour()),
        slowdown: slowdown(weighed.slowdown),
        objection: weighed.objection,
    };
    Speed {
        subject: subject(workload),
        slowdown: slowdown(speed.slowdown),
        latency: speed.latency.map(|(latency, slowdown)| Latency {
            is_first_token: latency.of == LatencyOf::FirstToken,
            seconds_before: significant(latency.busy_seconds),
            seconds_after: significant(latency.busy_seconds * slowdown.expected),
            target_seconds: latency.target_seconds,
        }),
        machines: machines.iter().map(machine).collect(),
    }
}

fn slowdown(rules::slowdown::Slowdown { low, expected, high }: rules::slowdown::Slowdown) -> Slowdown {
    let [low, expected, high] = [low, expected, high].map(|factor| (factor * 100.0).round() / 100.0);
    Slowdown { low, expected, high }
}
