//! The simulated provider of a rehearsal. This file decides which requests meet the trouble of the chosen scenario, and
//! which get a good answer.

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

/// What the simulator saw during one run.
#[derive(Clone, Default)]
pub struct SimulatorLog {
    /// How many requests met the scenario's trouble.
    pub refused: u64,
    /// A path that was asked for and is not simulated.
    pub unknown_path: Option<String>,
}

#[derive(Default)]
struct SimulatorState {
    scenario: Scenario,
    /// The model of the first request. It meets the trouble even if it is one of the fallback models.
    first_model: Option<String>,
    /// The setting that is rejected, once one has been chosen.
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

    /// The trouble that `call` meets, if any.
    fn fault(&mut self, call: &SimulatedRequest) -> Option<SimulatedFault> {
        if self.is_spared(call) {
            return None;
        }
        match self.scenario {
            Scenario::DailyQuota | Scenario::Outage => Some(SimulatedFault::DailyQuota),
            // Only the first request is refused, so its retry gets an answer.
            Scenario::PerMinute if self.seen.refused == 0 => Some(SimulatedFault::PerMinute),
            Scenario::PerMinute => None,
            Scenario::Overload | Scenario::EverythingDown => Some(SimulatedFault::Overloaded),
            Scenario::RetiredModel => Some(SimulatedFault::Retired),
            Scenario::EmptyAnswer => Some(SimulatedFault::Empty),
            Scenario::RejectedSetting => self.setting_to_reject(call).map(SimulatedFault::Setting),
        }
    }

    /// Whether `call` is for a model that the scenario leaves in working order.
    fn is_spared(&mut self, call: &SimulatedRequest) -> bool {
        if self.scenario == Scenario::EverythingDown {
            return false;
        }
        // An embedding request has no fallback, so refusing it would stop the job before any fallback could be shown.
        if call.format == Dialect::Embedding {
            return true;
        }
        let is_fallback = SPARE_MODELS.contains(&call.model.as_str());
        if self.scenario == Scenario::Outage {
            return is_fallback;
        }
        // A command may ask for one of the fallbacks first, and that one then has the trouble.
        let first_model = self.first_model.get_or_insert_with(|| call.model.clone());
        is_fallback && *first_model != call.model
    }

    /// The same setting is rejected throughout a run, so a request that leaves it out gets an answer.
    fn setting_to_reject(&mut self, call: &SimulatedRequest) -> Option<String> {
        let settings = call
            .settings()
            .as_object()?
            .iter()
            .filter(|(_, value)| !value.is_null());
        let names: Vec<&str> = settings.map(|(name, _)| name.as_str()).collect();
        if self.rejected.is_none() {
            if let Some(name) = names.iter().copied().find(|name| tuning::is_tuning(name)) {
                self.rejected = Some(name.to_owned());
            } else if call.format == Dialect::Chat && names.contains(&"max_tokens") {
                // Newer models reject this older name of the cap on output.
                self.rejected = Some("max_tokens".to_owned());
            }
        }
        self.rejected
            .clone()
            .filter(|name| names.contains(&name.as_str()))
    }
}
