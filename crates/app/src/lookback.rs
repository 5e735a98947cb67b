//! What a server knows from before its main window: its budgets and its jumps. The longer history is not kept.

use ledger::{Filter, Key};
use model::{GapCode, History, Span, Time};
use report::documents::{Audit, Budget, Finding};
use settings::{RuleName, Settings};

use crate::analysis::Analysis;
use crate::answers::{audit, bill};

pub(crate) struct Lookback {
    /// No other read in this process has the same.
    pub id: u64,
    budgets: Vec<Budget>,
    /// None if there is too little history.
    jumps: Option<Vec<Finding>>,
}

/// From when a history is needed for the jumps of `window`.
pub(crate) fn jump_history_start(window: Span) -> Time {
    window.start - rules::JUMP_HISTORY
}

/// The jumps that end after `start`.
pub(crate) fn jumps(analysis: &Analysis, start: Time) -> Vec<Finding> {
    let ledger = analysis.ledger(&[]);
    rules::jumps_since(&ledger, start, analysis.last_day()).iter().map(|jump| audit::finding(analysis, jump)).collect()
}

impl Lookback {
    /// From when its history is needed. None if the source has nothing before `main`.
    pub fn start(main: &History, settings: &Settings) -> Option<Time> {
        let (window, of_jumps) = (main.window, jump_history_start(main.window));
        let reaches_back = !main.is_one_instant() && main.seen().start - window.start < model::Millis::HOUR;
        reaches_back
            .then(|| finance::budget_history_start(window.end, settings).map_or(of_jumps, |start| start.min(of_jumps)))
    }

    /// What the longer history of `analysis` shows of the window `main`.
    pub fn of(id: u64, analysis: &Analysis, main: Span) -> Self {
        let (budgets, _) = bill::with_budget_statuses(analysis, |statuses| statuses.iter().map(bill::budget).collect());
        Self { id, budgets, jumps: rules::can_judge_jumps(analysis.history).then(|| jumps(analysis, main.start)) }
    }

    /// `audit` of the main window, with these jumps and budgets in place of its own. A jump is of a whole team.
    pub fn completed(&self, mut audit: Audit, filter: &Filter) -> Audit {
        if let Some(jumps) = self.jumps.as_ref().filter(|_| filter.keys().all(|key| key == Key::Team)) {
            let is_jump = |finding: &Finding| finding.rule == RuleName::SpendJump.as_str();
            audit.findings.retain(|finding| !is_jump(finding) || finding.intended.is_some());
            audit.findings.extend(jumps.iter().filter(|jump| filter.passes_team(&jump.subject.name)).cloned());
            for gap in audit.header.gaps.iter_mut().filter(|gap| gap.code == GapCode::MissingInput.as_str()) {
                gap.message = gap.message.replace(rules::SHORT_FOR_JUMPS, "").trim_end().to_owned();
            }
            audit.header.gaps.retain(|gap| gap.message != rules::SOME_ABSTAINED);
        }
        Audit { budgets: self.budgets.clone(), ..audit }
    }
}
