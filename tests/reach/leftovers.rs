//! Processes that outlive the run.

use std::time::Duration;

use super::*;
use crate::job::until;
use crate::support::guard::is_running;

#[tokio::test]
async fn one_keeps_its_network_and_the_guard_goes_with_it() {
    for start in ["", "setsid"] {
        let (_hosts, job) = spent_everywhere().await;
        let job = job.env("CURL_CA_BUNDLE", "own.pem");
        let later = "until test -e ended; do sleep 0.05; done; curl -sS https://other.example/ https://api.openai.com/";
        job.write("later.sh", format!("{later}; touch done"));
        let run = job
            .run(&format!(
                "echo $PPID > guard; {start} bash later.sh > later 2>&1 &"
            ))
            .await;
        assert!(run.is_green() && is_running(&job.read("guard")));
        job.write("ended", "");
        job.await_file("done").await;
        assert_eq!(
            job.read("later"),
            "page of other.examplepage of api.openai.com"
        );
        until(|| !is_running(&job.read("guard"))).await;
    }
}

#[tokio::test]
async fn a_download_that_is_under_way_goes_on() {
    let identity = Identity::new();
    let pieces = vec![
        Piece::Data("begun, ".into()),
        Piece::Pause(Duration::from_secs(4)),
        Piece::Data("ended".into()),
    ];
    let hosts = Server::secure(&identity, move |_| Reply::pieces(200, pieces.clone())).await;
    let job = behind(&hosts.url, &identity).env("CURL_CA_BUNDLE", "own.pem");
    job.run("(curl -sSN https://other.example/; touch done) > file 2>&1 & until test -s file; do sleep 0.05; done")
        .await;
    job.await_file("done").await;
    assert_eq!(job.read("file"), "begun, ended");
}

#[tokio::test]
async fn with_none_no_process_stays() {
    let (_hosts, job) = spent_everywhere().await;
    job.run("echo $PPID > guard").await;
    assert!(!is_running(&job.read("guard")));
}
