//! The judgment of a loss that the rule, the plan and the guard share, on curves that it must spare or stop.

use model::{AppMetrics, Millis, Span, Time, Track};
use rules::loss::failure;
use settings::Settings;

use crate::support::traces::{number, rows_in};

/// The hours after which a run would be stopped, if it is judged every five minutes on its last day.
fn stops(hours: f64, loss_at: impl Fn(f64) -> Option<f64>) -> Vec<f64> {
    let (start, settings) = (Time(0), Settings::default());
    let samples = |span: Span| {
        Vec::from_iter((0..10).filter_map(|tenth| loss_at((span.start - start).hours() + f64::from(tenth) / 120.0)))
    };
    let whole = Span::starting(start, Millis::from_hours(hours));
    let seen: model::Spans = whole.steps().map(|(_, span)| span).filter(|span| !samples(*span).is_empty()).collect();
    let is_stopped = |now: &Time| {
        let loss = Track::over(&seen.within(Span::new(*now - Millis::DAY, *now)).collect(), |span| {
            let numbers = Vec::from_iter(samples(span).into_iter().filter(|value| value.is_finite()));
            numbers.iter().sum::<f64>() / numbers.len() as f64
        });
        let app_metrics = AppMetrics { lowest_loss: loss.clone(), loss, ..AppMetrics::default() };
        failure(&app_metrics, &settings)
            .is_some_and(|(failure, span)| failure.is_sure_after().is_some_and(|after| span.length() >= after))
    };
    whole.steps().map(|(_, span)| span.end).filter(is_stopped).map(|now| (now - start).hours()).collect()
}

/// A loss that falls to 2 in four hours, and then is as `after` says for the hours since.
fn first_stop(after: impl Fn(f64) -> f64) -> Option<f64> {
    let loss = |hour: f64| if hour < 4.0 { 4.0 - hour / 2.0 } else { after(hour - 4.0) };
    stops(16.0, |hour| Some(loss(hour) * (1.0 + 0.01 * (hour * 997.0).sin()))).first().copied()
}

#[test]
fn a_loss_that_drifts_up_or_creeps_far_above_its_best_is_stopped() {
    assert!(first_stop(|hours| (2.0 + hours).min(3.5)).is_some_and(|hour| (6.5..8.0).contains(&hour)));
    assert!(first_stop(|hours| 2.0 * 1.5_f64.powf(hours)).is_some_and(|hour| hour < 10.0));
    assert!(first_stop(|hours| 10.0 + 20.0 / (1.0 + 8.0 * hours)).is_some());
}

#[test]
fn a_plateau_a_new_stage_a_new_fold_and_a_rise_from_zero_are_spared() {
    assert_eq!(first_stop(|_| 2.0), None);
    assert_eq!(first_stop(|hours| 3.0 + 0.6 / (1.0 + hours)), None);
    assert_eq!(first_stop(|hours| (4.0 - hours / 8.0).max(2.0)), None);
    assert_eq!(
        stops(16.0, |hour| Some(if hour < 3.0 { 0.001 } else { 0.2 } * (1.0 + 0.01 * (hour * 997.0).sin()))),
        [0.0; 0]
    );
}

#[test]
fn a_dip_and_a_rise_whose_start_is_out_of_sight_are_spared() {
    for start in [1.0, 1.04] {
        assert_eq!(first_stop(|hours| if (start..start + 0.08).contains(&hours) { 1.1 } else { 2.0 }), None);
    }
    assert_eq!(stops(12.0, |hour| Some((0.15 + hour / 20.0).min(0.3) * (1.0 + 0.01 * (hour * 997.0).sin()))), [0.0; 0]);
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_no_real_healthy_run_is_ever_stopped_and_most_diverged_ones_are() {
    let Some((runs, points)) = rows_in("loss", "runs.csv").zip(rows_in("loss", "loss.csv.gz")) else { return };
    let (mut wrong, mut missed, mut diverged) = (Vec::new(), Vec::new(), 0);
    for run in &runs {
        let own = points.iter().filter(|point| point["run"] == run["run"]);
        let curve = Vec::from_iter(own.map(|point| (number(point, "step"), number(point, "loss"))));
        let own_pace =
            run["total_seconds"].parse::<f64>().ok().map(|seconds| seconds / 3600.0).filter(|hours| *hours >= 2.0);
        let stops_at = |hours: f64| {
            let logged = |hour: f64| curve.partition_point(|(step, _)| step / curve[curve.len() - 1].0 * hours <= hour);
            // A gauge that reads zero has not been set.
            stops(hours, |hour| Some(curve[logged(hour).checked_sub(1)?].1).filter(|loss| *loss != 0.0))
        };
        if run["outcome"] == "healthy" {
            let paces = own_pace.into_iter().chain([3.0, 8.0, 24.0]);
            wrong.extend(paces.filter(|hours| !stops_at(*hours).is_empty()).map(|hours| (&run["run"], hours)));
        } else {
            diverged += 1;
            missed.extend(stops_at(own_pace.unwrap_or(8.0)).is_empty().then_some(&run["run"]));
        }
    }
    println!(
        "of {} healthy runs these are stopped: {wrong:?}. Of {diverged} diverged, these are missed: {missed:?}",
        runs.len() - diverged
    );
    assert!(wrong.is_empty() && missed.len() * 5 <= diverged);
}
