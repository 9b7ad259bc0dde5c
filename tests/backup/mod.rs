//! Backup runs, missed slots and a shared quota, through the real program.

mod jobs;
mod missed;
mod orders;
mod runs;
mod sharing;
mod watched;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use guard_base::text::rfc3339;
use serde_json::json;

use crate::incident::job::{Webhook, hour};
use crate::support::chat::Chat;
use crate::support::github::{GitHub, Issue, Run};
use crate::support::guard::Guard;
use crate::support::provider::{Guarded, daily, job, provider};
use crate::support::server::Server;

/// Its slots are the hours 0, 24 and so on of `hour`. The quota day ends at hour 7.
const REAL: &str = "0 0 * * *";
const BACKUP: &str = "0 4,8 * * *";
const POST: &str = r#"ask first a; ask first b; echo "$QUOTA_GUARD_SLOT" >> posts"#;

/// A repository whose runs come one after another.
struct Repository {
    github: GitHub,
    chat: Webhook,
    heartbeat: Chat,
    provider: Server,
    is_spent: Arc<AtomicBool>,
    job: Guard,
    script: &'static str,
    keeps_cache: bool,
}

impl Repository {
    async fn with(crons: &[&str], backup_crons: &str) -> Self {
        let github = GitHub::start().await;
        let chat = Webhook::start().await;
        let is_spent = Arc::new(AtomicBool::new(false));
        let spent = is_spent.clone();
        let heartbeat = Chat::start("healthchecks").await;
        let mut asked = 0;
        let provider = provider(move |_| {
            asked += 1;
            (spent.load(Ordering::Relaxed) && asked > 1).then(daily)
        });
        let provider = provider.await;
        let step = json!({"uses": "org/quota-guard@v1", "with": {"command": "true", "backup_crons": backup_crons}});
        let schedule = Vec::from_iter(crons.iter().map(|cron| json!({"cron": cron})));
        let file = json!({
            "name": "News", "on": {"schedule": schedule, "workflow_dispatch": {}}, "jobs": {"digest": {"steps": [step]}},
        });
        github.repo(|repo| _ = repo.workflow("news.yml", &file.to_string()));
        let job = (github
            .point(job(&provider.url))
            .env("GITHUB_EVENT_PATH", "event.json"))
        .input("backup_crons", backup_crons)
        .input("notify", format!("{}/hook", chat.server.url))
        .input("heartbeat", &heartbeat.url);
        job.write("posts", "");
        Self {
            github,
            chat,
            heartbeat,
            provider,
            is_spent,
            job,
            script: POST,
            keeps_cache: true,
        }
    }

    async fn start() -> Self {
        Self::with(&[REAL, BACKUP], BACKUP).await
    }

    fn set(&mut self, input: &str, value: &str) {
        self.job = self.job.clone().input(input, value);
    }

    /// After one more answer, if none was given yet.
    fn spend_quota(&self, is_spent: bool) {
        self.is_spent.store(is_spent, Ordering::Relaxed);
    }

    fn edit_run<T>(&self, index: usize, edit: impl FnOnce(&mut Run) -> T) -> T {
        self.github
            .repo(|repo| edit(&mut repo.workflows[0].runs[index]))
    }

    /// An empty cron is a dispatch.
    async fn run(&self, cron: &str, hours: i64) -> Guarded {
        let event = if cron.is_empty() {
            "workflow_dispatch"
        } else {
            "schedule"
        };
        let index = self.github.repo(|repo| {
            repo.workflows[0].run(event, rfc3339(hour(hours)));
            repo.workflows[0].runs.len() - 1
        });
        self.execute(index, cron, hours).await
    }

    async fn rerun(&self, index: usize, cron: &str, hours: i64) -> Guarded {
        self.edit_run(index, |run| {
            run.earlier.extend(run.conclusion);
            run.attempt += 1;
        });
        self.execute(index, cron, hours).await
    }

    async fn execute(&self, index: usize, cron: &str, hours: i64) -> Guarded {
        let Run {
            id, attempt, event, ..
        } = self.edit_run(index, |run| {
            run.status = "in_progress";
            run.conclusion = None;
            run.clone()
        });
        if !self.keeps_cache {
            let _ = std::fs::remove_dir_all(self.job.path("state"));
        }
        self.job
            .write("event.json", json!({"schedule": cron}).to_string());
        let job = self
            .job
            .clone()
            .env("GITHUB_RUN_ID", id)
            .env("GITHUB_RUN_ATTEMPT", attempt);
        // At its usual speed, the guard's clock would gain hours on a busy machine.
        let job = job
            .env("GITHUB_EVENT_NAME", event)
            .env("QUOTA_GUARD_SPEED", 20)
            .now(rfc3339(hour(hours)));
        let ran = job.run(self.script).await;
        let conclusion = if ran.is_green() { "success" } else { "failure" };
        self.edit_run(index, |run| {
            run.status = "completed";
            run.conclusion = Some(conclusion);
        });
        ran
    }

    async fn expect(&self, runs: &[(&str, i64, &str)]) {
        for (cron, hours, verdict) in runs {
            let ran = self.run(cron, *hours).await;
            assert_eq!(ran.verdict(), *verdict, "at hour {hours}: {ran:?}");
        }
    }

    fn posts(&self) -> usize {
        self.job.read("posts").lines().count()
    }

    fn incidents(&self) -> Vec<Issue> {
        self.github
            .issues()
            .into_iter()
            .filter(|issue| !issue.title.ends_with("record of runs"))
            .collect()
    }

    fn pings(&self) -> Vec<String> {
        self.heartbeat
            .messages()
            .iter()
            .map(|it| it.chars().take_while(char::is_ascii_alphabetic).collect())
            .collect()
    }
}

fn says(run: &Guarded, key: &str, words: &str) -> bool {
    run.report[key].to_string().contains(words)
}
