//! Scripts that set the guard's variables themselves, or find and trust a host in their own way. Each runs alone and
//! guarded, with default settings.

use super::*;

const CHAT: &str = "https://api.openai.com/v1/chat/completions";
/// It prints the model that answered, or else the status.
const ASK: &str = r#"
import requests
def ask(client=requests, **options):
    reply = client.post("https://api.openai.com/v1/chat/completions", json={"model": "first", "messages": []}, **options)
    print(reply.json()["model"] if reply.ok else reply.status_code)
"#;

/// A job with no proxy and no authority in its variables. `$OWN` is a stand-in for every host, and a proxy to itself.
/// `$PORT` is its port, and `own.pem` its authority.
async fn plain_job() -> (Server, Guard) {
    let identity = Identity::new();
    let hosts = Server::secure(&identity, |request| match request.method.as_str() {
        "GET" => Reply::new(
            200,
            format!("page of {}\n", request.header("host").unwrap()),
        ),
        _ => answer(request),
    })
    .await;
    let job = Guard::new()
        .input("report", "report.json")
        .env("OPENAI_API_KEY", KEY);
    job.write("own.pem", &identity.authority);
    let job = job
        .env("OWN", &hosts.url)
        .env("PORT", hosts.url.rsplit(':').next().unwrap());
    (hosts, job)
}

/// Gives what the script prints alone, and what it prints guarded.
async fn alone_and_guarded(job: &Guard, script: &str) -> (String, Guarded) {
    let script = format!("{POST}\n{script}");
    let alone = job
        .clone()
        .env("SCRIPT", &script)
        .shell(r#"bash -ec "$SCRIPT""#)
        .await;
    assert_eq!(
        alone.code,
        Some(0),
        "it does not work even alone: {alone:?}"
    );
    (alone.stdout, job.run(&script).await)
}

async fn assert_same(job: &Guard, script: &str, expected: &str) -> Guarded {
    let (alone, guarded) = alone_and_guarded(job, script).await;
    assert!(alone.contains(expected), "{script}: {alone}");
    assert_eq!(
        (&guarded.ran.stdout, guarded.ran.code),
        (&alone, Some(0)),
        "{script}: {guarded:?}"
    );
    guarded
}

async fn assert_falls_back(job: &Guard, script: &str) {
    let (alone, guarded) = alone_and_guarded(job, script).await;
    assert_eq!(
        (alone.as_str(), guarded.ran.stdout.as_str()),
        ("429\n", "second\n"),
        "{script}: {guarded:?}"
    );
}

/// The Python with the SDKs, by a path that no stand-in has.
fn python_by_path() -> String {
    nodes()[0]
        .join("../../python/bin/python3")
        .display()
        .to_string()
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn python_with_its_own_bundle_falls_back_after_its_path_is_replaced() {
    let (_hosts, job) = spent_everywhere().await;
    job.write("src/asking.py", ASK);
    job.write("job.py", "from asking import ask\nask(verify='own.pem')");
    job.write(
        "Makefile",
        "export PYTHONPATH := src\nall:\n\t@python3 job.py\n",
    );
    job.write("sub/start.sh", "cd ..; PYTHONPATH=src python job.py");
    let child =
        "subprocess.run([sys.executable, 'job.py'], env={**os.environ, 'PYTHONPATH': 'src'})";
    job.write("parent.py", format!("import os, subprocess, sys\n{child}"));
    let scripts = [
        "PYTHONPATH=src python3 job.py",
        "export PYTHONPATH=$PWD/src; python job.py",
        ": ${PYTHONPATH:=src}; export PYTHONPATH; python job.py",
        "make",
        "cd sub; sh start.sh",
        "python3 -m parent",
    ];
    for script in scripts {
        assert_falls_back(&job, script).await;
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn python_past_its_stand_in_falls_back_unless_it_has_its_own_bundle() {
    let (_hosts, job) = spent_everywhere().await;
    let job = job.env("REQUESTS_CA_BUNDLE", "own.pem");
    let script = format!("PYTHONPATH=src {} -m asking", python_by_path());
    job.write("src/asking.py", format!("{ASK}ask()"));
    assert_falls_back(&job, &script).await;
    job.write("src/asking.py", format!("{ASK}ask(verify='own.pem')"));
    let run = assert_same(&job, &script, "429").await;
    assert!(
        run.ran.stderr.contains("the step sets PYTHONPATH itself"),
        "{run:?}"
    );
    assert!(
        run.report["warnings"]
            .to_string()
            .contains("no model request"),
        "{run:?}"
    );
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_session_keeps_its_settings_after_the_path_is_replaced() {
    let (_hosts, job) = plain_job().await;
    let session = "import os, requests\nsession = requests.Session()\nsession.verify = False\n\
        session.proxies = {'https': os.environ['OWN']}\nprint(session.get('https://other.example/').text, os.environ['PYTHONPATH'])";
    job.write("src/fetching.py", session);
    for python in ["python3".to_owned(), python_by_path()] {
        assert_same(
            &job,
            &format!("PYTHONPATH=src {python} -m fetching"),
            "page of other.example",
        )
        .await;
    }
}

#[tokio::test]
async fn python_and_node_are_found_where_they_were() {
    let (_hosts, job) = plain_job().await;
    job.write("Makefile", "test:\n\tPYTHONPATH=. pytest\n");
    let adding =
        r#"export PYTHONPATH="$PYTHONPATH:src" NODE_OPTIONS="--no-warnings ${NODE_OPTIONS:-}""#;
    assert_same(
        &job,
        &format!("{adding}; type python3 node || true"),
        "python3",
    )
    .await;
    let replacing = "export PYTHONPATH=src NODE_OPTIONS=--no-warnings";
    assert_same(
        &job,
        &format!("{replacing}; command -v python3; command -v node || true"),
        "python3",
    )
    .await;
}

#[tokio::test]
async fn a_version_manager_s_shim_does_not_start_the_stand_in_again() {
    let job = Guard::new().input("report", "report.json");
    let shim = "#!/bin/bash\ntest $((++TURNS)) -lt 3 || exit 9; export TURNS\nexec $(PATH=${PATH/$PWD\\/shims:/} command -v ${0##*/})";
    job.write("shims/python3", shim);
    job.write("real/python3", "#!/bin/sh\necho real after $TURNS");
    job.shell("chmod +x */python3").await;
    let path = format!(
        "{}:{}:/usr/bin:/bin",
        job.path("shims").display(),
        job.path("real").display()
    );
    assert_same(
        &job.env("PATH", path),
        "PYTHONPATH=src python3",
        "real after 1",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn node_with_its_own_authority_falls_back_after_its_options_are_replaced() {
    let ask = r#"
        const tls = require("tls"), https = require("https");
        // Alone, this stands in for the name service.
        if (!process.env.QUOTA_GUARD_GATEWAY) {
          const { connect } = tls;
          tls.connect = (options) => connect({ ...options, host: "127.0.0.1", port: process.env.PORT });
        }
        const options = { method: "POST", ca: require("fs").readFileSync("own.pem") };
        https.request(process.env.CHAT, options, async (reply) => {
          let body = "";
          for await (const chunk of reply) body += chunk;
          console.log(JSON.parse(body).model || reply.statusCode);
        }).end('{"model":"first","messages":[]}');"#;
    for folder in nodes() {
        let (hosts, job) = spent_everywhere().await;
        let job = with_node(job, &folder)
            .env("CHAT", CHAT)
            .env("PORT", hosts.url.rsplit(':').next().unwrap());
        job.write("ask.cjs", ask);
        job.write(
            "package.json",
            r#"{"scripts": {"start": "NODE_OPTIONS=--no-warnings node ask.cjs"}}"#,
        );
        for script in [
            "NODE_OPTIONS=--no-warnings node ask.cjs",
            "npm start --silent --no-update-notifier",
        ] {
            assert_falls_back(&job, script).await;
        }
    }
}

#[tokio::test]
async fn curl_sends_its_key_where_its_options_say() {
    let (hosts, job) = plain_job().await;
    let job = job.env("CURL_CA_BUNDLE", "own.pem").env("HTTPS_PROXY", "");
    job.write(
        "options",
        format!(
            "connect-to = \"::127.0.0.1:{}\"",
            job.variable("PORT").unwrap()
        ),
    );
    let scripts = [
        format!("post {CHAT} --connect-to ::127.0.0.1:$PORT"),
        format!("post {CHAT} -sSK options"),
        "post https://api.openai.com:$PORT/v1/chat/completions --resolve api.openai.com:$PORT:127.0.0.1".to_owned(),
        format!("export ALL_PROXY=$OWN; post {CHAT}"),
        format!("name=ALL; export ${{name}}_PROXY=$OWN; post {CHAT}"),
        format!("export HTTPS_PROXY=${{HTTPS_PROXY:-$OWN}}; post {CHAT}"),
    ];
    for script in &scripts {
        assert_same(&job, script, "first answers hi").await;
    }
    assert_eq!(hosts.requests().len(), 2 * scripts.len());
}

#[tokio::test]
async fn curl_with_its_own_authority_is_not_shown_ours() {
    let (_hosts, job) = spent_everywhere().await;
    let status = "-o /dev/null -w '%{http_code}' || true";
    assert_same(
        &job,
        &format!("post {CHAT} --cacert own.pem {status}"),
        "429",
    )
    .await;
    assert_same(
        &job,
        &format!("name=CURL; export ${{name}}_CA_BUNDLE=own.pem; post {CHAT} {status}"),
        "429",
    )
    .await;
}

#[tokio::test]
async fn a_dead_host_gives_curl_its_usual_exit_code_and_is_named() {
    let (_hosts, job) = plain_job().await;
    let run = assert_same(&job, "curl -s https://127.0.0.2:1/ || echo $?", "7\n").await;
    assert_eq!(run.report["requests"], 0);
    let run = assert_same(
        &job,
        "curl -s https://other.example --connect-to ::127.0.0.1:1 || echo $?",
        "7\n",
    )
    .await;
    assert!(
        run.ran.stderr.contains("not guarded: other.example"),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_default_for_one_of_the_guard_s_variables_applies_and_curl_still_falls_back() {
    let (_hosts, job) = spent_everywhere().await;
    let job = job.env("CURL_CA_BUNDLE", "own.pem");
    for name in [
        "SSL_CERT_FILE",
        "REQUESTS_CA_BUNDLE",
        "no_proxy",
        "PYTHONPATH",
        "NODE_OPTIONS",
    ] {
        let script = format!("echo ${{{name}:-own}}; post {CHAT} || true");
        let (alone, guarded) = alone_and_guarded(&job, &script).await;
        assert!(
            alone.starts_with("own\n") && guarded.ran.stdout.starts_with("own\n"),
            "{name}: {guarded:?}"
        );
        assert_eq!(
            guarded.answers(),
            ["second answers hi"],
            "{name}: {guarded:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs the SDKs and the Nodes"]
async fn a_file_of_variables_sets_its_own_proxy_and_authority() {
    let python = format!("import dotenv, sys\ndotenv.load_dotenv(sys.argv[1])\n{ASK}ask()");
    let node = "process.loadEnvFile(process.argv[2]); console.log(process.env.HTTPS_PROXY, process.env.SSL_CERT_FILE)";
    // The guard reads the first file before the step, and does not find the second.
    for file in [".env", "settings/local/values"] {
        let (hosts, job) = plain_job().await;
        let job = with_node(job, nodes().last().unwrap()).env("FILE", file);
        job.write(
            file,
            format!(
                "HTTPS_PROXY={}\nREQUESTS_CA_BUNDLE=own.pem\nSSL_CERT_FILE=own.pem\n",
                hosts.url
            ),
        );
        job.write("job.py", &python);
        job.write("job.cjs", node);
        assert_same(&job, "python3 job.py $FILE", "first").await;
        assert_same(&job, "node job.cjs $FILE", "own.pem").await;
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn python_uses_a_proxy_for_all_that_the_script_exports() {
    let (_hosts, job) = plain_job().await;
    job.write("job.py", format!("{ASK}ask(verify='own.pem')"));
    assert_same(
        &job,
        "name=ALL; export ${name}_PROXY=$OWN; python3 job.py",
        "first",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn python_with_no_proxy_of_its_own_reaches_the_guard_with_each_client() {
    let clients = [
        "requests",
        "own_bundle",
        "aiohttp",
        "httpx",
        "urllib",
        "strict",
    ];
    let script = root().join("tests/sdk/fixed.py").display().to_string();
    for client in clients {
        let job = Guard::new().env("GEMINI_API_KEY", KEY);
        let ran = job
            .call(&["rehearse", "--once", "--", "python3", "-B", &script, client])
            .await;
        assert!(
            ran.stdout.contains("spare-model answered"),
            "{client}: {ran:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_program_that_python_starts_gets_the_proxy_with_its_authority_or_neither() {
    let script = r#"
import os, subprocess
show = ["sh", "-c", "echo ${HTTPS_PROXY:+proxy} ${SSL_CERT_FILE##*/}"]
print(os.getenv("HTTPS_PROXY"), flush=True)
subprocess.run(show)
subprocess.run(show, env=os.environ.copy())
subprocess.run(show, env={"PATH": os.environ["PATH"]})
os.environ["SSL_CERT_FILE"] = "own.pem"
subprocess.run(show)
"#;
    let job = Guard::new().input("report", "report.json");
    job.write("job.py", script);
    let run = job.run("python3 job.py").await;
    assert_eq!(
        run.ran.stdout, "None\nproxy all.pem\nproxy all.pem\n\nown.pem\n",
        "{run:?}"
    );
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn emptying_the_temporary_folder_harms_no_client() {
    let (_hosts, job) = spent_everywhere().await;
    let job = with_node(job, nodes().last().unwrap()).env("CURL_CA_BUNDLE", "own.pem");
    let script = format!(r#"find "$TMPDIR" -mindepth 1 -delete; node -p 1; post {CHAT} || true"#);
    let (alone, guarded) = alone_and_guarded(&job, &script).await;
    assert!(
        alone.starts_with("1\n") && guarded.ran.stdout.starts_with("1\n"),
        "{guarded:?}"
    );
    assert_eq!(guarded.answers(), ["second answers hi"], "{guarded:?}");
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn node_20_starts_under_a_permission_flag_that_the_command_does_not_show() {
    let folder = nodes()
        .into_iter()
        .find(|folder| folder.to_string_lossy().contains("node-20"))
        .unwrap();
    let job = with_node(Guard::new().input("report", "report.json"), &folder);
    let start = "require('child_process').spawn(process.execPath, ['--experimental-permission', '-p', '20'], { stdio: 'inherit' })";
    job.write("lib/sandbox.js", start);
    job.write("job.js", "require('./lib/sandbox')");
    job.write("sub/start.sh", "node --experimental-permission -p 20");
    for script in ["node job.js", "cd sub; sh start.sh"] {
        assert_same(&job, script, "20\n").await;
    }
}
