//! The predicted slowdown, against published measurements of one model on several GPUs.

use model::Gpu;
use rules::slowdown::{Generation, Hardware, Kernels, Slowdown};

use crate::support::traces::{Row, number, rows_in};

/// Predictions, each with what was measured.
struct Trials(Vec<(Slowdown, f64)>);

impl Trials {
    /// Of every ordered pair of `rows` that agree in the `columns`.
    fn of(rows: &[Row], columns: &[&str], trial: impl Fn(&Row, &Row) -> Option<(Slowdown, f64)>) -> Self {
        let pairs = rows.iter().flat_map(|first| rows.iter().map(move |second| (first, second)));
        let is_pair = |(a, b): &(&Row, &Row)| a != b && columns.iter().all(|column| a[*column] == b[*column]);
        Self(pairs.filter(is_pair).filter_map(|(first, second)| trial(first, second)).collect())
    }

    /// The median error, the share of measurements in the range, and the median of the range's top over its bottom.
    #[expect(clippy::print_stdout, reason = "the manual quotes these figures")]
    fn figures(&self, name: &str) -> [f64; 3] {
        let median = |figure: fn(&(Slowdown, f64)) -> f64| {
            let mut all: Vec<f64> = self.0.iter().map(figure).collect();
            all.sort_by(f64::total_cmp);
            all[all.len() / 2]
        };
        let held = self.0.iter().filter(|(slowdown, measured)| (slowdown.low..=slowdown.high).contains(measured));
        let [error, share, width] = [
            median(|(slowdown, measured)| (slowdown.expected / measured - 1.0).abs()),
            held.count() as f64 / self.0.len() as f64,
            median(|(slowdown, _)| slowdown.high / slowdown.low),
        ];
        println!(
            "{name}: {} pairs, median error {error:.3}, in the range {share:.3}, top over bottom {width:.2}",
            self.0.len()
        );
        [error, share, width]
    }
}

/// The two models that the catalog does not rate have their makers' figures here. The K80 has no FP16, so it has its FP32.
fn hardware(name: &str, gpu_count: f64) -> Hardware {
    let gpu_count = gpu_count as u32;
    match name {
        "K80" => Hardware { bandwidth_gb_s: 240.0, tflops: 4.4, gpu_count },
        "RTX6000" => Hardware { bandwidth_gb_s: 672.0, tflops: 130.5, gpu_count },
        _ => Hardware::of(Gpu::identify(name, None).spec.unwrap().performance.unwrap(), gpu_count),
    }
}

/// The rows in which a token takes at most twice as long as with one user.
fn short_of_saturation() -> Option<Vec<Row>> {
    let rows = rows_in("latency", "latency.csv")?;
    let is_alike = |a: &Row, b: &Row| ["model", "gpu", "gpu_count"].iter().all(|column| a[*column] == b[*column]);
    let alone = |row: &Row| rows.iter().find(|other| other["users"] == "1" && is_alike(row, other)).map(token_seconds);
    Some(rows.iter().filter(|row| alone(row).is_some_and(|alone| token_seconds(row) <= 2.0 * alone)).cloned().collect())
}

fn token_seconds(row: &Row) -> f64 {
    number(row, "median_itl_ms") / 1000.0
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_the_time_between_tokens_on_other_gpus() {
    let Some(rows) = short_of_saturation() else { return };
    let trial = |before: &Row, after: &Row| {
        let parameters = number(before, "params_b");
        let step = Generation::of(token_seconds(before), [parameters, parameters, 16.0], number(before, "users"), 0.0);
        let [from, to] = [before, after].map(|row| hardware(&row["gpu"], number(row, "gpu_count")));
        Some((step.slowdown(from, to), token_seconds(after) / token_seconds(before)))
    };
    for (name, columns) in [("any setups", &["model", "users"][..]), ("as many GPUs", &["model", "users", "gpu_count"])]
    {
        let [error, share, width] = Trials::of(&rows, columns, trial).figures(name);
        assert!(error <= 0.25 && share >= 0.8 && width <= 2.5);
    }
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_the_time_between_tokens_in_a_larger_batch() {
    let Some(rows) = short_of_saturation() else { return };
    let trial = |before: &Row, after: &Row| {
        let [few, more] = [before, after].map(|row| number(row, "users"));
        (few < more).then(|| (Slowdown::of_batch(few, more), token_seconds(after) / token_seconds(before)))
    };
    let [error, share, _] = Trials::of(&rows, &["model", "gpu", "gpu_count"], trial).figures("batches");
    assert!(error <= 0.25 && share >= 0.8);
}

/// These files have no telemetry, so each job is taken to keep its GPU busy, with no known tensor or memory activity.
#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_the_time_of_a_job_on_other_gpus() {
    let Some((gavel, zeus)) = rows_in("throughput", "gavel.csv").zip(rows_in("throughput", "zeus.csv")) else { return };
    let predicted = |before: &Row, after: &Row| {
        let [from, to] = [before, after].map(|row| hardware(&row["gpu"], 1.0));
        Kernels::default().on_other_machine(1.0, from, to)
    };
    let ratio = |first: &Row, second: &Row, column| number(first, column) / number(second, column);
    let of_gavel = Trials::of(&gavel, &["job", "batch_size", "gpu_count"], |before, after| {
        Some((predicted(before, after), ratio(before, after, "steps_per_second")))
    });
    let is_at_full_power = |row: &&Row| {
        zeus.iter()
            .all(|other| other["gpu"] != row["gpu"] || number(other, "power_limit_w") <= number(row, "power_limit_w"))
    };
    let zeus: Vec<Row> = zeus.iter().filter(is_at_full_power).cloned().collect();
    let of_zeus = Trials::of(&zeus, &["job", "batch_size", "optimizer"], |before, after| {
        Some((predicted(before, after), ratio(after, before, "seconds_per_epoch")))
    });
    for (name, trials) in [("Gavel", of_gavel), ("Zeus", of_zeus)] {
        assert!(trials.figures(name)[1] >= 0.8);
    }
}
