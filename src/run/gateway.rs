//! Starts a step's gateway from the job's state, and copies what the gateway learns back into that state.
//!
//! The gateway is the local server through which model requests pass. Its ledger holds what is known of each model's
//! quota. Its file of answers lets a later run replay what this one has paid for, which means to reuse an answer in
//! place of a request. A lease is a run's hold on one such file.

use std::{cell::RefCell, convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;

use guard_base::lock::Lock;
use guard_base::say;
use guard_core::quota::ledger::Ledger;
use guard_core::quota::router::{Router, Rules};
use guard_core::record::event::Event;
use guard_core::record::plan::Plan;
use guard_core::record::{resume, spenders};
use guard_core::run::plan;
use guard_core::run::reach::Reach;
use guard_core::run::state::RefusedCertificate;
use guard_gateway::addresses::Binding;
use guard_gateway::answers::AnswerStore;
use guard_gateway::answers::file::AnswerFile;
use guard_gateway::answers::lease::Lease;
use guard_gateway::{Gateway, Setup};

use super::chain_check::check_chain;
use super::clients;
use super::clients::replaced::Replacements;
use super::clients::{Audience, ClientFolder};
use super::context::RunContext;

const SAVE_EVERY: Duration = Duration::from_secs(2);
const LOOK_AT_LEDGER_EVERY: Duration = Duration::from_millis(50);

/// A gateway, and all that leads clients to it.
pub struct OpenGateway {
    pub server: Gateway,
    /// The variables that lead clients to the gateway, each with the value that it had before.
    pub replacements: Replacements,
    /// The gateway's ledger when it was last looked at.
    last_ledger: RefCell<Ledger>,
    /// Holds the files that make clients trust the proxy, and removes them when it is dropped.
    _folder: Option<ClientFolder>,
}

/// Where the gateway of a whole job is. It has to be the same after a restart, since later steps have its variables.
pub struct Residence {
    /// Where the gateway listened before a restart. `None` at its first start.
    pub binding: Option<Binding>,
    /// Where the files that make clients trust the proxy are written.
    pub folder: PathBuf,
}

/// Opens the run's file of answers. The steps of a guarded job all use the file that the job's start has opened.
pub fn open_answers(run: &RunContext) -> Arc<AnswerStore> {
    let keep_for = run.settings.quota.resume_for;
    let file = match &run.job {
        Some(job) => match &job.answers {
            Some(shared) => {
                run.lease.replace(Some(Lease::join(shared.file.clone())));
                AnswerFile::join(shared.clone(), keep_for, run.clock.now())
            }
            // The job stores no answers. A file that is never opened keeps none and replays none.
            None => AnswerFile::new(PathBuf::new(), keep_for),
        },
        None => lease_answers(run),
    };
    Arc::new(AnswerStore {
        file: Lock::new(file),
        secret: run.settings.quota.resume_secret.clone(),
    })
}

/// Takes a file of answers that no other run is using, with those of its answers that this run may replay.
pub fn lease_answers(run: &RunContext) -> AnswerFile {
    let lease = Lease::take(&run.folder.job);
    let mut file = AnswerFile::new(lease.answers.clone(), run.settings.quota.resume_for);
    // `replay` says which runs may replay the answers. The lease's lock file and the job's state both note it, and the
    // lock file wins.
    let replay_in_state = std::mem::take(&mut run.state.borrow_mut().replay);
    let stored = lease.replay().unwrap_or(replay_in_state);
    let replay = match run.journal.read(|summary| resume::opening(summary, stored)) {
        Some(opening) => file.resume(&lease, opening.replay, opening.is_manual, run.clock.now()),
        // The command will not start, so the answers stay untouched.
        None => stored,
    };
    lease.set_replay(replay);
    run.journal.append(Event::Leased {
        file: lease.answers.clone(),
        replay,
        offered: file.count,
    });
    run.lease.replace(Some(lease));
    file
}

/// Notes in the journal how many answers the file holds, and any trouble with it.
pub fn note_answers(run: &RunContext, file: &mut AnswerFile) {
    run.journal.append(Event::Kept {
        answers: file.count,
    });
    if let Some(warning) = file.warning.take() {
        run.journal.warn(&warning);
    }
}

impl OpenGateway {
    /// `residence` is given for the gateway of a whole job, and is `None` for that of one command.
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
            match ClientFolder::create() {
                Ok(folder) => own_folder = Some(folder),
                Err(error) => run
                    .journal
                    .warn(&say!("no-proxy-tmpdir", error = error.kind().to_string())),
            }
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
            offered_model: plan.quota.model.clone(),
            searches_since: resume::searches_since(plan),
            request_timeout: settings.quota.request_timeout,
            authorities: clients::users_authorities(env, settings.working_directory.as_deref()),
            binding: residence
                .as_ref()
                .and_then(|residence| residence.binding.clone()),
            has_proxy,
            rejected_earlier: run.state.borrow().hosts_refused_in(run.step_id()),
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
            last_ledger: run.state.borrow().ledger.clone().into(),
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

    /// Never ends. In a guarded job, it merges into the gateway's ledger what the job's other steps save, so that the
    /// gateway does not ask a model that one of them has found spent.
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
                self.last_ledger.borrow_mut().merge(state.ledger);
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

    /// Copies what the gateway has learned into the state. Gives whether any of it is new.
    fn take_learned(&self, run: &RunContext) -> bool {
        let mut state = run.state.borrow_mut();
        let ledger = self.server.with_router(|router| router.ledger.clone());
        // The state's own ledger cannot show what is new, since each save merges into it what other jobs have learned.
        let mut has_changed = self.last_ledger.replace(ledger.clone()) != ledger;
        state.ledger = ledger;
        // The gateway learns how long clients wait from when they hang up. A client that is being stopped hangs up too,
        // and that shows nothing of its timeout.
        if !run.is_stopping() {
            let client_timeout = self.server.with_router(|router| router.client_timeout);
            has_changed |= state.client_timeout != client_timeout;
            state.client_timeout = client_timeout;
        }
        for host in run.journal.read(|summary| summary.untrusted_hosts.clone()) {
            let refused = RefusedCertificate {
                step: run.step_id().to_owned(),
                host,
            };
            has_changed |= state.refused_certificates.insert(refused);
        }
        has_changed
    }
}

/// Whether clients are led to the gateway through a proxy. The digest, which is the guard's built-in command, needs
/// none, since it finds the gateway by itself.
fn wants_proxy(run: &RunContext) -> bool {
    let RunContext { settings, env, .. } = run;
    if settings.reach == Reach::Nobody || settings.is_digest() {
        return false;
    }
    // The step may be about to write the file of authorities that a variable names, and the proxy's own file would hide
    // it.
    let missing = clients::missing_authorities(env, settings.working_directory.as_deref());
    if let Some(name) = missing {
        run.journal.warn(&say!("no-proxy-authorities", name = name));
    }
    missing.is_none()
}
