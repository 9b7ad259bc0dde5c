//! One redactor, which masks secrets in text, shared by all parts of a run. It learns more secrets as the run goes on,
//! from the requests that pass through the guard and from the command's output.

use std::sync::{Arc, MutexGuard};

use crate::lock::Lock;
use crate::redact::Redactor;

/// A handle to the shared redactor. Its clones know the same secrets.
#[derive(Clone)]
pub struct Secrets(Arc<Lock<Redactor>>);

impl Secrets {
    pub fn new(redactor: Redactor) -> Self {
        Self(Arc::new(Lock::new(redactor)))
    }

    pub fn redactor(&self) -> MutexGuard<'_, Redactor> {
        self.0.get()
    }

    pub fn add(&self, secret: &str) {
        self.redactor().add(secret);
    }

    pub fn clean(&self, text: &str) -> String {
        self.redactor().clean(text)
    }
}
