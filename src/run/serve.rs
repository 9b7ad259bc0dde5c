//! The second part of a run: runs the command behind its gateway, again if asked to, and then the fallback command.
//!
//! The gateway is the local server through which the command's model requests pass. `guard_core::run::attempt` decides
//! what runs next, and this file carries that out and notes it in the journal.
//!
//! The journal is the run's list of events. Leftovers are processes that the command has left running. A script step is
//! an ordinary `run:` step in a job that the job action guards as a whole.

use std::{cell::RefCell, sync::Arc, time::Duration};

use guard_base::env::Env;
use guard_base::say;
use guard_base::text::span;
use guard_base::words::Language;
use guard_core::quota::failure::Failure;
use guard_core::quota::router::Router;
use guard_core::record::event::{Attempt, Event};
use guard_core::record::outcome::{Ending, Exit};
use guard_core::record::plan::Plan;
use guard_core::run::attempt;
use guard_core::run::attempt::{EndedAttempt, Next, Retry};
use guard_core::run::task::Task;
use guard_gateway::answers::AnswerStore;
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
use crate::workflows::measure::{GITHUB_BUDGET, measure};

/// What the command writes to these files reaches later steps.
const FILES_FOR_LATER_STEPS: [&str; 3] = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH"];
const LOOK_FOR_LEFTOVERS_EVERY: Duration = Duration::from_millis(500);

/// A step while it is guarded. Its gateway stays open after the command has ended, for any leftovers.
pub struct Serving<'a> {
    run: &'a RunContext,
    plan: Plan,
    /// The models' answers, which are stored so that a retry or a later run need not pay for them again.
    answers: Arc<AnswerStore>,
    /// `None` if the gateway is turned off or could not start, or if the plan is not to start the command.
    gateway: Option<OpenGateway>,
    variables: Variables,
    /// The files that `expect_files` says the command must write.
    expected: Expected,
    /// The file in which the command can say what it could not do.
    notices: NoticeFile,
    /// The process groups of the commands that have run, in which leftover processes may still live.
    groups: RefCell<Vec<u32>>,
}

/// Does the run's work. Gives `None` if there is nothing to run.
pub async fn serve(run: &RunContext) -> Option<Serving<'_>> {
    let RunContext {
        settings, journal, ..
    } = run;
    run.learn_workflow_secrets();
    let plan = journal.read(|summary| summary.plan.clone());
    if plan.is_interrupted() {
        return None;
    }
    let task = settings.task.as_ref()?;
    run.test_panic("work");
    let serving = Serving::start(run, plan).await;
    let work = async {
        tokio::join!(
            serving.work(task),
            run.cancellation.unless(measure_again(run, &serving.plan))
        )
    };
    serving.guard_during(Box::pin(work)).await;
    if let Some(gateway) = &serving.gateway {
        keep_from_later_steps(&gateway.replacements, &run.env);
    }
    Some(serving)
}

/// Takes the gateway's addresses out of what the command wrote for later steps, which would find the gateway gone. A
/// script may hand on its variables, as with `echo "PYTHONPATH=$PYTHONPATH:src" >> "$GITHUB_ENV"`.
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

/// If GitHub was too slow for the plan, asks it again for the run's timing while the command is already at work.
async fn measure_again(run: &RunContext, plan: &Plan) {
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
        let answers = gateway::open_answers(run);
        let mut gateway = None;
        if settings.gateway && plan.early_ending.is_none() {
            match OpenGateway::start(run, &plan, &answers, None).await {
                Ok(opened) => gateway = Some(opened),
                Err(error) => journal.warn(&say!("no-gateway", error = format!("{error:#}"))),
            }
        }
        let notices = match NoticeFile::create() {
            Ok(notices) => notices,
            Err(error) => {
                journal.warn(&say!("notices-not-taken", error = error.to_string()));
                NoticeFile::default()
            }
        };
        let variables = variables::for_command(run, gateway.as_ref(), notices.path());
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

    /// Looks after the gateway until `work` is done. Then it saves what the gateway has learned in the job's state, and
    /// notes in the journal how many answers are stored.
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

    /// What the command wrote to its notices file, and a notice for each host at which it did not trust the proxy.
    pub fn notices(&self) -> Vec<String> {
        // A client that refuses the proxy's certificate loses its request, and gets no fallback model. A script may
        // hide that failure, so it is made a notice.
        let hosts = self
            .run
            .journal
            .read(|summary| summary.untrusted_hosts.clone());
        let broken = hosts.iter().map(|host| advice::refused_certificate(host));
        self.notices
            .read(&self.run.secrets)
            .into_iter()
            .chain(broken)
            .collect()
    }

    /// From now on the gateway only passes traffic on.
    pub fn stand_down(&self) {
        if let Some(gateway) = &self.gateway {
            gateway.server.stand_down();
        }
    }

    /// Whether a process that the command started is still running, and may need the gateway.
    pub fn has_leftovers(&self) -> bool {
        let Some(gateway) = &self.gateway else {
            return false;
        };
        let leftovers = Leftovers {
            groups: self.groups.borrow().clone(),
            mark: gateway.server.url(),
        };
        leftovers.exist()
    }

    /// Keeps the gateway for the processes that the command has left running, until the last has ended.
    pub async fn outlast_leftovers(&self) {
        // The run is over, so it gives up its hold on the file of answers, and the next run may use them.
        self.run.lease.take();
        let waiting = async {
            while self.has_leftovers() {
                tokio::time::sleep(LOOK_FOR_LEFTOVERS_EVERY).await;
            }
        };
        self.run.cancellation.unless(waiting).await;
    }

    async fn run_command(&self, task: &Task, limit: Option<Duration>) -> Finished {
        // Files that hold secrets are read before and after, since the command may write one or remove one.
        written_secrets::learn(self.run);
        let finished = command::run(self.run, task, &self.variables, OutputMode::Show, limit).await;
        written_secrets::learn(self.run);
        self.groups.borrow_mut().extend(finished.group);
        finished
    }

    /// Runs the first attempt, any retries and the fallback command, as `attempt::next` decides.
    async fn work(&self, task: &Task) {
        let RunContext {
            settings, journal, ..
        } = self.run;
        loop {
            match journal.read(|summary| attempt::next(settings, summary, self.time_left())) {
                Next::FirstAttempt => {
                    self.count_run();
                    self.attempt(task).await;
                }
                Next::Retry(retry) => {
                    if self.wait_to_retry().await.is_none() {
                        journal.append(Event::Stopped(Ending::Ran(Exit::Cancelled)));
                        return;
                    }
                    self.prepare_retry(retry);
                    self.attempt(task).await;
                }
                Next::Fallback { command, limit } => self.fall_back(command, limit).await,
                Next::Done => return,
            }
        }
    }

    async fn fall_back(&self, command: &str, limit: Option<Duration>) {
        self.run.journal.append(Event::FallbackStarted);
        actions::log("nothing was delivered; running fallback_command");
        let _ = std::fs::create_dir_all(self.run.folder.user_folder());
        let Finished { exit, .. } = self
            .run_command(&Task::Script(command.to_owned()), limit)
            .await;
        let delivered = exit == Exit::Code(0) && self.expected.missing().is_empty();
        self.run.journal.append(Event::FallbackEnded {
            exit,
            delivered,
            notices: self.notices(),
        });
    }

    /// Counts the run towards `max_runs_per_day`, and saves that at once, so that a run which is killed still counts.
    fn count_run(&self) {
        // A job counts once, at its end, and not for each of its scripts.
        if self.run.is_script_step {
            return;
        }
        self.run
            .state
            .borrow_mut()
            .count_run(&self.plan, self.run.clock.now());
        // The run's last save reports any trouble.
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
            // A client may have rejected the proxy's certificate without saying so.
            gateway.server.note_failed_command();
        }
        let logged_failure = match &output.provider_error {
            Some((diagnosis, error)) => self.logged_failure(diagnosis, error),
            None => None,
        };
        let mut tail = String::new();
        if self.run.may_quote_output() && settings.log_lines > 0 {
            tail = secrets.clean(&without_colour(&output.tail));
        }
        // This is what the command printed after the last error from a provider, or all that is kept if there was none.
        let afterwards = match journal.read(|summary| summary.traffic.refused_at) {
            Some(refused_at) => output.since(refused_at),
            None => output.tail.as_str(),
        };
        let ended = EndedAttempt {
            afterwards,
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

    /// A provider's error that the command printed, made fit for the journal.
    fn logged_failure(&self, diagnosis: &Diagnosis, error: &str) -> Option<Failure> {
        let RunContext {
            journal, secrets, ..
        } = self.run;
        // A client has refused the proxy's certificate, so the error that it printed is the guard's doing and no
        // provider's.
        if journal.read(|summary| !summary.untrusted_hosts.is_empty()) {
            return None;
        }
        let failure = Failure {
            diagnosis: Diagnosis {
                message: secrets.clean(&diagnosis.message),
                ..diagnosis.clone()
            },
            error: secrets.clean(error),
            ..Failure::default()
        };
        if self.run.may_quote_output() {
            Some(failure)
        } else {
            Some(failure.unquoted())
        }
    }

    /// Gives `None` if the run is cancelled meanwhile.
    async fn wait_to_retry(&self) -> Option<()> {
        let RunContext {
            settings,
            journal,
            clock,
            cancellation,
            ..
        } = self.run;
        let attempts = journal.read(|summary| summary.attempts);
        let most = settings.max_attempts;
        let wait = Language::En.during(|| span(settings.retry_wait));
        actions::log(&format!(
            "attempt {attempts} of {most} failed; the next starts in {wait}"
        ));
        cancellation.unless(clock.sleep(settings.retry_wait)).await
    }

    /// Makes the stored answers ready for the next attempt to reuse. `Retry::Afresh` drops them first, since a bad
    /// answer may be what made the last attempt fail.
    fn prepare_retry(&self, retry: Retry) {
        if retry == Retry::Afresh {
            self.answers.file.get().forget();
        }
        self.answers.file.get().open(self.run.clock.now());
        if let Some(gateway) = &self.gateway {
            gateway.server.with_router(Router::start_attempt);
        }
        self.notices.clear();
    }

    /// `None` means that the guard sets no time limit.
    fn time_left(&self) -> Option<Duration> {
        // The runner itself stops a script step when its time is up.
        if self.run.is_script_step {
            return None;
        }
        let left = self.plan.deadline()? - self.run.clock.now();
        Some(left.to_std().unwrap_or_default())
    }
}
