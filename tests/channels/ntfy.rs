//! Against a real ntfy server on loopback.

use std::process::Stdio;
use std::time::Duration;

use guard_notify::chat::Message;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};

use super::{LINK, client, message, send};

#[tokio::test]
#[ignore = "needs ntfy"]
async fn a_real_ntfy_server_shows_what_was_sent() {
    let address = TcpListener::bind("127.0.0.1:0")
        .await
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("server.yml");
    std::fs::write(&config, format!("listen-http: {address}")).unwrap();
    let mut command = tokio::process::Command::new("ntfy");
    let _server = command
        .args(["serve", "-c"])
        .arg(config)
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let listening = async {
        while TcpStream::connect(&address).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(super::BUDGET, listening)
        .await
        .expect("ntfy did not start");

    let url = format!("ntfy+http://{address}/news");
    let title = "上限😀".repeat(60);
    send(
        &url,
        &Message {
            title: title.clone(),
            urgent: true,
            ..message(&"語".repeat(9000))
        },
    )
    .await
    .unwrap();
    send(
        &url,
        &Message {
            title: "=?UTF-8?B?eA==?=".into(),
            ..message("C:\\new {{.x}}\n**two**")
        },
    )
    .await
    .unwrap();
    assert!(
        send(&format!("{url}!"), &message("text"))
            .await
            .unwrap_err()
            .contains("HTTP 404")
    );

    let stored = client()
        .get(format!("http://{address}/news/json?poll=1"))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let stored: Vec<Value> = stored
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let [long, short] = &stored[..] else {
        panic!("{stored:?}")
    };
    assert!(
        long["title"] == title && long["priority"] == 4 && long["click"] == LINK,
        "{long}"
    );
    assert!(
        long["message"]
            .as_str()
            .unwrap()
            .ends_with(&format!("語…\n{LINK}"))
    );
    assert_eq!(short["title"], "=?UTF-8?B?eA==?=");
    assert_eq!(
        short["message"],
        format!("C:\\new {{{{.x}}}}\n**two**\n{LINK}")
    );
}
