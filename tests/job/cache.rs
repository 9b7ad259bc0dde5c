//! Version 2 of the cache protocol, which act does not speak. The official client checks the stand-in.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::{Runner, github, job};
use crate::support::github::GitHub;
use crate::support::guard::Guard;
use crate::support::provider::{asked, daily, first_gives, provider};
use crate::support::root;
use crate::support::server::{Reply, Server};

const RUNTIME_TOKEN: &str = "runtime-token-0123456789";

async fn cache_service() -> Server {
    unsteady_cache_service(Arc::default()).await
}

/// It answers 503 to as many requests as `failures` says.
async fn unsteady_cache_service(failures: Arc<AtomicU32>) -> Server {
    // Each finished entry's key and version, newest last.
    let mut entries = Vec::<(String, String)>::new();
    let mut blobs = BTreeMap::new();
    let url = Arc::new(OnceLock::<String>::new());
    let own = url.clone();
    let server = Server::start(move |request| {
        if failures.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok() {
            return Reply::new(503, "");
        }
        let body = request.json();
        let text = |name: &str| body[name].as_str().unwrap_or_default().to_owned();
        let signed = |key: &str| format!("{}/account/blobs/{key}?sig=signature", own.get().unwrap());
        let Some(method) = request.path.strip_prefix("/twirp/github.actions.results.api.v1.CacheService/") else {
            let key = request.path.rsplit('/').next().unwrap().to_owned();
            return match (request.method.as_str(), request.header("x-ms-blob-type"), request.header("authorization")) {
                ("PUT", Some("BlockBlob"), None) => (blobs.insert(key, request.body.clone()), Reply::new(201, "")).1,
                ("GET" | "HEAD", _, None) => Reply::new(200, blobs[&key].clone()),
                _ => Reply::new(400, ""),
            };
        };
        let reply = match method {
            _ if request.header("authorization") != Some(&format!("Bearer {RUNTIME_TOKEN}")) => {
                return Reply::new(401, "{}");
            }
            "CreateCacheEntry" => json!({"ok": true, "signed_upload_url": signed(&text("key"))}),
            "FinalizeCacheEntryUpload" => {
                entries.push((text("key"), text("version")));
                json!({"ok": text("size_bytes") == blobs[&text("key")].len().to_string(), "entry_id": "1"})
            }
            "GetCacheEntryDownloadURL" => {
                let mut prefixes = [&body["key"]].into_iter().chain(body["restore_keys"].as_array().unwrap());
                let of_version = || entries.iter().rev().filter(|(_, version)| *version == text("version"));
                match prefixes.find_map(|it| of_version().find(|(key, _)| key.starts_with(it.as_str().unwrap()))) {
                    Some((key, _)) => json!({"ok": true, "signed_download_url": signed(key), "matched_key": key}),
                    None => json!({"ok": false, "signed_download_url": ""}),
                }
            }
            _ => return Reply::new(404, "{}"),
        };
        Reply::json(200, &reply)
    })
    .await;
    url.set(server.url.clone()).unwrap();
    server
}

fn new_runner(github: &GitHub, provider: &Server, cache: &Server) -> Guard {
    (job(github, &provider.url).env("GITHUB_SERVER_URL", "https://github.com"))
        .env("ACTIONS_CACHE_SERVICE_V2", "true")
        .env("ACTIONS_RESULTS_URL", format!("{}/", cache.url))
        .env("ACTIONS_RUNTIME_TOKEN", RUNTIME_TOKEN)
}

#[tokio::test]
async fn a_new_runner_skips_the_spent_model_and_replays_answers() {
    let mut second_has = 1;
    let provider = provider(move |model| {
        second_has -= i32::from(model == "second");
        (model == "first" || model == "second" && second_has < 0).then(daily)
    });
    let github = github(json!([])).await;
    let provider = provider.await;
    let cache = cache_service().await;
    for (chain, status, verdict) in [
        ("second", "failure", "deferred daily_quota"),
        ("second,third", "success", "ok"),
    ] {
        let runner = new_runner(&github, &provider, &cache);
        let runner = Runner::start(&runner, &[("state_dir", ""), ("fallback_models", chain)]).await;
        runner.step("ask first a; ask first b").await;
        let end = runner.end(status).await;
        assert!(
            end.verdict() == verdict && !end.ran.stderr.contains("cache"),
            "{end:?}"
        );
    }
    assert_eq!(asked(&provider), ["first", "second", "second", "third"]);
}

/// Prints the notes of earlier runs, and adds one.
const ADD_NOTE: &str = r#"touch "$QUOTA_GUARD_STATE/notes"; cat "$QUOTA_GUARD_STATE/notes"; echo $RUN >> "$QUOTA_GUARD_STATE/notes""#;

#[tokio::test]
async fn an_outage_of_the_cache_hides_nothing() {
    let failures = Arc::new(AtomicU32::new(0));
    let cache = unsteady_cache_service(failures.clone()).await;
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    for (run, outage, notes) in [
        (1, 0, ""),
        (2, u32::MAX, ""),
        (3, 4, "1\n"),
        (4, 0, "1\n3\n"),
    ] {
        failures.store(outage, Ordering::Relaxed);
        let runner = Runner::start(
            &new_runner(&github, &provider, &cache).env("RUN", run),
            &[("state_dir", "")],
        )
        .await;
        failures.store(0, Ordering::Relaxed);
        assert_eq!(runner.step(ADD_NOTE).await.ran.stdout, notes, "run {run}");
        let end = runner.end("success").await;
        assert_eq!(
            end.report["warnings"].to_string().contains("not restored"),
            run == 2,
            "{end:?}"
        );
    }
}

#[tokio::test]
async fn state_is_found_again_when_a_later_step_brings_zstd() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let cache = cache_service().await;
    for (run, notes) in [(1, ""), (2, "1\n")] {
        let machine = new_runner(&github, &provider, &cache).env("RUN", run);
        machine
            .shell("mkdir bin; ln -s $(command -v bash cat touch) bin")
            .await;
        let runner = Runner::start(
            &machine.clone().env("PATH", machine.path("bin").display()),
            &[("state_dir", "")],
        )
        .await;
        assert_eq!(runner.step(ADD_NOTE).await.ran.stdout, notes);
        machine.write("bin/zstd", "");
        runner.end("success").await;
    }
}

#[tokio::test]
async fn a_cache_that_refuses_costs_a_warning() {
    let refusing = Server::start(|request| match request.path.ends_with("DownloadURL") {
        true => Reply::json(200, &json!({"ok": false})),
        false => Reply::json(403, &json!({"msg": "cache write denied"})),
    })
    .await;
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let runner = Runner::start(
        &new_runner(&github, &provider, &refusing),
        &[("state_dir", "")],
    )
    .await;
    assert!(runner.step("ask first a").await.is_green());
    let end = runner.end("success").await;
    assert!(
        end.is_green()
            && end
                .ran
                .stderr
                .contains("not saved in the cache: it refused: cache write denied"),
        "{end:?}"
    );
}

#[tokio::test]
#[ignore = "needs the official cache client"]
async fn the_official_client_reads_our_entries_and_we_read_its() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let cache = cache_service().await;
    let own = [("state_dir", ""), ("fallback_models", "second")];
    let run = async || {
        let runner = Runner::start(&new_runner(&github, &provider, &cache), &own).await;
        let note = runner
            .step(r#"ask first a >&2; cat "$QUOTA_GUARD_STATE/note" || true; echo ours > "$QUOTA_GUARD_STATE/note""#)
            .await;
        runner.end("success").await;
        note.ran.stdout
    };
    assert_eq!(run().await, "");
    let script = r#"export GITHUB_OUTPUT=$PWD/located; "$GUARD" locate; . <(sed "s/=\(.*\)/='\1'/" located)
        key=quota-guard-job-$job_id-; export INPUT_PATH=$job_path INPUT_KEY=$key$save_id; cd work
        env INPUT_RESTORE-KEYS=$key node "$CLIENT" >&2; cat $folder/jobs/*/user/note
        echo theirs > $folder/jobs/*/user/note; node "$CLIENT" >&2"#;
    let official = new_runner(&github, &provider, &cache)
        .env("CLIENT", root().join("tests/act/client.mjs").display());
    let ran = official.shell(script).await;
    assert_eq!(ran.stdout, "ours\n", "{ran:?}");
    assert_eq!(run().await, "theirs\n", "{ran:?}");
    assert_eq!(asked(&provider), ["first", "second", "second"]);
}
