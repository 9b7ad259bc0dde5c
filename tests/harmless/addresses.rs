//! Whom the gateway trusts, and where it will not send a key.

use serde_json::json;

use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::server::{Reply, Server};
use crate::support::tls::Identity;

#[tokio::test]
async fn a_server_is_guarded_only_under_a_certificate_that_the_step_s_variables_trust() {
    let own = |host, year| Identity::self_signed(host, year);
    let cases = [
        (Identity::new(), "NODE_EXTRA_CA_CERTS", "own/ca.pem", true),
        (Identity::new(), "REQUESTS_CA_BUNDLE", "~/own", true),
        (own("127.0.0.1", 2999), "CURL_CA_BUNDLE", "own/ca.pem", true),
        (Identity::new(), "NODE_EXTRA_CA_CERTS", "absent.pem", false),
        (own("127.0.0.1", 2999), "UNRELATED", "own/ca.pem", false),
        (
            own("127.0.0.1", 2001),
            "CURL_CA_BUNDLE",
            "own/ca.pem",
            false,
        ),
        (
            own("other.example", 2999),
            "CURL_CA_BUNDLE",
            "own/ca.pem",
            false,
        ),
    ];
    for (identity, variable, file, is_guarded) in cases {
        let upstream = Server::secure(&identity, answer).await;
        let job = job(&upstream.https()).env(variable, file);
        job.write("own/ca.pem", &identity.authority);
        // A client that checks nothing works whether it is guarded or left to itself.
        job.write(".curlrc", "insecure");
        let run = job.run("chat first a").await;
        assert_eq!(
            (run.answers(), &run.report["requests"]),
            (vec!["first answers a".into()], &json!(u8::from(is_guarded)))
        );
        assert_eq!(
            run.ran.stderr.contains("cannot verify"),
            !is_guarded,
            "{variable}: {run:?}"
        );
    }
}

#[tokio::test]
async fn a_stranger_at_a_port_gets_no_fallback_and_changes_no_verdict() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url).input("fallback_models", "second");
    let run =
        job.run("OPENAI_API_KEY=$(echo theirs) OPENAI_BASE_URL=${OPENAI_BASE_URL%/*/v1}/v1 chat first a || true").await;
    assert_eq!(
        (asked(&upstream), &run.report["requests"]),
        (vec!["first".to_owned()], &json!(0))
    );
}

#[tokio::test]
async fn a_placeholder_key_still_reaches_the_model_that_the_user_named() {
    let own = first_gives(daily()).await;
    let proxy = Server::start(answer).await;
    let job = job("")
        .env("OPENAI_API_KEY", "unused")
        .env("OPENAI_BASE_URL", "")
        .env("HTTPS_PROXY", &proxy.url);
    let job = job
        .input("providers", format!("own={}", own.url))
        .input("model", "own:first, own:second");
    let run = job
        .run("OPENAI_BASE_URL=https://api.openai.com/v1 chat any a")
        .await;
    assert_eq!(run.answers(), ["second answers a"]);
    assert!(
        proxy
            .requests()
            .iter()
            .all(|request| request.method == "CONNECT")
    );
}

#[tokio::test]
async fn another_providers_redirect_never_reaches_the_client() {
    let third = Server::start(answer).await;
    let elsewhere =
        Reply::new(307, "").header("location", format!("{}/chat/completions", third.url));
    let home = provider(|_| Some(daily())).await;
    let other = Server::start(move |_| elsewhere.clone()).await;
    let job = job(&home.url)
        .input("providers", format!("other={}", other.url))
        .input("fallback_models", "other:m");
    let run = job
        .run(r#"curl -sSL -H "x-api-key: $OPENAI_API_KEY" -d '{"model":"first"}' $OPENAI_BASE_URL/chat/completions"#)
        .await;
    assert_eq!(
        (third.requests().len(), run.verdict().as_str()),
        (0, "degraded daily_quota")
    );
}

#[tokio::test]
async fn the_digest_alone_gives_a_version_once() {
    for variable in ["ANTHROPIC", "CEREBRAS"] {
        let upstream = Server::start(answer).await;
        let job = Guard::new().env(
            &format!("{variable}_BASE_URL"),
            format!("{}/v1/", upstream.url),
        );
        job.write("feed.xml", "<rss version='2.0'><channel><item><title>A</title><link>https://a.example/1</link><description>Some words of news.</description></item></channel></rss>");
        job.write(
            "digest.yml",
            "feeds: [feed.xml]\noutput: ~/out/digest.md\nmodel: first",
        );
        job.call(&["digest", "digest.yml"]).await;
        assert_eq!(upstream.requests()[0].path, "/v1/chat/completions");
        assert!(job.path("out/digest.md").exists());
    }
}
