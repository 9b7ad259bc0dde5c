//! `watch` over many repositories.

use guard_base::text::rfc3339;

use super::{DAILY, call, daily_job, fill, ids, shown, watch, watcher};
use crate::incident::job::{Job, hour};
use crate::support::github::{Fault, PERSONAL_TOKEN};
use crate::support::guard::Guard;
use crate::support::snapshot::Snapshot;

fn add(job: &Job, name: &str, workflows: usize) {
    job.github.world(|world| {
        (0..workflows)
            .for_each(|it| fill(world.repo(name).workflow(&format!("w{it}.yml"), DAILY), 0))
    });
}

#[tokio::test]
async fn fifty_repositories_of_ten_workflows_take_at_most_1200_calls() {
    let job = Job::start().await;
    let mut names: Vec<_> = (0..50).map(|number| format!("acme/r{number}")).collect();
    names.iter().for_each(|name| add(&job, name, 10));
    job.github.world(|world| {
        for name in &names[..10] {
            let repo = world.repo(name);
            (0..150).for_each(|_| _ = repo.workflows[0].run("push", rfc3339(hour(1))));
            (0..150).for_each(|_| _ = repo.issue("stranger", "other", ""));
            repo.workflows[1].stale_lists = 1;
        }
        world.repo("acme/r20").workflows[0].runs.pop();
        world.repo("acme/r21").workflows[0].runs[9].conclusion = Some("failure");
    });
    names.insert(5, "acme/hidden".to_owned());
    let guard = watcher(&job)
        .input("token", PERSONAL_TOKEN)
        .input("repo", names.join("\n"));
    let ran = call(&job, &guard, 12, &[]).await;
    let report = ran.json();
    assert_eq!(
        (ran.code, ids(&report)),
        (Some(0), vec!["unreadable", "missed", "failed"])
    );
    assert_eq!(report["workflows"].as_array().unwrap().len(), 500);
    assert_eq!(
        report["findings"][1]["issue_url"],
        "https://github.example/acme/r20/issues/1"
    );
    assert_eq!(
        job.github.issues()[0].title,
        "acme/hidden: cannot be watched"
    );
    assert_eq!(report["calls"], job.github.requests().len());
    println!("calls: {}", report["calls"]);
    assert!(job.github.requests().len() <= 1200);
}

#[tokio::test]
async fn an_unreadable_repository_has_one_issue_until_it_can_be_read() {
    let mut seen = Snapshot::default();
    let job = Job::start().await;
    add(&job, "acme/other", 1);
    job.github
        .world(|world| world.repo("acme/other").denied = vec!["actions: read"]);
    shown(
        seen.case("no permission"),
        &job,
        1,
        &["--repo", "acme/other"],
    )
    .await;
    job.github
        .world(|world| world.repo("acme/other").denied.clear());
    watch(&job, 3, &["--repo", "acme/other"]).await;
    assert_eq!((job.open(), job.chat.news().len()), (vec![false], 2));
    seen.check("watch_unreadable");
}

#[tokio::test]
async fn an_issue_that_the_watched_repository_cannot_take_is_kept_at_home() {
    for denied in [vec![], vec!["issues: write"], vec!["issues: read"]] {
        let job = Job::start().await;
        add(&job, "acme/other", 1);
        job.github.world(|world| {
            (
                world.repo("acme/other").issues_off,
                world.repo("acme/other").denied,
            ) = (true, denied)
        });
        watch(&job, 30, &["--repo", "acme/other"]).await;
        watch(&job, 31, &["--repo", "acme/other"]).await;
        assert_eq!((job.open(), job.chat.news().len()), (vec![true], 1));
        job.github.world(|world| {
            _ = world.repo("acme/other").workflows[0].run("schedule", rfc3339(hour(32)))
        });
        watch(&job, 33, &["--repo", "acme/other"]).await;
        assert_eq!((job.open(), job.chat.news().len()), (vec![false], 2));
    }
}

#[tokio::test]
async fn a_passing_error_is_red_opens_no_issue_and_hides_no_other_workflow() {
    let job = daily_job(0).await;
    add(&job, "acme/news", 1);
    job.github
        .fail("GET", "/101/runs", Fault::Status(502), usize::MAX);
    let ran = call(&job, &watcher(&job), 30, &[]).await;
    assert_eq!(
        (ran.code, ids(&ran.json()), job.open()),
        (Some(1), vec!["missed", "unreadable"], vec![true])
    );
}

#[tokio::test]
async fn a_mass_outage_is_told_twenty_incidents_at_a_time() {
    let job = Job::start().await;
    add(&job, "acme/news", 25);
    assert_eq!(
        (
            call(&job, &watcher(&job), 30, &[]).await.code,
            job.open().len()
        ),
        (Some(1), 20)
    );
    assert_eq!(
        (
            call(&job, &watcher(&job), 31, &[]).await.code,
            job.open().len()
        ),
        (Some(0), 25)
    );
}

#[tokio::test]
async fn repositories_are_read_as_people_type_them() {
    let mut seen = Snapshot::default();
    let job = daily_job(0).await;
    add(&job, "acme/other", 1);
    let spellings = [
        "acme/news acme/other",
        "\u{feff}- acme/news # ours\r\n\r\n- 'acme/other'\r\n- ACME/News",
        "[https://github.com/acme/news/actions, git@github.com:acme/other.git]",
        "github.com/acme/news/; https://github.com/acme/other.git",
    ];
    for spelling in spellings {
        let report = watch(&job, 1, &["--repo", spelling]).await;
        assert_eq!(
            (
                report["workflows"].as_array().unwrap().len(),
                ids(&report).len()
            ),
            (2, 0),
            "{spelling}"
        );
    }
    let ran = call(
        &job,
        &watcher(&job),
        1,
        &["--repo", "news", "--repo", "acme/other"],
    )
    .await;
    seen.case("no owner").ran(&ran);
    assert_eq!(ran.json()["workflows"][0]["repository"], "acme/other");
    let ran = Guard::new()
        .env("GITHUB_API_URL", &job.github.url)
        .call(&["watch"])
        .await;
    seen.case("no repository").ran(&ran);
    seen.check("watch_mistakes");
}
