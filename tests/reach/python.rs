//! The module that each Python of a step loads.

use super::*;

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn python_starts_as_it_does_alone() {
    let show = "python3 -B -c 'import sys; print(sys.path, sorted(set(sys.modules) - {\"sitecustomize\"}))'";
    let scripts = [
        show.to_owned(),
        format!("PYTHONPATH=$PYTHONPATH:src {show}"),
        format!("PYTHONPATH=src {show}"),
    ];
    for own_path in [None, Some("own")] {
        let job = own_path
            .iter()
            .fold(Guard::new(), |job, path| job.env("PYTHONPATH", path));
        job.write("own/sitecustomize.py", "print('my own')");
        job.write("step.sh", scripts.join("\n"));
        let bare = job.shell("bash step.sh").await;
        let guarded = job.shell("$GUARD run -- bash step.sh").await;
        assert_eq!(bare.stdout.contains("my own"), own_path.is_some());
        assert_eq!(guarded.stdout, bare.stdout, "{guarded:?}");
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_session_keeps_its_own_authority_and_proxy() {
    let (hosts, job) = spent_everywhere().await;
    let script = "import os, requests\nsession = requests.Session()\n\
        session.verify, session.proxies = 'own.pem', {'https': os.environ['OWN']}\n\
        print(session.get('https://other.example/').text)";
    job.write("job.py", script);
    let job = job
        .env("NODE_EXTRA_CA_CERTS", "")
        .env("HTTPS_PROXY", "")
        .env("OWN", &hosts.url);
    let run = job.run("python3 job.py").await;
    assert_eq!(run.ran.stdout, "page of other.example\n", "{run:?}");
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_test_that_mocks_a_provider_gets_its_mock() {
    let script = r#"
from urllib.request import urlopen
import httpretty, httpx, requests, responses, respx
URL = "https://api.openai.com/v1/chat/completions"
with responses.RequestsMock() as mock:
    mock.post(URL, body="by responses")
    print(requests.post(URL).text)
with respx.mock:
    respx.post(URL).respond(text="by respx")
    print(httpx.post(URL).text)
with httpretty.enabled(allow_net_connect=False):
    httpretty.register_uri("POST", URL, body="by httpretty")
    print(urlopen(URL, b"{}").read().decode())
"#;
    let job = Guard::new().input("report", "report.json");
    job.write("job.py", script);
    let run = job.run("python3 job.py").await;
    assert_eq!(
        run.ran.stdout, "by responses\nby respx\nby httpretty\n",
        "{run:?}"
    );
}

/// On macOS and Windows too, the guard sets neither the proxy's variables nor those for certificates.
#[tokio::test]
#[ignore = "needs the SDKs"]
async fn python_and_node_need_no_variable_but_their_own() {
    let (_hosts, job) = spent_everywhere().await;
    let script = format!(
        r#"test "${{SSL_CERT_FILE:-unset}}" = unset
        python3 -B $SDK/fixed.py requests aiohttp httpx urllib openai
        node -e "fetch('{GEMINI}', {{ method: 'POST', body: '{{}}' }}).then((it) => console.log(it.status))""#
    );
    let run = job.run(&script).await;
    assert!(
        run.ran.stdout.matches("second answers hi").count() == 5
            && run.ran.stdout.ends_with("200\n"),
        "{run:?}"
    );
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_client_that_reads_no_proxy_variable_is_guarded() {
    let (_hosts, job) = spent_everywhere().await;
    let script = r#"
import asyncio, httpx, httpx2, requests, urllib3
URL = "https://api.openai.com/v1/chat/completions"
def asking(prompt):
    return {"json": {"model": "first", "messages": [{"role": "user", "content": prompt}]}}
for library in httpx, httpx2:
    print(library.Client(transport=library.HTTPTransport(retries=3)).post(URL, **asking("a")).text)
    print(asyncio.run(library.AsyncClient(trust_env=False).post(URL, **asking("b"))).text)
session = requests.Session()
session.trust_env = False
print(session.post(URL, **asking("c")).text)
print(urllib3.request("POST", URL, **asking("d")).data.decode())
"#;
    job.write("job.py", script);
    let run = job.run("python3 job.py").await;
    assert_eq!(
        run.answers(),
        ["a", "b", "a", "b", "c", "d"].map(|prompt| format!("second answers {prompt}")),
        "{run:?}"
    );
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_dead_host_raises_the_error_that_a_script_is_ready_for() {
    let script = r#"
import asyncio, aiohttp, httpx, requests, urllib.error, urllib.request
async def with_aiohttp(url):
    async with aiohttp.ClientSession(trust_env=True) as session:
        await session.get(url)
for get, error in [
    (httpx.get, httpx.ConnectError),
    (requests.get, requests.ConnectionError),
    (urllib.request.urlopen, urllib.error.URLError),
    (lambda url: asyncio.run(with_aiohttp(url)), aiohttp.ClientConnectorError),
]:
    try:
        get("https://127.0.0.2:1/feed")
    except error:
        print("skipped")
"#;
    let job = Guard::new();
    job.write("job.py", script);
    for command in ["python3 job.py", "$GUARD run -- python3 job.py"] {
        let ran = job.shell(command).await;
        assert_eq!(ran.stdout, "skipped\n".repeat(4), "{ran:?}");
    }
}
