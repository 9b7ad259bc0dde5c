//! The simulated provider: which requests meet the scenario's trouble.

mod answers;
mod content;
mod exchange;
mod refusals;
pub mod server;

use guard_wire::request::Dialect;
use guard_wire::tuning;

use self::exchange::{SimulatedReply, SimulatedRequest};
use self::refusals::SimulatedFault;
use super::plan::SPARE_MODELS;
use super::scenario::Scenario;

#[derive(Clone, Default)]
pub struct SimulatorLog {
    pub refused: u64,
    /// A path that was asked for and is not simulated.
    pub unknown_path: Option<String>,
}

#[derive(Default)]
struct SimulatorState {
    scenario: Scenario,
    first_model: Option<String>,
    rejected: Option<String>,
    seen: SimulatorLog,
}

impl SimulatorState {
    fn reply(&mut self, call: &SimulatedRequest) -> SimulatedReply {
        let Some(fault) = self.fault(call) else {
            return answers::with_text(call, &content::text(call));
        };
        self.seen.refused += 1;
        refusals::of(call, &fault)
    }

    fn fault(&mut self, call: &SimulatedRequest) -> Option<SimulatedFault> {
        let is_spare = SPARE_MODELS.contains(&call.model.as_str());
        match self.scenario {
            Scenario::EverythingDown => Some(SimulatedFault::Overloaded),
            // No other model can stand in for an embedding, so the job would stop before the scenario began.
            _ if call.format == Dialect::Embedding => None,
            Scenario::Outage => (!is_spare).then_some(SimulatedFault::DailyQuota),
            _ if *self.first_model.get_or_insert_with(|| call.model.clone()) != call.model
                && is_spare =>
            {
                None
            }
            Scenario::DailyQuota => Some(SimulatedFault::DailyQuota),
            Scenario::PerMinute => (self.seen.refused == 0).then_some(SimulatedFault::PerMinute),
            Scenario::Overload => Some(SimulatedFault::Overloaded),
            Scenario::RetiredModel => Some(SimulatedFault::Retired),
            Scenario::EmptyAnswer => Some(SimulatedFault::Empty),
            Scenario::RejectedSetting => self.setting_to_reject(call).map(SimulatedFault::Setting),
        }
    }

    fn setting_to_reject(&mut self, call: &SimulatedRequest) -> Option<String> {
        let settings = call
            .settings()
            .as_object()?
            .iter()
            .filter(|(_, value)| !value.is_null());
        let names: Vec<&str> = settings.map(|(name, _)| name.as_str()).collect();
        let old_cap = names
            .iter()
            .copied()
            .find(|name| call.format == Dialect::Chat && *name == "max_tokens");
        self.rejected = self
            .rejected
            .take()
            .or_else(|| tuning::first_of(&names).or(old_cap).map(str::to_owned));
        self.rejected
            .clone()
            .filter(|name| names.contains(&name.as_str()))
    }
}
