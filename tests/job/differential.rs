//! Runs a job's steps bare and under the job action, and compares all that can be seen of them.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::{Runner, github, later_step, start_step, until};
use crate::reach::POST;
use crate::support::guard::{Guard, finish};
use crate::support::provider::{KEY, answer};
use crate::support::server::{Reply, Request, Server};
use crate::support::tls::Identity;

const ASK: &str = "post https://api.openai.com/v1/chat/completions";
const FILES: [&str; 3] = ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH"];
const AUTHORITY_VARIABLES: [&str; 4] = [
    "SSL_CERT_FILE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
];

enum Happening {
    Step(&'static str),
    /// The step writes the file `ready`, and then gets these signals, as in a cancel.
    Cancelled(&'static str, &'static [Signal]),
    /// Every gateway that the job has in the background is killed.
    GatewaysKilled,
    FolderRemoved,
}

use Happening::*;

fn reply(request: &Request) -> Reply {
    let packet = |line: &str| format!("{:04x}{line}", line.len() + 4);
    let git = |kind: &str, body: String| {
        Reply::new(200, body).header("content-type", format!("application/x-git-{kind}"))
    };
    match request.path.as_str() {
        "/repo/info/refs" => {
            let refs = packet(&format!(
                "{} capabilities^{{}}\0report-status\n",
                "0".repeat(40)
            ));
            git(
                "receive-pack-advertisement",
                format!("{}0000{refs}0000", packet("# service=git-receive-pack\n")),
            )
        }
        "/repo/git-receive-pack" => git(
            "receive-pack-result",
            format!(
                "{}{}0000",
                packet("unpack ok\n"),
                packet("ok refs/heads/main\n")
            ),
        ),
        "/simple/own/" => {
            Reply::new(200, "<a href='own-7.7.tar.gz'>own</a>").header("content-type", "text/html")
        }
        _ if request.method == "GET" => Reply::json(200, &json!({"username": "by-npm"})),
        _ => answer(request),
    }
}

/// `inputs` is `None` for the bare job. Gives a line for each thing that was seen.
async fn observe(happenings: &[Happening], inputs: Option<&[(&str, &str)]>) -> Vec<String> {
    let identity = Identity::new();
    let github = github(json!([])).await;
    let hosts = Server::secure(&identity, reply).await;
    let job = github
        .point(Guard::new())
        .env("HTTPS_PROXY", &hosts.url)
        .env("OPENAI_API_KEY", KEY);
    job.write("own.pem", &identity.authority);
    job.write("temp/.keep", "");
    let job = AUTHORITY_VARIABLES.iter().fold(job.clone(), |all, name| {
        all.env(name, job.path("own.pem").display())
    });
    let job = job
        .clone()
        .env("RUNNER_TEMP", job.path("temp").display())
        .env("PIP_CONFIG_FILE", "/dev/null");
    FILES.iter().for_each(|name| job.write(name, ""));
    let runner = match inputs {
        Some(inputs) => Some(Runner::start(&job, inputs).await),
        None => None,
    };
    let mut seen = Vec::new();
    for happening in happenings {
        match (happening, &runner) {
            (Step(script), _) => seen.extend(step(&job, script, &[]).await),
            (Cancelled(script, signals), _) => seen.extend(step(&job, script, signals).await),
            (GatewaysKilled, Some(runner)) => kill_gateways(runner).await,
            (FolderRemoved, Some(runner)) => std::fs::remove_dir_all(runner.folder()).unwrap(),
            (GatewaysKilled | FolderRemoved, None) => {}
        }
    }
    if let Some(runner) = runner {
        let folder = runner.folder();
        assert_eq!(runner.end("success").await.ran.code, Some(0));
        until(|| Runner::processes(&folder, "").is_empty()).await;
    }
    let describe = |it: &Request| {
        format!(
            "{} {:?}{} {:?}",
            it.method,
            it.header("host"),
            it.path,
            it.header("authorization")
        )
    };
    seen.extend(hosts.requests().iter().map(describe));
    let own = |line: &String| {
        line.replace(job.path("").to_str().unwrap(), "./")
            .replace(&hosts.url, "PROXY")
    };
    seen.iter().map(own).collect()
}

/// As on the runner, each step has files of its own, which are taken in when it has ended.
async fn step(job: &Guard, script: &str, signals: &[Signal]) -> Vec<String> {
    let own = |name: &str| format!("{name}.step");
    FILES.iter().for_each(|name| job.write(&own(name), ""));
    let step = FILES.iter().fold(later_step(job), |step, name| {
        step.env(name, job.path(own(name)).display())
    });
    let child = start_step(&step, &format!("{POST}\n{}", script.replace("ASK", ASK)));
    for signal in signals {
        job.await_file("ready").await;
        std::fs::remove_file(job.path("ready")).unwrap();
        kill(Pid::from_raw(child.id().unwrap() as i32), *signal).unwrap();
    }
    let ran = finish(child).await;
    let errors: String = ran
        .stderr
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("quota-guard: "))
        .collect();
    let mut seen = vec![format!("exit {:?}", ran.code), ran.stdout, errors];
    for name in FILES {
        seen.push(format!("{name}: {}", job.read(&own(name))));
        job.write(name, job.read(name) + &job.read(&own(name)));
    }
    seen
}

async fn kill_gateways(runner: &Runner) {
    let gateways = [
        Runner::processes(&runner.folder(), "--qg-w"),
        Runner::processes(&runner.folder(), "job serve"),
    ];
    assert!(!gateways[0].is_empty());
    gateways
        .concat()
        .into_iter()
        .for_each(|id| kill(Pid::from_raw(id), Signal::SIGKILL).unwrap());
}

/// `shows` is part of what the bare job does, so that two equal failures do not pass.
async fn check(happenings: &[Happening], shows: &[&str]) {
    let bare = observe(happenings, None).await;
    assert!(
        shows.iter().all(|it| bare.concat().contains(it)),
        "{bare:#?}"
    );
    for inputs in [&[("fallback_models", "second")], &[("intercept", "true")]] {
        assert_eq!(observe(happenings, Some(inputs)).await, bare, "{inputs:?}");
    }
}

#[tokio::test]
async fn output_exit_codes_and_what_steps_hand_on_are_the_same() {
    let handing_on = r#"echo "PYTHONPATH=$PYTHONPATH:src" >> $GITHUB_ENV; echo "NODE_OPTIONS=$NODE_OPTIONS --no-warnings" >> $GITHUB_ENV
        env | grep -i '^https_proxy\|^no_proxy\|_bundle=\|^ssl_' >> $GITHUB_ENV
        printf 'proxy=%s\ntext<<END\na=b\n\nEND\n' "$HTTPS_PROXY" >> $GITHUB_OUTPUT; echo "$PWD/bin" >> $GITHUB_PATH"#;
    let steps = [
        Step("ASK; echo err >&2; printf 'no line end' >&2"),
        Step(handing_on),
        Step("ASK; echo ${PYTHONPATH##*:}; command -v bash; seq 200000 | head -1; exit 3"),
    ];
    check(
        &steps,
        &[
            "first answers hi",
            "exit Some(3)",
            "PYTHONPATH=:src\n",
            "proxy=PROXY\n",
        ],
    )
    .await;
}

#[tokio::test]
#[ignore = "needs git, pip and npm"]
async fn git_push_pip_and_npm_do_the_same() {
    let push =
        "git init -q -b main repo; cd repo; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a
        git push https://other.example/repo main";
    let steps = [
        Step(push),
        Step(
            "python3 -m pip index versions own --disable-pip-version-check --index-url https://other.example/simple",
        ),
        Step(
            "npm whoami --no-update-notifier --cafile own.pem --registry https://other.example --//other.example/:_authToken=any",
        ),
    ];
    check(&steps, &["[new branch]", "own (7.7)", "by-npm"]).await;
}

#[tokio::test]
async fn a_server_left_running_serves_a_later_step() {
    let server = "mkfifo in out; (read -r _ < in; { ASK; curl -sS https://other.example/; } > out) > log 2>&1 &";
    check(
        &[Step(server), Step("echo > in; cat out log")],
        &["first answers hi", "by-npm"],
    )
    .await;
}

#[tokio::test]
async fn a_cancel_reaches_the_script_as_it_came() {
    let script =
        "trap 'echo interrupted; sleep 1.5; touch ready' INT; trap 'echo terminated; exit 7' TERM
        touch ready; while true; do sleep 0.05; done";
    let steps = [
        Cancelled(script, &[Signal::SIGINT, Signal::SIGTERM]),
        Step("ASK"),
    ];
    check(
        &steps,
        &["exit Some(7)interrupted\nterminated\n", "first answers hi"],
    )
    .await;
}

#[tokio::test]
async fn a_killed_gateway_harms_no_later_step() {
    check(
        &[
            Step("ASK"),
            GatewaysKilled,
            Step("ASK; curl -sS https://other.example/"),
        ],
        &["by-npm"],
    )
    .await;
}

#[tokio::test]
async fn a_removed_folder_harms_no_later_step() {
    let clearing = r#"rm -rf "$RUNNER_TEMP"/* "$TMPDIR"/*; ASK"#;
    check(
        &[
            Step(clearing),
            FolderRemoved,
            Step("ASK; curl -sS https://other.example/"),
        ],
        &["by-npm"],
    )
    .await;
}
