//! One window against another.

use maud::{Markup, html};

use super::charts::bar;
use super::parts::{Context, Width, gaps, panel, table, text, tiles};
use super::{Link, blocks};
use crate::documents::{Comparison, Movement};
use crate::page::Page;
use crate::words::{apportioned, counted, hours};

const MOST_ROWS: usize = 50;

pub(crate) fn body(comparison: &Comparison, current_url: Option<&Link>) -> Markup {
    let Comparison { header, against, total, teams, savings, .. } = comparison;
    let larger = if total.before.cost > total.after.cost { total.before } else { total.after };
    let (context, mut rest) = (Context::new(header, larger, current_url), Page::default());
    let money_format = context.money_format;
    comparison.add_what_follows(&mut rest, MOST_ROWS, money_format, "The JSON has them.");
    let most = teams.iter().map(|team| team.movement.change.abs()).fold(total.change.abs(), f64::max);
    let is_priced = |movement: &Movement| movement.before.unpriced_gpu_hours + movement.after.unpriced_gpu_hours == 0.0;
    let change = |movement: &Movement| {
        if is_priced(movement) { money_format.signed(movement.change) } else { "unknown".to_owned() }
    };
    let row = |name: Markup, movement: &Movement| {
        let piece = if movement.change > 0.0 {
            ("over", most, movement.change)
        } else {
            ("saved", most + movement.change, -movement.change)
        };
        let mut cells = vec![name, text(money_format.cost(movement.before)), text(money_format.cost(movement.after))];
        cells.extend([
            bar(most * 2.0, [("ink", most * 0.997, most * 0.006), piece]),
            html! { strong { (change(movement)) } },
        ]);
        let causes = apportioned(&[movement.hours, movement.rate, movement.mix], money_format.decimals);
        cells.extend(causes.into_iter().map(|amount| text(money_format.signed(amount))));
        cells
    };
    let team = |name: &str| html! { span.name { (context.link(name, |current_url| Some(current_url.to("team").with("name", name)))) } };
    let rows = teams.iter().take(MOST_ROWS).map(|moved| row(team(&moved.team), &moved.movement));
    let rows = rows.chain([row(html! { strong { "Total" } }, total)]);
    let moved = html! {
        (table(&["Team", ">Before", ">After", "~", ">Change", ">Hours", ">Rate", ">Mix"], rows))
        @if teams.len() > MOST_ROWS { p.note { "The total includes " (counted(teams.len() - MOST_ROWS, "team")) " that moved less." } }
    };
    let share = if !is_priced(total) {
        "Some GPUs have no price".to_owned()
    } else if total.before.cost > 0.0 {
        format!("{:+.1}%", total.change / total.before.cost * 100.0)
    } else {
        "From nothing".to_owned()
    };
    let made = savings.iter().filter(|saving| !saving.still_proposed).count();
    html! {
        p.notice { "Against " (against.title) "." }
        (tiles([
            ("Before", money_format.cost(total.before), format!("{} GPU-hours", hours(total.before.gpu_hours))),
            ("After", money_format.cost(total.after), format!("{} GPU-hours", hours(total.after.gpu_hours))),
            ("Change", change(total), share),
            ("Steps no longer planned", made.to_string(), format!("Of {} in the earlier plan", savings.len())),
        ]))
        div.grid {
            (panel(Width::Whole, "What moved, and why", "Hours: more or fewer GPU-hours. Rate: other prices for the same GPUs. Mix: other models or capacity types.", moved))
            (blocks::panels(&rest, Width::Half))
            (gaps(&header.gaps))
        }
    }
}
