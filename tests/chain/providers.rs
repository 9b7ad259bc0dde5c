//! The built-in providers, and the user's own.

use super::*;
use crate::support::provider::*;

#[tokio::test]
async fn a_key_alone_displaces_no_address_and_one_that_is_set_is_guarded() {
    let home = provider(|_| Some(daily())).await;
    let theirs = first_gives(daily()).await;
    let job = job(&home.url)
        .env("MOONSHOT_API_KEY", "sk-0123456789abcdef0123456789abcdef")
        .env("HF_TOKEN", "hf_0123456789");
    let run = job
        .run("! env | grep -E '^(MOONSHOT|HUGGINGFACE).*BASE'")
        .await;
    assert!(
        run.is_green() && !run.ran.stderr.contains("left alone"),
        "{run:?}"
    );

    let job = job
        .env("MOONSHOT_BASE_URL", format!("{}/v1", theirs.url))
        .input("fallback_models", "moonshot:second");
    let run = job
        .run("chat first a; OPENAI_BASE_URL=$MOONSHOT_BASE_URL chat first b")
        .await;
    assert_eq!(run.answers(), ["second answers a", "second answers b"]);
}

#[tokio::test]
async fn the_digest_reaches_the_gateway_with_only_such_a_key() {
    let identity = crate::support::tls::Identity::self_signed("api.deepseek.com", 2999);
    let hosts = Server::secure(&identity, |it| {
        if model(it) == "first" {
            daily()
        } else {
            answer(it)
        }
    })
    .await;
    let job = crate::support::guard::Guard::new()
        .env("HTTPS_PROXY", &hosts.url)
        .env("NODE_EXTRA_CA_CERTS", "ca.pem");
    let job = job
        .env("DEEPSEEK_API_KEY", "sk-0123456789abcdef0123456789abcdef")
        .env("QUOTA_GUARD_SPEED", 1000);
    job.write("ca.pem", &identity.authority);
    job.write("feed.xml", "<rss version='2.0'><channel><item><title>A</title><link>https://a.example/1</link><description>Some words of news.</description></item></channel></rss>");
    job.write("digest.yml", "feeds: [feed.xml]\noutput: digest.md");
    let ran = job
        .input("model", "deepseek:first, second")
        .call(&["run", "--digest", "digest.yml"])
        .await;
    assert!(
        asked(&hosts).starts_with(&["first".into(), "second".into()]),
        "{ran:?}"
    );
    assert_eq!(hosts.requests()[0].header("host"), Some("api.deepseek.com"));
}

#[tokio::test]
async fn the_users_own_entry_outranks_a_built_in_name() {
    for name in ["deepseek", "openai", "google"] {
        let home = provider(|_| Some(daily())).await;
        let own = provider(|_| None).await;
        let job = job(&home.url).input("providers", format!("{name}={}", own.url));
        let run = job
            .input("fallback_models", format!("{name}:second"))
            .run("chat first a")
            .await;
        assert_eq!(
            (run.answers(), asked(&own)),
            (vec!["second answers a".into()], vec!["second".into()]),
            "{name}"
        );
    }
}
