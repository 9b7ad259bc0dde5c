//! The secrets known so far, which the gateway and the command's output add to while the run lasts.

use std::sync::{Arc, MutexGuard};

use crate::lock::Lock;
use crate::redact::Redactor;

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
