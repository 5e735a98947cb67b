//! Why two bills differ, and whether a saving arrived.

use std::collections::{BTreeMap, BTreeSet};

use model::Millis;

use crate::summary::Slice;

/// A cluster and a pool in it.
pub(crate) type Pool<'a> = (&'a str, &'a str);
/// A GPU model and a capacity type: the hours of one class are alike, so a change in their price is one of rate.
type Class<'a> = (&'a str, &'a str);

/// A change in cost, by its causes. They add up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Causes {
    /// More or fewer GPU-hours, at the earlier mean rate.
    pub hours: f64,
    /// The later hours lying in more expensive or cheaper classes, at the earlier rates.
    pub mix: f64,
    /// Other rates for the same classes.
    pub rate: f64,
}

/// A step that an earlier plan had.
pub(crate) struct Prediction<'a> {
    /// The pools that it bears on, then or now.
    pub pools: BTreeSet<Pool<'a>>,
    /// What it was to save in a month.
    pub predicted: f64,
    /// The part of that which can have arrived, since the step was taken and the work is still there.
    pub progress: f64,
}

impl Slice {
    fn pool(&self) -> Pool<'_> {
        (&self.cluster, &self.pool)
    }

    fn class(&self) -> Class<'_> {
        (&self.gpu_model, &self.capacity_type)
    }

    fn priced_hours(&self) -> f64 {
        (self.amount.time - self.amount.unpriced).hours()
    }

    fn cost(&self) -> f64 {
        self.amount.cost.amount()
    }
}

/// The cost and the hours of each class.
struct Rates<'a>(BTreeMap<Class<'a>, (f64, f64)>);

impl<'a> Rates<'a> {
    fn of(slices: impl IntoIterator<Item = &'a Slice>) -> Self {
        let mut sums: BTreeMap<Class, (f64, f64)> = BTreeMap::new();
        for slice in slices.into_iter().filter(|slice| slice.priced_hours() > 0.0) {
            let sum = sums.entry(slice.class()).or_default();
            *sum = (sum.0 + slice.cost(), sum.1 + slice.priced_hours());
        }
        Self(sums)
    }

    fn cost_of(&self, slice: &Slice) -> Option<f64> {
        self.0.get(&slice.class()).map(|(cost, hours)| slice.priced_hours() * cost / hours)
    }
}

impl Causes {
    /// Of the slices that `is_in`. A class that is new to them has the whole fleet's earlier rate, or else its own.
    pub(crate) fn of(before: &[Slice], after: &[Slice], is_in: impl Fn(&Slice) -> bool) -> Self {
        let [then, now] = [before, after].map(|all| all.iter().filter(|slice| is_in(slice)).collect::<Vec<_>>());
        let sum = |all: &[&Slice], of: &dyn Fn(&Slice) -> f64| all.iter().fold(0.0, |sum, slice| sum + of(slice));
        let (rates, fleets) = (Rates::of(then.iter().copied()), Rates::of(before));
        let at_old_rates = sum(&now, &|slice| rates.cost_of(slice).or(fleets.cost_of(slice)).unwrap_or(slice.cost()));
        let [(cost_then, hours_then), (cost_now, hours_now)] =
            [then, now].map(|all| (sum(&all, &|slice| slice.cost()), sum(&all, &|slice| slice.priced_hours())));
        let at_old_mean = if hours_then > 0.0 { hours_now * cost_then / hours_then } else { at_old_rates };
        Self { hours: at_old_mean - cost_then, mix: at_old_rates - at_old_mean, rate: cost_now - at_old_rates }
    }
}

/// For each prediction, by how much a month of its pools fell at the earlier rates. Predictions that share pools share that
/// fall, by what can have arrived of each. None gets more than that, since work that ends lowers the cost too. None
/// where a cluster is gone.
pub(crate) fn arrivals(predictions: &[Prediction], before: &[Slice], after: &[Slice]) -> Vec<Option<f64>> {
    let arrival = |prediction: &Prediction| {
        let mut pools = prediction.pools.clone();
        while let Some(other) = predictions
            .iter()
            .find(|prediction| !prediction.pools.is_disjoint(&pools) && !prediction.pools.is_subset(&pools))
        {
            pools.extend(&other.pools);
        }
        let (cluster, _) = *pools.first()?;
        after.iter().find(|slice| slice.cluster == cluster)?;
        let is_in = |slice: &&Slice| pools.contains(&slice.pool());
        let monthly = |slice: &Slice, cost: f64| cost * Millis::MONTH.hours() / slice.data_hours;
        let (rates, fleets) = (Rates::of(before.iter().filter(is_in)), Rates::of(before));
        let now = after
            .iter()
            .filter(is_in)
            .map(|slice| monthly(slice, rates.cost_of(slice).or(fleets.cost_of(slice)).unwrap_or(slice.cost())));
        let fall =
            before.iter().filter(is_in).map(|slice| monthly(slice, slice.cost())).sum::<f64>() - now.sum::<f64>();

        let sharers = predictions.iter().filter(|prediction| !prediction.pools.is_disjoint(&pools));
        let most = |prediction: &Prediction| prediction.predicted.max(0.0) * prediction.progress;
        let share = (fall / sharers.map(most).sum::<f64>()).min(1.0);
        Some(if most(prediction) > 0.0 { most(prediction) * share } else { 0.0 }).filter(|arrived| arrived.is_finite())
    };
    predictions.iter().map(arrival).collect()
}

/// The mean of some figures, each with its weight. None if there is none.
pub(crate) fn weighted_mean(figures: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let (sum, weight) = figures.fold((0.0, 0.0), |all, (figure, weight)| (all.0 + figure * weight, all.1 + weight));
    (weight > 0.0).then(|| sum / weight)
}
