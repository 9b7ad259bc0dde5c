//! Why a model that the user named in the chain cannot work, and the words for that.
//!
//! These flaws show without a request to the model, so a person can hear of them before the day on which the fallback
//! is needed. `routes::survey` finds them.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::diagnosis::Class;

/// An entry of the chain that cannot take the job's requests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnusableModel {
    pub model: String,
    pub flaw: Flaw,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    /// This variable, which should hold its provider's key, is not set.
    NoKey(String),
    /// Its provider refused the key, when it was asked for its list of models.
    KeyRefused,
    /// It names no provider, and by its name it is no model of this one, which the command calls.
    NotServedBy(String),
    /// No address is known for it.
    NoAddress,
    /// Its provider's list lacks it. This holds the listed name that is most like it, if any is close.
    Unlisted(Option<String>),
    /// It is `auto`, and stands for no model, for this reason.
    NothingToPick(String),
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoKey(variable) => write!(out, "{variable} is not set"),
            Self::KeyRefused => out.write_str("its provider refuses the key"),
            Self::NotServedBy(provider) => {
                write!(
                    out,
                    "it is no model of {provider}; write it as provider:model"
                )
            }
            Self::NoAddress => out.write_str("its provider is not behind the gateway"),
            Self::Unlisted(nearest) => {
                out.write_str("its provider does not list it, so it is misspelt or retired")?;
                match nearest {
                    Some(name) => write!(out, " (the nearest name is {name})"),
                    None => Ok(()),
                }
            }
            Self::NothingToPick(reason) => out.write_str(reason),
        }
    }
}

impl Flaw {
    fn step(&self) -> &'static str {
        match self {
            Self::NoKey(_) => {
                "Add the missing key to the step's env from a secret, or take the model out of the chain."
            }
            Self::KeyRefused => {
                "Put a working key in the secret, or take the model out of the chain."
            }
            Self::NotServedBy(_) | Self::NoAddress | Self::Unlisted(_) => {
                "Correct the name in fallback_models, or write auto. If the name works, close this issue."
            }
            Self::NothingToPick(_) => "In place of auto, name a model whose price you accept.",
        }
    }
}

impl UnusableModel {
    /// A copy in which `clean` has been applied to each text that can hold a model's name.
    pub fn cleaned(self, clean: impl Fn(&str) -> String) -> Self {
        let flaw = match self.flaw {
            Flaw::Unlisted(Some(nearest)) => Flaw::Unlisted(Some(clean(&nearest))),
            Flaw::NothingToPick(reason) => Flaw::NothingToPick(clean(&reason)),
            other => other,
        };
        Self {
            model: clean(&self.model),
            flaw,
        }
    }
}

/// The class of the refusal that these models would draw. Trouble with a key counts first.
pub fn class(models: &[UnusableModel]) -> Class {
    let lacks_key = |model: &UnusableModel| matches!(model.flaw, Flaw::NoKey(_) | Flaw::KeyRefused);
    if models.iter().any(lacks_key) {
        Class::Auth
    } else {
        Class::ModelGone
    }
}

/// A sentence for each model.
pub fn sentences(models: &[UnusableModel]) -> String {
    models
        .iter()
        .map(|UnusableModel { model, flaw }| format!("The chain cannot use {model}: {flaw}."))
        .join(" ")
}

/// What a person should do about these models.
pub fn steps(models: &[UnusableModel]) -> String {
    models
        .iter()
        .map(|model| model.flaw.step())
        .unique()
        .join(" ")
}
