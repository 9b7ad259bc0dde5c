//! A container cannot reach the proxy. A script that prints what it was given stands in for Docker.

use super::*;

const DOCKER: &str = r#"#!/bin/bash
env | grep -v '^_=\|^SHLVL=\|^QUOTA_GUARD_\|^OLDPWD=' | sort
for word; do
  if [[ -r ${word#--env-file=} ]]; then grep -i 'proxy\|cert\|_ca_\|node_\|python' "${word#--env-file=}" | sort; else echo "$word"; fi
done
"#;

#[tokio::test]
async fn a_container_is_started_with_the_variables_that_it_has_without_the_guard() {
    let script = r#"env > saved; podman run -e HTTPS_PROXY -e "https_proxy=$HTTPS_PROXY" --env-file <(env) --env-file=saved news
        docker compose up"#;
    for own_proxy in [None, Some("http://127.0.0.1:1")] {
        let job = Guard::new()
            .input("report", "report.json")
            .env("SCRIPT", "unrelated");
        let job = job.clone().env(
            "PATH",
            format!(
                "{}:{}",
                job.path("bin").display(),
                std::env::var("PATH").unwrap()
            ),
        );
        let job = own_proxy
            .iter()
            .fold(job, |job, proxy| job.env("HTTPS_PROXY", proxy));
        job.write("bin/docker", DOCKER);
        job.write("step.sh", script);
        let bare = job
            .shell("chmod +x bin/docker; cp bin/docker bin/podman; bash step.sh")
            .await;
        let guarded = job.shell("$GUARD run -- bash step.sh").await;
        assert!(
            bare.stdout.contains("SCRIPT=unrelated") && bare.stdout.ends_with("compose\nup\n"),
            "{bare:?}"
        );
        assert_eq!(guarded.stdout, bare.stdout, "{guarded:?}");
    }
}
