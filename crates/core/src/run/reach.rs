//! The meaning of the `intercept` input: which programs are given the guard's proxy, which sees their model requests
//! whatever address they call.

use anyhow::Result;

use guard_base::values;

/// Who goes through the proxy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Nobody,
    /// On macOS and Windows, many other clients trust only the system's store, and would refuse our certificate.
    PythonAndNode,
    /// Every client in a guarded command or script step.
    Commands,
    /// Also the steps of a guarded job that are no scripts.
    WholeJob,
}

impl Reach {
    pub fn parse(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(if cfg!(target_os = "linux") {
                Self::Commands
            } else {
                Self::PythonAndNode
            });
        }
        Ok(if values::switch(text)? {
            Self::WholeJob
        } else {
            Self::Nobody
        })
    }

    /// Whether every client that obeys the proxy's variables goes through it.
    pub fn is_everyone(self) -> bool {
        matches!(self, Self::Commands | Self::WholeJob)
    }
}
