//! A month's charges.

use maud::{Markup, html};

use super::charts::{bar, legend, stacked};
use super::parts::{Context, Width, gaps, panel, table, text, tiles};
use super::{Link, blocks};
use crate::documents::{Charges, Statement};
use crate::page::Page;
use crate::words::{MoneyFormat, hours};

pub(crate) fn body(statement: &Statement, current_url: Option<&Link>) -> Markup {
    let Statement { header, total, teams, .. } = statement;
    let (money_format, mut rest) =
        (MoneyFormat { decimals: 2, ..Context::new(header, total.amount(), None).money_format }, Page::default());
    statement.add_what_follows(&mut rest, money_format);
    let most = teams.iter().map(|team| team.charges.direct_cost + team.charges.shared_cost).fold(0.0, f64::max);
    let row = |name: Markup, charges: &Charges, whole: f64| {
        let figures = [
            hours(charges.gpu_hours),
            money_format.money(charges.direct_cost),
            money_format.money(charges.shared_cost),
            money_format.signed(charges.adjustments),
        ];
        let parts = bar(whole, stacked([("direct", charges.direct_cost), ("shared", charges.shared_cost)]));
        [name, parts]
            .into_iter()
            .chain(figures.map(text))
            .chain([html! { strong { (money_format.cost(charges.amount())) } }])
            .collect()
    };
    let context = Context::new(header, total.amount(), current_url);
    let name = |team: &str| context.link(team, |current_url| Some(current_url.clone().narrowed("team", team)));
    let rows = teams.iter().map(|team| row(html! { span.name { (name(&team.team)) } }, &team.charges, most));
    let rows = rows.chain([row(html! { strong { "Total" } }, total, 0.0)]);
    let charges = html! {
        (table(&["Team", "~", ">GPU-hours", ">Direct", ">Shared", ">Adjusted", ">Charge"], rows))
        (legend(["direct", "shared"]))
    };
    html! {
        p.notice { (statement.state()) }
        (tiles([
            ("Charged", money_format.cost(total.amount()), format!("{} GPU-hours", hours(total.gpu_hours))),
            ("Direct", money_format.money(total.direct_cost), "What no other team shares".to_owned()),
            ("Shared", money_format.money(total.shared_cost), "Time that no pod held".to_owned()),
            ("Adjustments", money_format.signed(total.adjustments), "Corrections of closed months".to_owned()),
        ]))
        div.grid {
            (panel(Width::Whole, "Charges by team", "", charges))
            (blocks::panels(&rest, Width::Whole))
            (gaps(&header.gaps))
        }
    }
}
