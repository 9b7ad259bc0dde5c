//! Starts a step's gateway from the job's state, and takes back what the gateway learned.

use std::{cell::RefCell, convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;

use guard_base::lock::Lock;
use guard_core::quota::ledger::Ledger;
use guard_core::quota::replay::Replay;
use guard_core::quota::router::{Router, Rules};
use guard_core::record::event::Event;
use guard_core::record::plan::Plan;
use guard_core::record::{resume, spenders};
use guard_core::run::plan;
use guard_core::run::reach::Reach;
use guard_core::run::state::RefusedCertificate;

use super::chain_check::check_chain;
use super::clients;
use super::clients::replaced::Replacements;
use super::clients::{Audience, ClientFolder};
use super::context::RunContext;
use crate::answers::AnswerStore;
use crate::answers::file::AnswerFile;
use crate::answers::lease::Lease;
use crate::gateway::addresses::Binding;
use crate::gateway::{Gateway, Setup};

const SAVE_EVERY: Duration = Duration::from_secs(2);
const LOOK_AT_LEDGER_EVERY: Duration = Duration::from_millis(50);

/// A gateway, and all that leads clients to it.
pub struct OpenGateway {
    pub server: Gateway,
    pub replacements: Replacements,
    /// The gateway's ledger when it was last looked at.
    taken: RefCell<Ledger>,
    _folder: Option<ClientFolder>,
}

/// Where the gateway of a whole job is. It has to be the same after a restart, since later steps have its variables.
pub struct Residence {
    pub binding: Option<Binding>,
    pub folder: PathBuf,
}

/// The steps of a guarded job all use the file that its start has opened.
pub fn open_answers(run: &RunContext, plan: &Plan) -> Arc<AnswerStore> {
    let keep_for = run.settings.quota.resume_for;
    let file = match &run.job {
        Some(job) => match &job.answers {
            Some(shared) => {
                run.lease.replace(Some(Lease::join(shared.file.clone())));
                AnswerFile::join(shared.clone(), keep_for, run.clock.now())
            }
            None => AnswerFile::new(PathBuf::new(), keep_for),
        },
        None => lease_answers(run, plan),
    };
    Arc::new(AnswerStore {
        file: Lock::new(file),
        secret: run.settings.quota.resume_secret.clone(),
    })
}

pub fn lease_answers(run: &RunContext, plan: &Plan) -> AnswerFile {
    let lease = Lease::take(&run.folder.job);
    let mut file = AnswerFile::new(lease.answers.clone(), run.settings.quota.resume_for);
    let mut replay = lease
        .replay()
        .unwrap_or(std::mem::take(&mut run.state.borrow_mut().replay));
    if plan.refusal.is_none() {
        let allowed = if replay == Replay::Rerun && plan.is_rerun {
            Replay::ManualRun
        } else {
            replay
        };
        replay = file.resume(
            &lease,
            allowed,
            plan.manual || plan.is_rerun,
            run.clock.now(),
        );
    }
    lease.set_replay(replay);
    run.journal.append(Event::Leased {
        file: lease.answers.clone(),
        replay,
        offered: file.count,
    });
    run.lease.replace(Some(lease));
    file
}

pub fn note_answers(run: &RunContext, file: &mut AnswerFile) {
    run.journal.append(Event::Kept {
        answers: file.count,
    });
    file.warning
        .take()
        .inspect(|warning| run.journal.warn(warning));
}

impl OpenGateway {
    pub async fn start(
        run: &RunContext,
        plan: &Plan,
        answers: &Arc<AnswerStore>,
        residence: Option<Residence>,
    ) -> Result<Self> {
        let RunContext { settings, env, .. } = run;
        let has_proxy = wants_proxy(run);
        let mut own_folder = None;
        if has_proxy && residence.is_none() {
            let warn = |error: &std::io::Error| {
                run.journal.warn(&format!(
                    "the step ran without the guard's proxy, since TMPDIR cannot be written: {}",
                    error.kind()
                ));
            };
            own_folder = ClientFolder::create().inspect_err(warn).ok();
        }
        let name = spenders::ledger_name(&run.id, &run.secrets.clean(&settings.title));
        let rules = Rules {
            run: name,
            ..plan::rules(settings, plan)
        };
        let mut router = Router::new(rules, run.state.borrow().ledger.clone());
        router.client_timeout = run.state.borrow().client_timeout;
        let setup = Setup {
            routes: run.routes.clone(),
            router,
            answers: answers.clone(),
            journal: run.journal.clone(),
            offered_model: plan.model.clone(),
            searches_since: resume::searches_since(plan),
            request_timeout: settings.quota.request_timeout,
            authorities: clients::users_authorities(env, settings.working_directory.as_deref()),
            binding: residence.as_ref().and_then(|it| it.binding.clone()),
            has_proxy,
            refused_earlier: run.state.borrow().hosts_refused_in(run.step_id()),
        };
        let server = Gateway::start(setup, run.clock.clone(), run.secrets.clone())?;
        let replacements = match &residence {
            Some(Residence { folder, .. }) => {
                clients::lead(run, &server, Some(folder), Audience::WholeJob).await
            }
            None => {
                clients::lead(
                    run,
                    &server,
                    own_folder.as_ref().map(ClientFolder::path),
                    Audience::Command,
                )
                .await
            }
        };
        Ok(Self {
            server,
            replacements,
            taken: run.state.borrow().ledger.clone().into(),
            _folder: own_folder,
        })
    }

    /// Never ends: run it beside the work. It saves now and then, so that a run which is killed outright loses little.
    pub async fn keep_up(&self, run: &RunContext) -> Infallible {
        let saving = async {
            loop {
                tokio::time::sleep(SAVE_EVERY).await;
                self.save_learned(run);
            }
        };
        tokio::select! {
            biased;
            never = check_chain(run, &self.server) => never,
            never = saving => never,
            never = self.follow_other_steps(run) => never,
        }
    }

    /// A gateway that runs beside a job's other steps must not ask a model that one of those has found spent.
    async fn follow_other_steps(&self, run: &RunContext) -> Infallible {
        if run.job.is_none() {
            return std::future::pending().await;
        }
        let mut seen = run.folder.ledger_changed_at();
        loop {
            tokio::time::sleep(LOOK_AT_LEDGER_EVERY).await;
            let changed_at = run.folder.ledger_changed_at();
            if changed_at != seen {
                seen = changed_at;
                let (state, _) = run.folder.look(run.clock.now());
                self.server
                    .with_router(|router| router.ledger.merge(state.ledger.clone()));
                self.taken.borrow_mut().merge(state.ledger);
            }
        }
    }

    /// Puts what the gateway has learned into the state, and saves that if any of it is new.
    pub fn save_learned(&self, run: &RunContext) {
        if self.take_learned(run) {
            // The run's last save reports any trouble.
            let _ = run.save();
        }
    }

    fn take_learned(&self, run: &RunContext) -> bool {
        let mut state = run.state.borrow_mut();
        let ledger = self.server.with_router(|router| router.ledger.clone());
        // The state's ledger is no measure: each save merges into it what other steps and jobs have learned.
        let mut has_changed = self.taken.replace(ledger.clone()) != ledger;
        state.ledger = ledger;
        // A client that is being stopped hangs up too, and that shows nothing of its timeout.
        if !run.is_stopping() {
            let client_timeout = self.server.with_router(|router| router.client_timeout);
            has_changed |= state.client_timeout != client_timeout;
            state.client_timeout = client_timeout;
        }
        for host in run.journal.read(|summary| summary.refusing_hosts.clone()) {
            let refusal = RefusedCertificate {
                step: run.step_id().to_owned(),
                host,
            };
            has_changed |= state.refused_certificates.insert(refusal);
        }
        has_changed
    }
}

/// The digest always finds the gateway by itself.
fn wants_proxy(run: &RunContext) -> bool {
    let RunContext { settings, env, .. } = run;
    if settings.reach == Reach::Nobody || settings.is_digest() {
        return false;
    }
    let missing = clients::missing_authorities(env, settings.working_directory.as_deref());
    if let Some(name) = missing {
        run.journal.warn(&format!(
            "a step ran without the guard's proxy, since the file in {name} was not there when it began; write the \
             file in an earlier step"
        ));
    }
    missing.is_none()
}
