//! Real clients with a fixed address, unedited.

use std::convert::Infallible;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Response};
use http_body_util::StreamBody;
use hyper::{body::Frame, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpListener;

use super::*;
use crate::support::tls::handshake;

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_python_client_gets_the_second_model() {
    let clients = "requests own_bundle aiohttp httpx urllib strict openai openai_stream litellm litellm_async mistral old_gemini_rest";
    let (hosts, job) = spent_everywhere().await;
    let run = job
        .run(&format!("python3 -B $SDK/fixed.py {clients}"))
        .await;
    let expected: Vec<_> = clients
        .split(' ')
        .map(|client| format!("{client}: second answers hi"))
        .collect();
    assert_eq!(
        run.ran.stdout.lines().collect::<Vec<_>>(),
        expected,
        "{run:?}"
    );
    assert_eq!(
        (
            run.verdict().as_str(),
            run.report["warnings"].as_array().unwrap().len()
        ),
        ("ok", 0),
        "{run:?}"
    );
    // Once for each of the three providers.
    assert_eq!(
        asked(&hosts)
            .iter()
            .filter(|model| *model == "first")
            .count(),
        3
    );
}

#[tokio::test]
#[ignore = "needs the SDKs and the Nodes"]
async fn the_ai_sdk_gets_the_second_model() {
    // It needs Node 22.
    for folder in nodes().iter().skip(2) {
        let (_hosts, job) = spent_everywhere().await;
        let job = with_node(job, folder);
        for before in ["", "NODE_OPTIONS="] {
            let run = job.run(&format!("{before} node $SDK/fixed.mjs")).await;
            assert_eq!(
                run.ran.stdout,
                "second answers hi\n".repeat(2),
                "{folder:?} {before}: {run:?}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn the_authority_is_limited_to_the_providers_hosts() {
    let job = Guard::new().input("report", "report.json");
    let show = "openssl x509 -in $NODE_EXTRA_CA_CERTS -noout -ext nameConstraints,basicConstraints";
    let text = job
        .clone()
        .input("providers", "own=https://own.example:8443/v1")
        .run(show)
        .await
        .ran
        .stdout;
    let (permitted, excluded) = text.split_once("Excluded").unwrap();
    let names = permitted
        .lines()
        .filter_map(|line| line.trim().strip_prefix("DNS:"));
    let is_built_in = |host: &&str| {
        let is_cloud = host.contains("aiplatform.") || host.ends_with(".azure.com");
        is_cloud || guard_wire::catalog::Provider::at_host(host).is_some()
    };
    assert_eq!(
        names.filter(|host| !is_built_in(host)).collect::<Vec<_>>(),
        ["own.example"]
    );
    assert!(
        permitted.contains("Constraints: critical") && excluded.contains("IP:0.0.0.0/0.0.0.0"),
        "{text}"
    );
}

/// Runs the old Gemini package against a gRPC server that gives `reply`.
async fn over_grpc<B>(reply: fn() -> Response<B>) -> Guarded
where
    B: hyper::body::Body<Data = Bytes, Error = Infallible> + Send + 'static,
{
    let identity = Identity::new().for_http_2();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let job = behind(
        &format!("http://{}", listener.local_addr().unwrap()),
        &identity,
    );
    tokio::spawn(async move {
        let socket = handshake(&identity.acceptor, listener.accept().await.unwrap().0)
            .await
            .unwrap();
        let service = service_fn(move |_| async move { Ok::<_, Infallible>(reply()) });
        http2::Builder::new(TokioExecutor::new())
            .serve_connection(TokioIo::new(socket), service)
            .await
    });
    let job = job
        .env("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "own.pem")
        .input("intercept", true);
    job.run("python3 -B $SDK/fixed.py old_gemini").await
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn the_old_gemini_package_works_over_grpc_and_is_named() {
    let run = over_grpc(|| grpc_answer("an answer by gRPC")).await;
    assert_eq!(run.ran.stdout, "old_gemini: an answer by gRPC\n", "{run:?}");
    let warning = run.report["warnings"][0].as_str().unwrap();
    assert!(
        warning.contains("gRPC") && warning.contains("generativelanguage.googleapis.com"),
        "{warning}"
    );
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_refusal_over_grpc_ends_the_run_as_a_failure() {
    let run = over_grpc(|| {
        let reply = Response::builder()
            .header("content-type", "application/grpc")
            .header("grpc-status", 7);
        reply
            .header("grpc-message", "the key is revoked")
            .body(String::new())
            .unwrap()
    })
    .await;
    assert!(
        run.verdict().starts_with("failed") && !run.is_green(),
        "{run:?}"
    );
    assert!(
        run.report.to_string().contains("the key is revoked"),
        "{run:?}"
    );
}

fn grpc_answer(
    text: &str,
) -> Response<impl hyper::body::Body<Data = Bytes, Error = Infallible> + use<>> {
    let wrap =
        |inner: Vec<u8>, field: u8| [vec![field << 3 | 2, inner.len() as u8], inner].concat();
    // From the inside: a part's text, a content's part, a candidate's content, a response's candidate.
    let message = [2, 1, 1, 1]
        .into_iter()
        .fold(text.as_bytes().to_vec(), wrap);
    let framed = [vec![0, 0, 0, 0, message.len() as u8], message].concat();
    let status =
        HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), HeaderValue::from(0))]);
    let frames =
        futures_util::stream::iter([Frame::data(framed.into()), Frame::trailers(status)].map(Ok));
    Response::builder()
        .header("content-type", "application/grpc")
        .body(StreamBody::new(frames))
        .unwrap()
}

#[tokio::test]
#[ignore = "needs git, pip, npm and the actions' toolkit"]
async fn the_tools_of_other_steps_reach_their_hosts() {
    let identity = Identity::new();
    let hosts = Server::secure(&identity, |request| match request.path.as_str() {
        "/repo/info/refs" => Reply::new(200, format!("{}\trefs/heads/by-git\n", "1".repeat(40))),
        "/repo/HEAD" => Reply::new(200, "ref: refs/heads/by-git\n"),
        "/simple/own/" => {
            Reply::new(200, "<a href='own-7.7.tar.gz'>own</a>").header("content-type", "text/html")
        }
        _ => Reply::json(200, &serde_json::json!({"username": "by-npm"})),
    })
    .await;
    // With a login for the user's proxy, ours must ask git for its own.
    let job = behind(&hosts.url.replace("//", "//me:secret@"), &identity);
    let job = job
        .env("GIT_SSL_CAINFO", "own.pem")
        .env("PIP_CONFIG_FILE", "/dev/null");
    let script = "git ls-remote https://other.example/repo
        python3 -m pip index versions own --disable-pip-version-check --cert own.pem --index-url https://other.example/simple
        npm whoami --no-update-notifier --cafile own.pem --registry https://other.example --//other.example/:_authToken=any
        cd $SDK/../act; node --input-type=module -e \"$TOOLKIT\"";
    let toolkit = "import { HttpClient } from '@actions/http-client';
        console.log('toolkit', (await new HttpClient().getJson('https://other.example/')).statusCode)";
    let run = job.env("TOOLKIT", toolkit).run(script).await;
    assert!(
        ["by-git", "own (7.7)", "by-npm", "toolkit 200"]
            .iter()
            .all(|text| run.ran.stdout.contains(text)),
        "{run:?}"
    );
}
