//! Utilization by weekday and hour.

use maud::{Markup, html};

use super::{Cells, axis, explorable, ramp, share, strength, swatch};
use crate::documents::{HourOfWeek, Profile};
use crate::html::parts::{Context, nothing};
use crate::words::percent;

const LABEL: &str = "Utilization by weekday and hour";
const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS: [&str; 8] = ["00h", "03h", "06h", "09h", "12h", "15h", "18h", "21h"];
/// The colours span at least this much utilization, so that a flat week looks flat.
const LEAST_RANGE: f64 = 0.2;

pub(crate) fn heat_map(Profile { week, .. }: &Profile, context: Context) -> Markup {
    let known = || week.iter().filter_map(|hour| hour.utilization);
    let Some((least, most)) = known().reduce(f64::min).zip(known().reduce(f64::max)) else {
        return nothing("No GPU was both held and measured.");
    };
    let (least, most) = (least.min(most - LEAST_RANGE).max(0.0), most.max(LEAST_RANGE));
    let tip = |name: &str, hour: &HourOfWeek| {
        let (paid, waste) = (context.figure(&hour.total), context.figure(&hour.waste));
        format!("{name} {:02}:00\n{} utilized\n{paid} paid\n{waste} wasted", hour.hour, percent(hour.utilization))
    };
    let at =
        |day: usize, hour: u8| week.iter().find(|other| (usize::from(other.weekday), other.hour) == (day + 1, hour));
    let all = || (0..7).flat_map(|day| (0..24).map(move |hour| (day, hour)));
    let value = |(day, hour)| {
        at(day, hour).map_or(format!("{} {hour:02}:00\nnothing was paid", DAYS[day]), |cell| tip(DAYS[day], cell))
    };
    let cells =
        context.current_url.map(|_| Cells { values: all().map(value).collect(), columns: 24, edges: Vec::new() });
    let cell = |(day, hour): (usize, u8)| {
        let cell = at(day, hour);
        let opacity = cell.and_then(|hour| hour.utilization).map(|ratio| strength((ratio - least) / (most - least)));
        html! {
            rect.(if opacity.is_some() { "used" } else { "blank" }) fill-opacity=[opacity] rx="2"
                x=(share(hour.into(), 24.0)) y=(share(day as f64, 7.0)) width="3.8%" height="12.8%" {
                @if let (Some(hour), None) = (cell, context.current_url) { title { (tip(DAYS[day], hour)) } }
            }
        }
    };
    html! {
        figure.plotted.week {
            svg.scale aria-hidden="true" {
                @for (day, name) in DAYS.iter().enumerate() { text x="100%" dx="-8" y=(share(day as f64 + 0.62, 7.0)) { (name) } }
            }
            (explorable(LABEL, cells, html! { svg.area role="img" aria-label=(LABEL) { @for place in all() { (cell(place)) } } }))
            (axis((0..).map(|place| f64::from(place) / 8.0).zip(HOURS)))
        }
        ul.legend {
            (ramp(&percent(Some(least)), &percent(Some(most))))
            @if known().count() < 7 * 24 { li { (swatch("blank")) "nothing held and measured" } }
        }
    }
}
