use ledger::{Amount, NodeLedger, Optional};
use model::{Device, GpuTime, Millis, Reading, Span, Spans, listed};
use settings::{RuleName, Settings};

use crate::fleet::Fleet;
use crate::{Category, Evidence, Finding, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::BrokenGpuNode,
    category: Category::Operations,
    title: "A node is paid for, and its GPUs are out of order",
    subject: "node",
    action: "advice",
    fires_when: "For 30 minutes on end a node was not ready, or did not offer its GPUs. Or a GPU showed a fatal XID \
                 error (48, 62, 64, 74, 79, 95, 119, 120 or 140) and did no more work, or none for 30 minutes. Or a GPU was at 87 °C or more for 30 minutes in all, 15 at a time. A node \
                 with no GPU resource is skipped if DRA may offer its GPUs.",
    why: "A driver that did not load or a GPU that fell off the bus costs as much as one that works, and no pod \
          complains of a GPU that it never got. A hot GPU slows down, and with it every rank of its job.",
    at_stake: "The price of the GPUs while they were out of order. After an XID error, only while they did no work.",
    fix: "Read the logs of the driver and the device plugin there. Drain and reboot the node, and have the cloud \
          replace one that fails again. Draining ends its pods.",
    settings: "[rules.broken-gpu-node]\nhours = 0.5\ncelsius = 87",
    needs_history: true,
    needs_telemetry: false,
    optional: Some(Optional::Faults),
    check,
};

/// The codes for which NVIDIA asks for a reset of the GPU or the node. The others are an application's, or contained.
const FATAL_XIDS: [u16; 9] = [48, 62, 64, 74, 79, 95, 119, 120, 140];

/// A step has only its highest temperature, so one hot sample makes up to two of them hot.
/// After an error, a job's kernels may spin until the job is ended. That is no recovery.
const JOB_ENDS_WITHIN: Millis = Millis(15 * Millis::MINUTE.0);
const SHORTEST_HEAT: Millis = Millis(3 * Millis::STEP.0);

#[derive(Default)]
struct Faults {
    not_ready: Millis,
    unoffered: Millis,
    partly_offered: Millis,
    hot: Millis,
    xids: Vec<u16>,
    at_stake: Amount,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of(fleet.nodes.iter().filter_map(|(subject, node_ledgers)| judge(subject, node_ledgers, fleet.settings)))
}

fn judge<'a>(subject: &Subject, node_ledgers: &[&'a NodeLedger<'a>], settings: &Settings) -> Option<Finding<'a>> {
    let mut faults = Faults::default();
    node_ledgers.iter().for_each(|node_ledger| faults.add(node_ledger, settings));
    let celsius = settings.rules.broken_gpu_node.celsius.0;
    let lengths = [
        ("not_ready_hours", faults.not_ready, "It was not ready".to_owned()),
        ("unoffered_hours", faults.unoffered, "It offered no GPU".to_owned()),
        ("partly_offered_hours", faults.partly_offered, "It offered only some of its GPUs".to_owned()),
        ("hot_hours", faults.hot, format!("A GPU was at {celsius} °C or more")),
    ];
    let lasting = lengths.iter().filter(|(_, length, _)| *length > Millis::ZERO);
    let mut sentences: Vec<String> =
        lasting.map(|(_, length, words)| format!("{words} for {}.", duration(*length))).collect();
    let mut evidence: Vec<_> = lengths.iter().map(|(name, length, _)| (*name, Evidence::hours(*length))).collect();
    if !faults.xids.is_empty() {
        sentences.push(format!("A GPU showed the fatal XID error {}.", listed(&faults.xids)));
        evidence.push(("xid", Evidence::text(listed(&faults.xids))));
    }
    (!sentences.is_empty()).then(|| Finding {
        evidence,
        nodes: node_ledgers.to_vec(),
        ..Finding::new(RULE.name, subject, sentences.join(" "), faults.at_stake)
    })
}

impl Faults {
    fn add(&mut self, node_ledger: &NodeLedger, settings: &Settings) {
        let (node, thresholds) = (node_ledger.node, &settings.rules.broken_gpu_node);
        let (least, held) = (thresholds.hours.0, node.held());
        let withheld = || node.health.withheld.iter().filter(|(span, _)| span.length() >= least);
        let not_ready = node.health.not_ready.lasting(least);
        // A node whose GPUs were taken all along offered them in a way that metrics don't show.
        let unoffered: Spans = withheld()
            .filter(|(span, share)| *share >= 1.0 && held.length_within(*span) * 2 < span.length())
            .map(|(span, _)| *span)
            .collect();
        let out = not_ready.union(&unoffered);
        let mut time: GpuTime = out.iter().map(|span| node.gpu_time(span)).sum();
        for (span, share) in withheld().filter(|(_, share)| *share < 1.0) {
            self.partly_offered = self.partly_offered + span.length();
            time += GpuTime::of(f64::from(node.machine.gpu_count) * share, span.length() - out.length_within(*span));
        }
        let (mut any_hot, mut of_gpus) = (Spans::default(), GpuTime::ZERO);
        for device in &node.devices {
            let is_hot =
                |reading: Reading| reading.celsius().is_some_and(|celsius| f64::from(celsius) >= thresholds.celsius.0);
            let hot = device
                .usage
                .has_temperatures()
                .then(|| when(device, is_hot).lasting(SHORTEST_HEAT))
                .filter(|hot| hot.length() >= least)
                .unwrap_or_default();
            let mut dead = Spans::default();
            for (code, shown) in device.errors.iter().flatten().filter(|(code, _)| FATAL_XIDS.contains(code)) {
                let lost = out_of_order(device, shown, node.life, least);
                self.xids.extend((!lost.is_empty()).then_some(*code));
                dead = dead.union(&lost);
            }
            of_gpus += GpuTime::of(device.share(), hot.union(&dead).minus(&out).length());
            any_hot = any_hot.union(&hot);
        }
        // A GPU that failed is most likely the one that is no longer offered.
        let whole: GpuTime = out.iter().map(|span| node.gpu_time(span)).sum();
        self.at_stake += node_ledger.amount(time.max(whole + of_gpus));
        self.not_ready = self.not_ready + not_ready.length();
        self.unoffered = self.unoffered + unoffered.length();
        self.hot = self.hot + any_hot.length();
    }
}

/// The part of the time in which an error was `shown` that the GPU was lost for. The gauge keeps a code long after.
fn out_of_order(device: &Device, shown: &Spans, life: Span, least: Millis) -> Spans {
    let worked = when(device, |reading| !reading.is_idle());
    let lost = |span: Span| {
        let recovery = worked.within(Span::new((span.start + JOB_ENDS_WITHIN).min(span.end), span.end)).next();
        let Some(recovery) = recovery else { return Some(span) };
        let is_new = span.start > life.start + Millis::STEP
            && device.usage.within(Span::new(life.start, span.start)).next().is_some();
        Some(Span::new(span.start, recovery.start)).filter(|lost| is_new && lost.length() >= least)
    };
    shown.joined_across(|gap| gap.length() < Millis::HOUR).iter().filter_map(lost).collect::<Spans>().minus(&worked)
}

fn when(device: &Device, test: impl Fn(Reading) -> bool) -> Spans {
    if !device.usage.all().any(&test) {
        return Spans::default();
    }
    let cells = device.usage.stretches().flat_map(|span| device.usage.cells(span));
    cells.filter(|(.., reading)| test(*reading)).map(|(_, span, _)| span).collect()
}
