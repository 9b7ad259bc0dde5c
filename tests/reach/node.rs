//! The preloaded script, under each Node. A request that goes direct meets the spent model's 429.

use super::*;

/// The user's own preload. It also leads Node's direct connections to another host to the stand-in.
const OWN_PRELOAD: &str = r#"
const tls = require("tls"), { connect } = tls;
const isDirect = (options) => options.host === "other.example" && !options.socket;
tls.connect = (options) => connect(isDirect(options) ? { ...options, host: "127.0.0.1", port: process.env.STAND_IN } : options);
"#;
const ASK: &str = r#"
const init = { method: "POST", headers: { "x-goog-api-key": process.env.GEMINI_API_KEY }, body: '{"contents":[{"parts":[{"text":"hi"}]}]}' };
const url = process.env.ADDRESS;
const show = async (reply) => console.log(reply.ok ? (await reply.json()).candidates[0].content.parts[0].text : reply.status);
const agent = () => globalThis[Symbol.for(`undici.globalDispatcher.${parseInt(process.versions.undici) < 8 ? 1 : 2}`)];
"#;

/// One for each Node.
async fn jobs() -> Vec<(Server, Guard)> {
    let mut jobs = Vec::new();
    for folder in nodes() {
        let (hosts, job) = spent_everywhere().await;
        job.write("own.cjs", OWN_PRELOAD);
        let job = (job
            .clone()
            .env("STAND_IN", hosts.url.rsplit(':').next().unwrap())
            .env("ADDRESS", GEMINI))
        .env(
            "NODE_OPTIONS",
            format!("--require {}", job.path("own.cjs").display()),
        );
        jobs.push((hosts, with_node(job, &folder)));
    }
    jobs
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn fetch_gets_the_second_model_from_any_kind_of_script() {
    for (hosts, job) in jobs().await {
        job.write("a.cjs", format!("{ASK} fetch(url, init).then(show)"));
        job.write(
            "a.mjs",
            format!("{ASK} await show(await fetch(new Request(url, init)))"),
        );
        job.write(
            "a.ts",
            format!("{ASK} const address: URL = new URL(url); fetch(address, init).then(show)"),
        );
        let run = job
            .run("node a.cjs; node a.mjs; $SDK/node_modules/.bin/tsx a.ts")
            .await;
        assert_eq!(run.ran.stdout, "second answers hi\n".repeat(3), "{run:?}");
        assert_eq!(
            (run.verdict().as_str(), asked(&hosts).join(" ")),
            ("ok", "first second second second".into())
        );
        assert!(
            hosts
                .requests()
                .iter()
                .all(|request| request.header("x-goog-api-key") == Some(KEY))
        );
    }
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn fetch_behaves_as_it_does_alone() {
    let script = r#"
        const reply = await fetch(`${url}?alt=json`, { ...init, body: new Blob([init.body]).stream(), duplex: "half" });
        console.log(reply.url === `${url}?alt=json`, reply.redirected, fetch.name);
        await show(reply);
        const stop = new AbortController(), stopped = fetch(url, { ...init, signal: stop.signal });
        stop.abort();
        await stopped.catch((error) => console.log(error.name));
        await fetch("no address").catch((error) => console.log(error.name));
        console.log(await (await fetch("https://other.example/")).text());
        await show(await fetch(url.replace("generativelanguage.googleapis.com", "other.example"), init));"#;
    for (_hosts, job) in jobs().await {
        job.write("a.mjs", format!("{ASK}{script}"));
        let run = job.run("node a.mjs").await;
        let expected = "true false fetch\nsecond answers hi\nAbortError\nTypeError\npage of other.example\n429\n";
        assert_eq!(run.ran.stdout, expected, "{run:?}");
    }
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn any_agent_gets_the_second_model_and_lets_the_process_end() {
    let script = r#"
        import fs from "fs";
        import https from "https";
        import tls from "tls";
        await fetch("https://other.example/");
        await show(await fetch(url, { ...init, dispatcher: new (agent().constructor)({ headersTimeout: 600000 }) }));
        const ca = fs.readFileSync("own.pem");
        for (const options of [{}, { keepAlive: true }, { ca }, { secureContext: tls.createSecureContext({ ca }) }]) {
          const reply = await new Promise((go, fail) =>
            https.request(url, { ...init, agent: new https.Agent(options) }, go).on("error", fail).end(init.body));
          let body = "";
          for await (const chunk of reply) body += chunk;
          await show(new Response(body, { status: reply.statusCode }));
        }"#;
    for (_hosts, job) in jobs().await {
        job.write("a.mjs", format!("{ASK}{script}"));
        let run = job.run("timeout 60 node a.mjs").await;
        assert_eq!(
            (run.ran.stdout.clone(), run.verdict()),
            ("second answers hi\n".repeat(5), "ok".into()),
            "{run:?}"
        );
        assert!(
            run.ran
                .stderr
                .lines()
                .all(|line| line.starts_with("quota-guard: ")),
            "{run:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn a_permission_flag_neither_stops_node_nor_its_guard() {
    for (_hosts, job) in jobs().await.into_iter().skip(1) {
        job.write("a.mjs", format!("{ASK} await show(await fetch(url, init))"));
        let script =
            "flag=--permission; node $flag -e '' 2> /dev/null || flag=--experimental-permission
            node $flag --allow-fs-read=$PWD/* a.mjs";
        job.write("start.sh", script);
        job.write("Makefile", "all:\n\t@sh start.sh\n");
        let run = job.env("NODE_OPTIONS", "").run("make").await;
        assert_eq!(run.ran.stdout, "second answers hi\n", "{run:?}");
    }
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn node_sees_no_proxy_while_the_programs_that_it_starts_do() {
    let script = r#"
        import { execFileSync, execSync, spawn } from "child_process";
        import nock from "nock";
        import axios from "axios";
        nock("https://api.openai.com").post("/v1/chat/completions").reply(200, "mocked");
        console.log((await axios.post("https://api.openai.com/v1/chat/completions", {})).data);
        const test = 'test -n "$HTTPS_PROXY" && echo proxied || echo direct';
        process.stdout.write(execSync(test) + execFileSync("sh", ["-c", test], { env: {} }));
        spawn("sh", ["-c", test], { stdio: "inherit", env: { ...process.env } });"#;
    // nock needs Node 22.
    for folder in nodes().iter().skip(2) {
        let job =
            with_node(Guard::new().input("report", "report.json"), folder).env("SCRIPT", script);
        let run = job
            .run(&format!(
                "cd {}/tests/sdk; node --input-type=module -e \"$SCRIPT\"",
                root().display()
            ))
            .await;
        assert_eq!(
            run.ran.stdout, "mocked\nproxied\ndirect\nproxied\n",
            "{run:?}"
        );
        assert!(
            run.ran
                .stderr
                .lines()
                .all(|line| line.starts_with("quota-guard: ")),
            "{run:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs the Nodes and pip"]
async fn a_registry_at_an_ip_address_is_reached_and_named_in_the_log() {
    let identity = Identity::new();
    let registry = Server::secure_at("127.0.0.2", &identity, |request| {
        match request.path.as_str() {
            "/simple/own/" => Reply::new(200, "<a href='own-7.7.tar.gz'>own</a>")
                .header("content-type", "text/html"),
            _ => Reply::json(200, &serde_json::json!({"username": "by-npm"})),
        }
    })
    .await;
    let url = registry.https();
    let npm = format!(
        "npm whoami --no-update-notifier --cafile own.pem --registry {url} --{}/:_authToken=any",
        &url[6..]
    );
    let pip = format!(
        "python3 -m pip index versions own --disable-pip-version-check --cert own.pem -i {url}/simple"
    );
    let job = Guard::new()
        .input("report", "report.json")
        .env("PIP_CONFIG_FILE", "/dev/null");
    job.write("own.pem", &identity.authority);
    for folder in nodes() {
        let run = with_node(job.clone(), &folder).run(&npm).await;
        assert!(
            run.ran.stdout == "by-npm\n" && run.ran.stderr.contains("not guarded: 127.0.0.2"),
            "{run:?}"
        );
    }
    assert!(job.run(&pip).await.ran.stdout.contains("own (7.7)"));
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn a_process_that_outlives_the_run_keeps_its_network() {
    let script = r#"
        import fs from "fs";
        await show(await fetch(url, init));
        fs.writeFileSync("asked", "");
        for (let turns = 0; !fs.existsSync("ended") && turns < 3000; turns++) await new Promise((go) => setTimeout(go, 20));
        await show(await fetch(url, init));"#;
    for (_hosts, job) in jobs().await {
        job.write("a.mjs", format!("{ASK}{script}"));
        let later = "(node a.mjs; node a.mjs; touch done) > later 2> errors &";
        job.run(&format!(
            "{later} until test -e asked -o -e done; do sleep 0.05; done"
        ))
        .await;
        job.write("ended", "");
        job.await_file("done").await;
        assert_eq!(
            job.read("later"),
            "second answers hi\n429\n429\n429\n",
            "{}",
            job.read("errors")
        );
    }
}

#[tokio::test]
#[ignore = "needs the Nodes"]
async fn a_rehearsal_answers_fetch_from_the_simulator() {
    let (hosts, job) = jobs().await.remove(0);
    job.write("a.mjs", format!("{ASK} await show(await fetch(url, init))"));
    let ran = job
        .call(&["rehearse", "--once", "--", "node", "a.mjs"])
        .await;
    assert!(
        ran.stdout.contains("A simulated answer from spare-model") && hosts.requests().is_empty(),
        "{ran:?}"
    );
}

#[tokio::test]
async fn the_user_s_options_are_kept_and_nothing_is_preloaded_without_the_proxy() {
    let job = job("http://127.0.0.1:1").env("NODE_OPTIONS", "--no-warnings");
    let options = async |job: Guard| job.run("echo \"$NODE_OPTIONS\"").await.ran.stdout;
    assert_eq!(
        options(job.clone().input("gateway", false)).await,
        "--no-warnings\n"
    );
    assert_eq!(
        options(job.clone().input("intercept", false)).await,
        "--no-warnings\n"
    );
    job.write(
        "package.json",
        r#"{"scripts": {"start": "claude --permission-mode plan"}}"#,
    );
    let given = options(job).await;
    assert!(
        given.starts_with("--require=/") && given.ends_with(".cjs --no-warnings\n"),
        "{given}"
    );
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_client_that_leaves_at_our_certificate_works_in_the_next_run() {
    let (_hosts, job) = spent_everywhere().await;
    let job = with_node(job, nodes().last().unwrap()).input("name", "news");
    let get = "require('https').get('https://api.openai.com/v1/models', { ca: require('fs').readFileSync('own.pem') }, \
               (reply) => reply.pipe(process.stdout))";
    // As a JavaScript action has it: with the proxy's variables, and without the preloaded script.
    let node = nodes().last().unwrap().join("node");
    let script = format!(
        "NODE_OPTIONS=--no-warnings NODE_USE_ENV_PROXY=1 {} -e \"{get}\"",
        node.display()
    );
    let first = job.run(&script).await;
    assert!(
        first.report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("refused the guard's certificate"),
        "{first:?}"
    );
    assert_eq!(job.run(&script).await.ran.stdout, "page of api.openai.com");
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn node_starts_after_the_variables_went_through_a_file() {
    for folder in nodes() {
        let job = with_node(Guard::new().input("report", "report.json"), &folder);
        let script =
            "env | grep -E '^(NODE|QUOTA_GUARD_REPLACED)' > .env; set -a; . ./.env; node -p 1
            export $(xargs < .env); node -p 2";
        let run = job.run(script).await;
        assert_eq!(run.ran.stdout, "1\n2\n", "{run:?}");
    }
}
