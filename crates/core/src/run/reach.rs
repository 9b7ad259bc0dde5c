//! The meaning of the `intercept` input: which programs are given the guard's proxy, which sees their model requests
//! whatever address they call.

use anyhow::Result;

use guard_base::values;

/// Who goes through the proxy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Nobody,
    /// Only Python and Node clients. This is what `auto` means on macOS and Windows, where many other clients trust
    /// only the system's certificate store, and would refuse the proxy's certificate.
    PythonAndNode,
    /// Every client in a guarded command or script step. This is what `auto` means on Linux.
    Commands,
    /// Also the steps of a guarded job that are not scripts, such as JavaScript actions.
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
