//! What a change does to speed, in words.

use crate::documents::{Slowdown, Speed};
use crate::page::{Table, Text};
use crate::words::{MoneyFormat, number};

/// One workload's slowdown, and its latency before and after.
pub(super) fn sentence(Speed { subject, slowdown, latency, .. }: &Speed) -> String {
    let seconds = |seconds: f64| format!("{} s", number(seconds, if seconds < 1.0 { 3 } else { 1 }));
    let latency = latency.map(|latency| {
        let what = if latency.is_first_token { "first token" } else { "request" };
        format!(
            " When busy, a {what} goes from {} to {}.",
            seconds(latency.seconds_before),
            seconds(latency.seconds_after)
        )
    });
    format!(
        "{} takes {:.2} times as long ({}).{}",
        subject.path(),
        slowdown.expected,
        range(*slowdown),
        latency.unwrap_or_default()
    )
}

/// The machines that were weighed for one workload, if there was a choice.
pub(super) fn machines(speed: &Speed, money_format: MoneyFormat) -> Option<Table> {
    let rows = speed.machines.iter().map(|machine| {
        let cells = [
            machine.instance_type.clone(),
            machine.gpu_model.clone(),
            MoneyFormat { decimals: 3, ..money_format }.money(machine.node_hour),
            format!("{:.1} ({})", machine.slowdown.expected, range(machine.slowdown)),
            machine.objection.unwrap_or("chosen").to_owned(),
        ];
        cells.map(Text::from).into()
    });
    let title = format!("for {}", speed.subject.name);
    (speed.machines.len() > 1).then(|| Table::new([&title, "GPU", ">price", ">slowdown", "verdict"], rows))
}

fn range(slowdown: Slowdown) -> String {
    format!("{:.1} to {:.1}", slowdown.low, slowdown.high)
}
