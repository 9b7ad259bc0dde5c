//! What the proxy guards, what it passes on, and whom it serves.

use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;
use crate::support::server::REFUSING;
use crate::support::tls::handshake;

const CHAT: &str = "https://api.openai.com/v1/chat/completions";

/// curl is taken past its stand-in, and so stands for any client that obeys the proxy's variables.
async fn intercepted(job: &Guard, script: &str) -> Guarded {
    job.run(&format!("{POST}\nPATH=${{PATH#*:}}\n{script}"))
        .await
}

#[tokio::test]
async fn curl_gets_the_second_model_and_no_base_url_is_set() {
    let (hosts, job) = spent_everywhere().await;
    let run = intercepted(
        &job,
        &format!("post {CHAT}; env > variables; cat $SSL_CERT_FILE > trusted; dirname $SSL_CERT_FILE > folder"),
    )
    .await;
    assert_eq!(
        (run.answers(), run.verdict().as_str()),
        (vec!["second answers hi".to_owned()], "ok"),
        "{run:?}"
    );
    let sent = hosts.requests().remove(0);
    assert_eq!(
        (sent.header("host"), sent.path.as_str()),
        (Some("api.openai.com"), "/v1/chat/completions")
    );
    assert_eq!(
        sent.text(),
        r#"{"model":"first","messages":[{"role":"user","content":"hi"}]}"#
    );
    let variables = job.read("variables");
    assert!(
        !variables.contains("_BASE") && !variables.to_uppercase().contains("HTTP_PROXY"),
        "{variables}"
    );
    assert!(
        job.read("trusted").contains(&job.read("own.pem"))
            && !job.read("trusted").contains("KEY-----")
    );
    assert_eq!(glob::glob(job.read("folder").trim()).unwrap().count(), 0);
}

#[tokio::test]
async fn another_host_arrives_untouched_under_its_own_certificate() {
    let (hosts, job) = spent_everywhere().await;
    let script = "curl -sS https://other.example/; post https://other.example/v1/chat/completions --cacert own.pem || true";
    let run = intercepted(&job, script).await;
    assert!(
        run.ran.stdout.starts_with("page of other.example")
            && run.ran.stdout.contains(END_OF_ERROR),
        "{run:?}"
    );
    assert_eq!(
        (asked(&hosts), &run.report["requests"]),
        (vec![String::new(), "first".to_owned()], &json!(0))
    );
    let run = intercepted(&job, "curl -sS -o /dev/null https://other.example/").await;
    assert!(
        run.report["warnings"]
            .to_string()
            .contains("name the host in `providers`"),
        "{run:?}"
    );
    assert!(
        run.ran.stderr.contains("not guarded: other.example")
            && !run.report.to_string().contains("other.example"),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_providers_pages_are_no_model_traffic() {
    let (_hosts, job) = spent_everywhere().await;
    let run = intercepted(&job, "curl -sS https://api.mistral.ai/news").await;
    assert_eq!(run.ran.stdout, "page of api.mistral.ai");
    assert!(
        run.report["summary"]
            .as_str()
            .unwrap()
            .contains("no model request seen"),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_host_in_providers_is_guarded_and_is_not_taken_for_openai() {
    let (hosts, job) = spent_everywhere().await;
    let job = job.input("providers", "own=https://other.example/v1");
    for (chain, host) in [
        ("own:second", "other.example"),
        ("openai:second", "api.openai.com"),
    ] {
        let job = job.clone().input("fallback_models", chain);
        let run = intercepted(
            &job,
            "OPENAI_API_KEY=its-own post https://other.example/v1/chat/completions",
        )
        .await;
        assert_eq!(run.answers(), ["second answers hi"], "{run:?}");
        let sent = hosts.requests().pop().unwrap();
        let key = if host == "other.example" {
            "its-own"
        } else {
            KEY
        };
        assert_eq!(
            (sent.header("host"), sent.header("authorization")),
            (Some(host), Some(&*format!("Bearer {key}")))
        );
    }
}

#[tokio::test]
async fn an_address_that_the_user_gave_stays_guarded() {
    let upstream = first_gives(daily()).await;
    let run = intercepted(
        &job(&upstream.url).input("fallback_models", "second"),
        "chat first hi",
    )
    .await;
    assert_eq!(run.answers(), ["second answers hi"], "{run:?}");
}

#[tokio::test]
async fn plain_http_goes_through_the_users_proxy_with_its_login() {
    let users = Server::start(|request| match request.method.as_str() {
        "CONNECT" => Reply::new(403, ""),
        _ if model(request) == "first" => daily(),
        _ => answer(request),
    })
    .await;
    let address = users.url.replace("//", "//me:p%40ss@");
    let job = behind(&address, &Identity::new())
        .env("HTTP_PROXY", &address)
        .input("providers", "own=http://own.example");
    let script = r#"post http://own.example/chat/completions
        post 'http://other.example/a%2Fb?c=d' -H 'x-own: kept' -o /dev/null -w '%{http_code}\n' || true
        curl -s -w '%{http_connect}\n' https://other.example || true
        curl -s -w '%{http_connect}\n' -x "${HTTPS_PROXY#*@}" https://other.example || true"#;
    let run = intercepted(&job, script).await;
    assert!(
        run.answers() == ["second answers hi"] && run.ran.stdout.ends_with("429\n502\n407\n"),
        "{run:?}"
    );
    let sent = users.requests();
    assert_eq!(
        (&*sent[2].path, &*sent[2].query, sent[2].header("x-own")),
        ("/a%2Fb", "c=d", Some("kept"))
    );
    let logins: Vec<_> = sent
        .iter()
        .map(|request| request.header("proxy-authorization"))
        .collect();
    assert_eq!(logins, [Some("Basic bWU6cEBzcw=="); 4]);
}

#[tokio::test]
async fn a_host_that_the_user_exempts_is_reached_directly_and_whole() {
    let identity = Identity::new();
    let large = "0123456789".repeat(300_000);
    let echo = |request: &crate::support::server::Request| Reply::new(200, request.body.clone());
    let secure = Server::secure(&identity, echo).await;
    let plain = Server::start(echo).await;
    let job = behind(REFUSING, &identity)
        .env("HTTP_PROXY", REFUSING)
        .env("NO_PROXY", "inner.example,127.0.0.1");
    job.write("large", &large);
    let send = r#"curl -sS --noproxy '' -x "$HTTPS_PROXY" --data-binary @large"#;
    let script = format!(
        "{send} {} > a; {send} {} > b; echo $no_proxy",
        secure.https(),
        plain.url
    );
    let run = intercepted(&job, &script).await;
    assert!(run.ran.stdout.starts_with("inner.example,"), "{run:?}");
    assert!(job.read("a") == large && job.read("b") == large);
    assert_eq!(plain.requests()[0].header("proxy-authorization"), None);
}

#[tokio::test]
async fn a_request_sent_to_the_proxy_with_its_whole_https_url_is_served() {
    let (_hosts, job) = spent_everywhere().await;
    // As axios does it.
    let script = format!(
        r#"whole() {{ "$1" --noproxy '' -x "$HTTPS_PROXY" --request-target "$2" "${{2/https/http}}"; }}
        whole post {CHAT}; whole curl https://other.example/"#
    );
    let run = intercepted(&job, &script).await;
    assert!(
        run.answers() == ["second answers hi"] && run.ran.stdout.ends_with("page of other.example"),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_stranger_gets_only_what_a_direct_call_would() {
    let (hosts, job) = spent_everywhere().await;
    let run = intercepted(
        &job,
        &format!(r#"post {CHAT} -x "${{HTTPS_PROXY#*@}}" --cacert own.pem || true"#),
    )
    .await;
    assert_eq!(
        (asked(&hosts), &run.report["requests"]),
        (vec!["first".to_owned()], &json!(0)),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_client_that_refuses_the_authority_gets_through_from_then_on_and_other_steps_stay_guarded()
 {
    let (_hosts, job) = spent_everywhere().await;
    let job = job.input("name", "news").env("GITHUB_ACTION", "strict");
    let get = "curl -s --cacert own.pem https://api.openai.com/v1/models";
    let run = intercepted(&job, &format!("{get} || sleep 0.3; {get}")).await;
    assert_eq!(run.ran.stdout, "page of api.openai.com", "{run:?}");
    assert!(
        run.report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("certificate for api.openai.com"),
        "{run:?}"
    );

    let next = intercepted(
        &job,
        &format!("{get}; echo; post https://api.groq.com/openai/v1/chat/completions"),
    )
    .await;
    assert!(
        next.ran.stdout.starts_with("page of") && next.answers() == ["second answers hi"],
        "{next:?}"
    );
    assert!(
        next.report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("once refused"),
        "{next:?}"
    );
    let other = intercepted(&job.env("GITHUB_ACTION", "other"), &format!("post {CHAT}")).await;
    assert_eq!(other.answers(), ["second answers hi"]);
}

#[tokio::test]
async fn a_mock_of_a_provider_whose_authority_only_the_script_knows_is_left_to_the_script() {
    let (_hosts, job) = spent_everywhere().await;
    let job = job.env("NODE_EXTRA_CA_CERTS", "");
    let run = intercepted(
        &job,
        &format!("post {CHAT} --cacert own.pem -o /dev/null -w '%{{http_code}}' || true"),
    )
    .await;
    assert_eq!(
        (run.ran.stdout.as_str(), &run.report["requests"]),
        ("429", &json!(0)),
        "{run:?}"
    );
    assert!(
        run.report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("cannot verify"),
        "{run:?}"
    );
}

#[tokio::test]
async fn where_there_can_be_no_proxy_it_says_so_and_sets_no_address() {
    let job = behind(REFUSING, &Identity::new());
    let cases = [
        ("HTTPS_PROXY", "socks5://127.0.0.1:1"),
        ("SSL_CERT_FILE", "later.pem"),
    ];
    for (name, value) in cases {
        let run = intercepted(
            &job.clone().env(name, value),
            "echo $HTTPS_PROXY $OPENAI_BASE_URL $NODE_OPTIONS",
        )
        .await;
        assert!(run.ran.stdout.ends_with("//127.0.0.1:1\n"), "{run:?}");
        assert!(
            run.report["warnings"][0]
                .as_str()
                .unwrap()
                .contains("without the guard's proxy"),
            "{run:?}"
        );
    }
}

#[tokio::test]
async fn a_written_false_redirects_only_the_addresses_that_the_user_set() {
    let (hosts, job) = spent_everywhere().await;
    let job = job
        .input("intercept", false)
        .env("AI_API_BASE", "https://other.example/v1");
    let run = intercepted(
        &job,
        "post $AI_API_BASE/chat/completions; echo $HTTPS_PROXY $OPENAI_BASE_URL",
    )
    .await;
    assert!(
        run.answers() == ["second answers hi"]
            && run.ran.stdout.ends_with(&format!("{}\n", hosts.url)),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_proxy_that_the_script_sets_is_used() {
    let (hosts, job) = spent_everywhere().await;
    let job = job
        .env("HTTPS_PROXY", "")
        .env("OWN", &hosts.url)
        .env("CURL_CA_BUNDLE", "own.pem");
    for name in ["HTTPS_PROXY", "https_proxy"] {
        let run = intercepted(
            &job,
            &format!("export {name}=$OWN; curl -sS https://other.example/"),
        )
        .await;
        assert_eq!(run.ran.stdout, "page of other.example", "{run:?}");
    }
}

#[tokio::test]
async fn a_client_of_another_user_is_guarded() {
    if !nix::unistd::geteuid().is_root()
        || std::fs::read_to_string("/proc/self/uid_map")
            .unwrap()
            .ends_with(" 1\n")
    {
        return println!("only a real root can become another user");
    }
    let (_hosts, job) = spent_everywhere().await;
    let script = format!(
        "export -f post; setpriv --reuid 65534 --regid 65534 --clear-groups bash -c 'post {CHAT}'"
    );
    let run = job
        .env("TMPDIR", "/tmp")
        .shell(&format!(
            "{POST}\nexport -f post; umask 077; $GUARD run -- bash -c \"{script}\""
        ))
        .await;
    assert!(run.stdout.contains("second answers hi"), "{run:?}");
}

#[tokio::test]
async fn codex_is_told_to_change_from_a_web_socket_to_plain_requests() {
    let (_hosts, job) = spent_everywhere().await;
    let upgrade =
        "curl -s -o /dev/null -w '%{http_code} ' -H 'connection: upgrade' -H 'upgrade: websocket'";
    let url = "https://api.openai.com/v1/responses";
    let run = intercepted(
        &job,
        &format!("{upgrade} -H 'originator: codex_exec' {url}; {upgrade} {url}"),
    )
    .await;
    assert_eq!(run.ran.stdout, "426 200 ");
}

#[tokio::test]
async fn a_web_socket_to_a_provider_works_and_is_named() {
    let identity = Identity::new();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let job = behind(
        &format!("http://{}", listener.local_addr().unwrap()),
        &identity,
    );
    tokio::spawn(async move {
        // The guard first checks the server's certificate, on a connection of its own.
        handshake(&identity.acceptor, listener.accept().await.unwrap().0).await;
        let mut socket = handshake(&identity.acceptor, listener.accept().await.unwrap().0)
            .await
            .unwrap();
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(socket.read_u8().await.unwrap());
        }
        assert!(head.starts_with(b"GET /v1/realtime?model=m "));
        socket
            .write_all(b"HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n")
            .await
            .unwrap();
        let number = socket.read_u8().await.unwrap();
        socket.write_u8(number + 1).await.unwrap();
        socket.shutdown().await.unwrap();
    });
    let script = "cp $NODE_EXTRA_CA_CERTS trusted; echo -n $HTTPS_PROXY > new; mv new proxy; read -r _ || true";
    let mut child = job.scripted(script).spawn(&["run"]);
    job.await_file("proxy").await;
    let trusted = reqwest::Certificate::from_pem_bundle(job.read("trusted").as_bytes()).unwrap();
    let client = reqwest::Client::builder().proxy(reqwest::Proxy::all(job.read("proxy")).unwrap());
    let client = client
        .tls_certs_only(trusted)
        .timeout(Duration::from_secs(60))
        .build()
        .unwrap();
    let request = client
        .get("https://api.openai.com/v1/realtime?model=m")
        .header("connection", "upgrade");
    let mut socket = request
        .header("upgrade", "websocket")
        .send()
        .await
        .unwrap()
        .upgrade()
        .await
        .unwrap();
    socket.write_u8(41).await.unwrap();
    assert_eq!(socket.read_u8().await.unwrap(), 42);
    drop(child.stdin.take());
    let run = job.reported(crate::support::guard::finish(child).await);
    assert!(
        run.report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("WebSocket to api.openai.com"),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_web_socket_to_a_redirected_address_is_passed_on_too() {
    let upstream = Server::start(|_| Reply::new(200, "reached")).await;
    let upgrade = "-H 'connection: upgrade' -H 'upgrade: websocket'";
    let run = job(&upstream.url)
        .run(&format!("curl -sS {upgrade} $OPENAI_BASE_URL/realtime"))
        .await;
    let sent = upstream.requests().remove(0);
    assert_eq!(
        (run.ran.stdout.as_str(), sent.path.as_str()),
        ("reached", "/v1/realtime"),
        "{run:?}"
    );
    assert_eq!(
        (sent.header("upgrade"), sent.header("host")),
        (Some("websocket"), upstream.url.strip_prefix("http://"))
    );
}

#[tokio::test]
async fn a_rehearsal_reaches_a_fixed_address_as_a_workflow_does() {
    let script = format!("{POST}\npost {CHAT}");
    let ran = Guard::new()
        .call(&["rehearse", "--once", "--", "bash", "-c", &script])
        .await;
    assert!(
        ran.stdout.contains("spare-model answered")
            && ran.stdout.contains("It reaches the gateway"),
        "{ran:?}"
    );
}

#[tokio::test]
async fn a_look_up_does_not_hide_that_the_work_went_past_the_guard() {
    let (_hosts, job) = spent_everywhere().await;
    let list = "curl -sS -o /dev/null https://api.openai.com/v1/models";
    let run = intercepted(&job, list).await;
    assert!(
        run.report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("no model request"),
        "{run:?}"
    );
    let error =
        "openai.RateLimitError: Error code: 429 - {'error': {'code': 'insufficient_quota'}}";
    let run = intercepted(&job, &format!("{list}; echo \"{error}\"")).await;
    assert!(run.verdict().starts_with("degraded"), "{run:?}");
}

#[tokio::test]
async fn a_connection_that_the_guard_broke_is_told_although_the_script_hides_it() {
    let (_hosts, job) = spent_everywhere().await;
    let run = intercepted(&job, &format!("post {CHAT} --cacert own.pem || sleep 0.3")).await;
    assert_eq!(run.verdict(), "degraded notice", "{run:?}");
}

#[tokio::test]
async fn a_local_server_that_is_not_up_yet_keeps_its_address() {
    let run = intercepted(
        &Guard::new()
            .input("report", "report.json")
            .env("OLLAMA_URL", REFUSING),
        "echo $OLLAMA_URL",
    )
    .await;
    assert_eq!(run.ran.stdout.trim(), REFUSING);
}

#[tokio::test]
async fn the_runner_can_track_the_command_but_not_its_gateway() {
    let job = Guard::new()
        .input("report", "report.json")
        .env("RUNNER_TRACKING_ID", "github_1");
    let script = "echo $RUNNER_TRACKING_ID $QUOTA_GUARD_TRACKING_ID; grep -zc ^RUNNER_TRACKING_ID /proc/$PPID/environ";
    assert_eq!(job.run(script).await.ran.stdout, "github_1\n0\n");
}
