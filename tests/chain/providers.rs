//! The built-in providers, and the user's own.

use guard_wire::catalog::Provider;
use guard_wire::chain::Chain;
use guard_wire::keys::names_provider;
use guard_wire::routes::{RequestKind, Routes};
use guard_wire::settings::entries;

use super::*;
use crate::support::provider::*;

#[test]
fn each_prefix_leads_to_its_providers_address_with_its_key() {
    let rows = [
        ("DeepSeek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
        ("xai", "XAI_API_KEY", "api.x.ai/v1"),
        ("together", "TOGETHER_API_KEY", "api.together.ai/v1"),
        (
            "fireworks",
            "FIREWORKS_API_KEY",
            "api.fireworks.ai/inference/v1",
        ),
        ("moonshot", "MOONSHOT_API_KEY", "api.moonshot.ai/v1"),
        ("zhipu", "ZHIPUAI_API_KEY", "open.bigmodel.cn/api/paas/v4"),
        (
            "dashscope",
            "DASHSCOPE_API_KEY",
            "dashscope.aliyuncs.com/compatible-mode/v1",
        ),
        (
            "siliconflow",
            "SILICONFLOW_API_KEY",
            "api.siliconflow.cn/v1",
        ),
        ("nvidia", "NVIDIA_API_KEY", "integrate.api.nvidia.com/v1"),
        ("huggingface", "HF_TOKEN", "router.huggingface.co/v1"),
    ];
    let kind = RequestKind {
        variable: "OPENAI_BASE_URL".into(),
        account: String::new(),
        asked: None,
        portable: true,
    };
    for (name, variable, base) in rows {
        let chain = Chain {
            lead: None,
            fallbacks: entries(&format!("{name}:a/b:c"), &[]).unwrap(),
        };
        let route = |key| {
            Routes::new(
                &[(variable, key)].into_iter().collect(),
                chain.clone(),
                &[],
                None,
            )
            .route(&kind)
        };
        let target = route("its-key").targets.remove(0);
        let other = target.other.unwrap();
        assert_eq!(
            (other.url, other.key),
            (
                format!("https://{base}/chat/completions"),
                Some("its-key".into())
            )
        );
        assert_eq!(target.candidate.key.model, "a/b:c");
        assert!(route("").skipped[0].1.ends_with("_API_KEY is not set"));
    }
}

#[tokio::test]
async fn a_key_alone_displaces_no_address_and_one_that_is_set_is_guarded() {
    let (home, theirs) = (
        provider(|_| Some(daily())).await,
        first_gives(daily()).await,
    );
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
        let (home, own) = (provider(|_| Some(daily())).await, provider(|_| None).await);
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

#[test]
fn a_workflow_names_a_provider_only_by_a_key_that_is_for_its_models() {
    assert!(names_provider("secrets.xai_api_key", Provider::XAi));
    assert!(names_provider(
        "https://api.moonshot.cn/v1",
        Provider::Moonshot
    ));
    assert!(!names_provider("vertexai_api_key", Provider::XAi));
    assert!(!names_provider("huggingface_token", Provider::HuggingFace));
}
