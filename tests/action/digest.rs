//! The digest's example workflow, day after day.

use serde_json::{Value, json};

use super::act::Act;
use super::{command, complete, project_file};
use crate::support::provider::{asked, daily, provider};

/// The feed on a day: it still holds the earlier days' items.
fn feed(day: usize) -> String {
    let titles = [
        "A comet returns",
        "Library lends tubas",
        "Moss grows faster",
    ];
    let items: String = titles[..=day]
        .iter()
        .map(|title| format!("<item><title>{title}</title></item>"))
        .collect();
    format!(r#"<rss version="2.0"><channel><title>Gazette</title>{items}</channel></rss>"#)
}

async fn shell(act: &Act, line: &str) {
    let ran = complete(command(&act.scratch, "sh").args(["-ec", line])).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

#[tokio::test]
#[ignore = "needs act"]
async fn three_days_on_fresh_runners_make_one_archive_though_the_cache_is_lost() {
    let mut workflow: Value =
        serde_yaml::from_str(&project_file("examples/digest/workflow.yml")).unwrap();
    let steps = workflow["jobs"]["digest"]["steps"].as_array_mut().unwrap();
    steps.retain(|step| {
        !step["uses"]
            .as_str()
            .is_some_and(|action| action.contains("-pages"))
    });
    // With a `ref`, act would fetch the real action.
    steps[0]["with"].as_object_mut().unwrap().remove("ref");
    let act = Act::new(
        &serde_yaml::to_string(&workflow).unwrap(),
        provider(|_| Some(daily())).await,
    )
    .await;
    let mut config: Value =
        serde_yaml::from_str(&project_file("examples/digest/digest.yml")).unwrap();
    config["feeds"] = json!([act.scratch.path("feed.xml")]);
    act.write("digest.yml", &config.to_string());
    act.write(".gitignore", "/site\n");
    let commit =
        "git add . && git -c user.name=test -c user.email=test@example.com commit -m settings";
    let remote = "git init --bare ../origin.git && git remote add origin $PWD/../origin.git && git push -u origin HEAD";
    shell(&act, &format!("cd checkout && {commit} && {remote}")).await;
    for day in 0..3 {
        act.scratch.write("feed.xml", feed(day));
        let now = format!("2026-07-1{}T22:00:00Z", day + 4);
        let job = match day {
            0 => {
                act.trigger(
                    "workflow_dispatch",
                    json!({"inputs": {"model": "chosen"}}),
                    &[("QUOTA_GUARD_NOW", &now)],
                )
                .await
            }
            _ => {
                act.github
                    .repo(|repo| repo.workflows[0].runs[0].created_at = crate::support::at(&now));
                act.run(&[("QUOTA_GUARD_NOW", &now)]).await
            }
        };
        assert!(job.green);
        shell(
            &act,
            if day == 1 {
                "git -C checkout pull; rm -r store"
            } else {
                "git -C checkout pull"
            },
        )
        .await;
    }
    assert_eq!(asked(&act.provider)[0], "chosen");
    let read = |name: &str| act.scratch.read(&format!("checkout/site/{name}"));
    let pages = [14, 15, 16].map(|day| read(&format!("2026-07-{day}.html")));
    let feed = feed_rs::parser::parse(read("feed.atom").as_bytes()).unwrap();
    assert_eq!(feed.entries.len(), 3);
    for (word, page) in ["comet", "tubas", "Moss"].iter().zip(&pages) {
        let everywhere = [
            pages.concat(),
            read("feed.atom"),
            read("index.html"),
            act.slack.messages().concat(),
        ];
        assert_eq!(
            (
                page.contains(word),
                everywhere.map(|text| text.matches(word).count())
            ),
            (true, [1; 4]),
            "{word}"
        );
    }
}
