//! The days to come, from the days before: last week's level, the pattern of the week, and a trend if it is steady.

const WEEK: usize = 7;
const MOST_WEEKS: usize = 8;
/// The changes from week to week that a trend is taken from.
const TREND_WEEKS: usize = 4;
/// A trend counts only as far as its square exceeds this many times its variance.
const TREND_DOUBT: f64 = 4.0;
/// The weight of a week's noise, against that of the week after it.
const DECAY: f64 = 0.6;

/// A forecast of one figure for each day.
#[derive(Clone, Copy, Debug)]
pub struct DailyForecast {
    /// The number of the last day that it was made from.
    last: i64,
    /// The mean day of a week, as of that day.
    level: f64,
    daily_trend: f64,
    /// By the day's number, modulo seven.
    weekdays: [f64; WEEK],
    /// How far a day strays from its week.
    day_variance: f64,
    /// How far a week's mean strays from the one before.
    week_variance: f64,
}

/// A day that has a figure.
#[derive(Clone, Copy)]
struct Known {
    day: usize,
    /// Counted back from the last.
    week: usize,
    value: f64,
}

impl DailyForecast {
    /// The same for every day.
    pub fn flat(level: f64) -> Self {
        Self { last: 0, level, daily_trend: 0.0, weekdays: [1.0; WEEK], day_variance: 0.0, week_variance: 0.0 }
    }

    /// From the figure of each of the days from number 0 on, where it is known. None if that is under six days, which
    /// is all the whole days that a week from noon to noon has.
    pub fn fit(days: &[Option<f64>]) -> Option<Self> {
        let last = days.iter().rposition(Option::is_some)?;
        let weeks = ((last + 1) / WEEK).clamp(1, MOST_WEEKS);
        let known =
            |(day, value): (usize, &Option<f64>)| Some(Known { day, value: (*value)?, week: (last - day) / WEEK });
        let known: Vec<Known> =
            days[..=last].iter().enumerate().filter_map(known).filter(|day| day.week < weeks).collect();
        if known.len() < WEEK - 1 {
            return None;
        }
        let of_week = |week| mean(known.iter().filter(|day| day.week == week).map(|day| day.value));
        let means: Vec<Option<f64>> = (0..weeks).map(of_week).collect();
        let squares = |weekdays: [f64; WEEK], decay: f64| {
            let miss = |day: &Known| day.value - means[day.week].unwrap_or_default() * weekdays[day.day % WEEK];
            let weight = |day: &Known| decay.powi(day.week as i32);
            known.iter().map(|day| miss(day).powi(2) * weight(day)).sum::<f64>() / known.iter().map(weight).sum::<f64>()
        };
        let seen: [f64; WEEK] = std::array::from_fn(|weekday| {
            let days = || known.iter().filter(|day| day.day % WEEK == weekday);
            let of_weeks: f64 = days().filter_map(|day| means[day.week]).sum();
            if of_weeks > 0.0 { days().map(|day| day.value).sum::<f64>() / of_weeks } else { 1.0 }
        });
        // A pattern counts as far as it repeats. One week can't show that, and is taken as it was.
        let (spread, left) = (squares([1.0; WEEK], 1.0), squares(seen, 1.0));
        let is_judged = weeks > 1 && spread > 0.0;
        let repeats = if is_judged { (1.0 - left / spread * weeks as f64 / (weeks - 1) as f64).max(0.0) } else { 1.0 };
        let weekdays = seen.map(|factor| 1.0 + (factor - 1.0) * repeats);
        let day_variance = if weeks > 1 { squares(weekdays, DECAY) } else { spread };

        let changes: Vec<f64> =
            means.windows(2).take(TREND_WEEKS).filter_map(|pair| Some(pair[0]? - pair[1]?)).collect();
        let weekly_trend = steady_trend(&changes, day_variance);
        let daily_trend = weekly_trend / WEEK as f64;
        let latest = || known.iter().rev().take(WEEK).map(|day| (day, weekdays[day.day % WEEK]));
        let as_of_last = latest().map(|(day, factor)| day.value + daily_trend * (last - day.day) as f64 * factor);
        let level = as_of_last.sum::<f64>() / latest().map(|(_, factor)| factor).sum::<f64>().max(f64::EPSILON);
        let week_variance = mean(changes.iter().map(|change| (change - weekly_trend).powi(2))).unwrap_or(day_variance);
        Some(Self { last: last as i64, level, daily_trend, weekdays, day_variance, week_variance })
    }

    /// The figure of the day with this number, which may be before the first.
    pub fn expected(&self, day: i64) -> f64 {
        let level = self.level + self.daily_trend * (day.max(0) - self.last) as f64;
        level.max(0.0) * self.weekdays[day.rem_euclid(WEEK as i64) as usize]
    }

    /// How far the sum of so many days lies from what is expected, either way, in 80% of cases.
    pub fn margin(&self, days: f64) -> f64 {
        const DEVIATIONS: f64 = 1.28;
        DEVIATIONS * self.deviation(days)
    }

    /// The figure above which `day` is a jump: `factor` times a range that is far wider than that of 80%.
    pub fn jump_above(&self, day: i64, factor: f64) -> f64 {
        const DEVIATIONS: f64 = 4.0;
        (self.expected(day) + DEVIATIONS * self.deviation(1.0)) * factor
    }

    fn deviation(&self, days: f64) -> f64 {
        (days * self.day_variance + days.powi(2) * (self.week_variance + self.day_variance)).sqrt()
    }
}

/// As much of the mean of `changes` as stands out from their noise.
fn steady_trend(changes: &[f64], day_variance: f64) -> f64 {
    let Some(trend) = mean(changes.iter().copied()).filter(|trend| changes.len() > 1 && *trend != 0.0) else {
        return 0.0;
    };
    let variance = changes.iter().map(|change| (change - trend).powi(2)).sum::<f64>() / (changes.len() - 1) as f64;
    let noise = variance + 2.0 * day_variance / WEEK as f64;
    trend * (1.0 - TREND_DOUBT * noise / trend.powi(2)).max(0.0)
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
