//! A step: runs the command behind its gateway, again if asked to, and then the fallback command.

use std::{cell::RefCell, sync::Arc, time::Duration};

use guard_base::env::Env;
use guard_base::text::span;
use guard_core::quota::failure::Failure;
use guard_core::quota::router::Router;
use guard_core::record::event::{Attempt, Event};
use guard_core::record::outcome::{Ending, Exit};
use guard_core::record::plan::Plan;
use guard_core::record::verdict::judge;
use guard_core::run::attempt;
use guard_core::run::attempt::{EndedAttempt, Retry};
use guard_core::run::task::Task;
use guard_io::actions;
use guard_wire::advice;
use guard_wire::diagnosis::Diagnosis;
use guard_wire::logs::entries::without_colour;

use super::clients::replaced::Replacements;
use super::context::RunContext;
use super::expected::Expected;
use super::gateway::OpenGateway;
use super::leftovers::Leftovers;
use super::notices::NoticeFile;
use super::output::OutputMode;
use super::process::Finished;
use super::variables::Variables;
use super::{command, gateway, variables, written_secrets};
use crate::answers::AnswerStore;
use crate::workflows::measure::{GITHUB_BUDGET, measure};

/// What the command writes to these files reaches later steps.
const FILES_FOR_LATER_STEPS: [&str; 3] = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH"];
const LOOK_FOR_LEFTOVERS_EVERY: Duration = Duration::from_millis(500);
/// The fallback command gets this much even when the command used up all the time.
const LEAST_FOR_FALLBACK: Duration = Duration::from_secs(60);

/// A step whose gateway is open. It stays so after the command has ended, for what that has left running.
pub struct Serving<'a> {
    run: &'a RunContext,
    plan: Plan,
    answers: Arc<AnswerStore>,
    gateway: Option<OpenGateway>,
    variables: Variables,
    expected: Expected,
    notices: NoticeFile,
    groups: RefCell<Vec<u32>>,
}

/// `None` if there is nothing to run.
pub async fn serve(run: &RunContext) -> Option<Serving<'_>> {
    let RunContext {
        settings, journal, ..
    } = run;
    run.learn_workflow_secrets();
    let plan = journal.read(|summary| summary.plan.clone());
    if matches!(plan.refusal, Some(Ending::BadSettings(_) | Ending::Ran(_))) {
        return None;
    }
    let task = settings.task.as_ref()?;
    run.test_panic("work");
    let serving = Serving::start(run, plan).await;
    let work = async {
        tokio::join!(
            serving.work(task),
            run.cancellation.unless(alongside(run, &serving.plan))
        )
    };
    serving.guard_during(Box::pin(work)).await;
    if let Some(gateway) = &serving.gateway {
        keep_from_later_steps(&gateway.replacements, &run.env);
    }
    Some(serving)
}

/// A script may hand on its variables, as with `echo "PYTHONPATH=$PYTHONPATH:src" >> "$GITHUB_ENV"`.
fn keep_from_later_steps(replacements: &Replacements, env: &Env) {
    let paths = FILES_FOR_LATER_STEPS
        .iter()
        .filter_map(|name| env.get(name))
        .map(std::path::Path::new);
    // Opening a pipe would wait for ever.
    for path in paths.filter(|path| path.is_file()) {
        let Ok(written) = std::fs::read_to_string(path) else {
            continue;
        };
        let restored = replacements.undo_in_lines(&written);
        if restored != written {
            let _ = std::fs::write(path, restored);
        }
    }
}

/// What the work does not wait for.
async fn alongside(run: &RunContext, plan: &Plan) {
    let RunContext {
        settings,
        context,
        env,
        clock,
        journal,
        ..
    } = run;
    if plan.is_provisional {
        let timing = measure(
            context,
            env,
            settings.alerts.token.as_deref(),
            clock,
            GITHUB_BUDGET,
        )
        .await;
        journal.append(Event::Measured(timing.into()));
        run.learn_workflow_secrets();
    }
}

impl<'a> Serving<'a> {
    async fn start(run: &'a RunContext, plan: Plan) -> Self {
        let RunContext {
            settings, journal, ..
        } = run;
        let answers = gateway::open_answers(run, &plan);
        let mut gateway = None;
        if settings.gateway && plan.refusal.is_none() {
            let warn = |error: &anyhow::Error| {
                journal.warn(&format!("the command runs without the gateway: {error:#}"))
            };
            gateway = OpenGateway::start(run, &plan, &answers, None)
                .await
                .inspect_err(warn)
                .ok();
        }
        let notices = NoticeFile::create().inspect_err(|error| {
            journal.warn(&format!("the command's notices cannot be taken: {error}"))
        });
        let notices = notices.unwrap_or_default();
        let variables = variables::for_command(run, &plan, gateway.as_ref(), notices.path());
        let expected = Expected::note(
            &settings.expect_files,
            settings.working_directory.as_deref(),
        );
        Self {
            run,
            plan,
            answers,
            gateway,
            variables,
            expected,
            notices,
            groups: RefCell::default(),
        }
    }

    /// Looks after the gateway until `work` is done. Then what it has learned is in the state, and the rest in the journal.
    pub async fn guard_during(&self, work: impl Future) {
        match &self.gateway {
            None => drop(work.await),
            Some(gateway) => {
                tokio::select! {
                    biased;
                    never = gateway.keep_up(self.run) => match never {},
                    _ = work => {}
                }
                gateway.save_learned(self.run);
            }
        }
        gateway::note_answers(self.run, &mut self.answers.file.get());
    }

    /// Ends when every request of the clients that have gone is recorded.
    pub async fn settle(&self) {
        if let Some(gateway) = &self.gateway {
            gateway.server.settle(|| self.has_leftovers()).await;
        }
    }

    pub fn has_gateway(&self) -> bool {
        self.gateway.is_some()
    }

    pub fn notices(&self) -> Vec<String> {
        // A script may hide the failure, and nobody would learn that it lost a request and its fallback.
        let hosts = self
            .run
            .journal
            .read(|summary| summary.refusing_hosts.clone());
        let broken = hosts.iter().map(|host| advice::refused_certificate(host));
        self.notices
            .read(&self.run.secrets)
            .into_iter()
            .chain(broken)
            .collect()
    }

    /// From now on the gateway only passes traffic on.
    pub fn stand_down(&self) {
        self.gateway
            .as_ref()
            .inspect(|gateway| gateway.server.stand_down());
    }

    pub fn has_leftovers(&self) -> bool {
        let leftovers = |gateway: &OpenGateway| Leftovers {
            groups: self.groups.borrow().clone(),
            mark: gateway.server.url(),
        };
        self.gateway
            .as_ref()
            .is_some_and(|gateway| leftovers(gateway).exist())
    }

    /// Keeps the gateway for the processes that the command has left running, until the last has ended.
    pub async fn outlast_leftovers(&self) {
        // The run is over, so the next one may have its answers.
        self.run.lease.take();
        let waiting = async {
            while self.has_leftovers() {
                tokio::time::sleep(LOOK_FOR_LEFTOVERS_EVERY).await;
            }
        };
        self.run.cancellation.unless(waiting).await;
    }

    async fn run_command(&self, task: &Task, limit: Option<Duration>) -> Finished {
        // The command may write such a file, or remove it.
        written_secrets::learn(self.run);
        let finished = command::run(self.run, task, &self.variables, OutputMode::Show, limit).await;
        written_secrets::learn(self.run);
        self.groups.borrow_mut().extend(finished.group);
        finished
    }

    async fn work(&self, task: &Task) {
        let RunContext {
            settings, journal, ..
        } = self.run;
        if self.plan.refusal.is_none() {
            if !self.run.is_script_step {
                self.count_run();
            }
            self.attempt(task).await;
            while self.pause_for_another().await {
                self.attempt(task).await;
            }
        }
        let Some(command) = settings
            .fallback_command
            .clone()
            .filter(|_| journal.read(judge).wants_fallback())
        else {
            return;
        };
        journal.append(Event::FallbackStarted);
        actions::log("nothing was delivered; running fallback_command");
        let _ = std::fs::create_dir_all(self.run.folder.user_folder());
        let limit = self.time_left().map(|left| left.max(LEAST_FOR_FALLBACK));
        let Finished { exit, .. } = self.run_command(&Task::Script(command), limit).await;
        let delivered = exit == Exit::Code(0) && self.expected.missing().is_empty();
        journal.append(Event::FallbackEnded {
            exit,
            delivered,
            notices: self.notices(),
        });
    }

    /// Saved at once, so that a run which is killed still counts. The last save reports any trouble.
    fn count_run(&self) {
        if !self.plan.is_past_cap() {
            self.run
                .state
                .borrow_mut()
                .runs
                .add(self.plan.reset.day(self.run.clock.now()));
        }
        let _ = self.run.save();
    }

    async fn attempt(&self, task: &Task) {
        let RunContext {
            settings,
            journal,
            secrets,
            ..
        } = self.run;
        journal.append(Event::AttemptStarted);
        let Finished { exit, output, .. } = self.run_command(task, self.time_left()).await;
        self.settle().await;
        if let (Some(gateway), Exit::Code(1..)) = (&self.gateway, &exit) {
            gateway.server.note_failed_command();
        }
        // What a client prints about a connection that the guard broke is no provider's error.
        let printed = output
            .provider_error
            .clone()
            .filter(|_| journal.read(|it| it.refusing_hosts.is_empty()));
        let may_quote = self.run.may_quote_output();
        let logged_failure = printed.map(|(diagnosis, error)| {
            let diagnosis = Diagnosis {
                message: secrets.clean(&diagnosis.message),
                ..diagnosis
            };
            let failure = Failure {
                diagnosis,
                error: secrets.clean(&error),
                ..Failure::default()
            };
            if may_quote {
                failure
            } else {
                failure.unquoted()
            }
        });
        let mut tail = String::new();
        if may_quote && settings.log_lines > 0 {
            tail = secrets.clean(&without_colour(&output.tail));
        }
        let ended = EndedAttempt {
            afterwards: journal
                .read(|it| it.traffic.refused_at)
                .map_or(output.tail.as_str(), |at| output.since(at)),
            logged_failure,
            had_gateway: self.gateway.is_some(),
            exit,
        };
        journal.append(Event::AttemptEnded(Box::new(Attempt {
            tail,
            missing_files: self.expected.missing(),
            notices: self.notices(),
            ..journal.read(|summary| attempt::read(settings, &summary.traffic, ended))
        })));
    }

    /// Whether the command is to run again.
    async fn pause_for_another(&self) -> bool {
        let RunContext {
            settings,
            journal,
            clock,
            cancellation,
            ..
        } = self.run;
        let (retry, attempts) =
            journal.read(|it| (attempt::retry(settings, it, self.time_left()), it.attempts));
        let Some(retry) = retry else { return false };
        let (most, wait) = (settings.max_attempts, span(settings.retry_wait));
        actions::log(&format!(
            "attempt {attempts} of {most} failed; the next starts in {wait}"
        ));
        if cancellation
            .unless(clock.sleep(settings.retry_wait))
            .await
            .is_none()
        {
            journal.append(Event::Stopped(Ending::Ran(Exit::Cancelled)));
            return false;
        }
        if retry == Retry::Afresh {
            self.answers.file.get().forget();
        }
        self.answers.file.get().open(clock.now());
        self.gateway
            .as_ref()
            .inspect(|gateway| gateway.server.with_router(Router::start_attempt));
        self.notices.clear();
        true
    }

    fn time_left(&self) -> Option<Duration> {
        // The runner keeps a script step's time.
        if self.run.is_script_step {
            return None;
        }
        self.plan.time_limit.map(|limit| {
            (self.plan.started + limit - self.run.clock.now())
                .to_std()
                .unwrap_or_default()
        })
    }
}
