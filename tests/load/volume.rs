//! Many clients, and many requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::net::TcpListener;
use tokio_rustls::client::TlsStream;

use super::*;

#[tokio::test]
async fn a_burst_of_256_clients_wastes_one_request_on_a_spent_model() {
    let upstream = host_where_first_gives(daily()).await;
    let run = job_behind(&upstream)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("fallback_models", "second")
        .open_proxy()
        .await;
    // The clients connect first, since their handshakes would keep the stand-in, on the same thread, from replying.
    let sockets = crowd(256, 256, async |_| run.connect().await).await;
    let started = Instant::now();
    let ask = async |(number, mut socket): (usize, TlsStream<TcpStream>)| {
        let is_streamed = number % 2 == 0;
        let request = raw_request(&format!("<{number}>"), is_streamed);
        socket.write_all(request.as_bytes()).await.unwrap();
        socket.flush().await.unwrap();
        let reply = read_raw(socket).await;
        assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
        let (_, body) = reply.split_once("\r\n\r\n").unwrap();
        let text = format!("\"second answers <{number}>\"");
        assert_eq!(body.matches(&text).count(), 1, "{reply}");
        if is_streamed {
            // The last event is followed by the end of the chunks.
            assert!(body.ends_with("data: [DONE]\n\n\r\n0\r\n\r\n"), "{reply}");
        } else {
            assert!(serde_json::from_str::<Value>(body).is_ok(), "{reply}");
        }
        started.elapsed()
    };
    let waits = join_all(sockets.into_iter().enumerate().map(ask)).await;
    let took = waits.into_iter().min().unwrap();
    let asked = asked(&upstream);
    let wasted = asked.iter().filter(|model| *model == "first").count();
    println!("256 clients, first model spent: first answer after {took:.2?}, {wasted} wasted");
    assert_eq!(asked.len() - wasted, 256);
    // A burst waits only half a second for word of its first request, which a busy machine can miss.
    assert!(
        wasted == 1 || took > Duration::from_millis(500),
        "{wasted} wasted"
    );
    assert_eq!(run.close().await.verdict(), "ok");
}

#[tokio::test]
async fn all_of_256_clients_are_in_flight_at_once() {
    let upstream =
        host(|request| stream(vec![words(&prompt(request)), Piece::Pause(HANG * 10)])).await;
    let run = job_behind(&upstream).open_proxy().await;
    let streams = crowd(256, 256, async |number| {
        let mut reply = run.chat(&format!("<{number}>"), true).send().await.unwrap();
        let first = reply.chunk().await.unwrap().unwrap();
        assert!(String::from_utf8_lossy(&first).contains(&format!("<{number}>")));
        reply
    });
    let streams = streams.await;
    println!("256 open streams: {:.1} MB", peak_megabytes(&run.child));
    assert_eq!(upstream.requests().len(), 256);
    drop(streams);
    assert_eq!(run.close().await.report["requests"], 256);
}

#[tokio::test]
async fn a_queue_of_256_clients_for_three_places_drains() {
    let upstream = host(answer).await;
    let run = job_behind(&upstream)
        .input("concurrency", 3)
        .open_proxy()
        .await;
    let started = Instant::now();
    crowd(256, 256, async |number| {
        expect_answer(&run, "first", &number.to_string(), number % 2 == 0).await
    })
    .await;
    println!("256 clients, 3 in flight: {:.2?}", started.elapsed());
    assert_eq!(upstream.requests().len(), 256);
    assert_eq!(run.close().await.verdict(), "ok");
}

/// A way to `upstream` over which each connection takes `delay` to open, and the count of those connections.
async fn slow_way_to(upstream: &Server, delay: Duration) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let address = upstream.url.replace("http://", "");
    let opened = Arc::new(AtomicUsize::new(0));
    let count = opened.clone();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            count.fetch_add(1, Ordering::Relaxed);
            let mut far = TcpStream::connect(&address).await.unwrap();
            near.set_nodelay(true).unwrap();
            far.set_nodelay(true).unwrap();
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
            });
        }
    });
    (url, opened)
}

#[tokio::test]
async fn answers_that_outrun_the_handshakes_leave_about_one_connection_for_each_client() {
    let upstream = host(answer).await;
    let (way, opened) = slow_way_to(&upstream, Duration::from_secs(1)).await;
    let job = job_behind(&upstream).env("HTTPS_PROXY", way);
    let run = job.open_proxy().await;
    expect_answer(&run, "first", "warm", false).await;
    crowd(4, 400, async |number| {
        expect_answer(&run, "first", &number.to_string(), false).await
    })
    .await;
    let opened = opened.load(Ordering::Relaxed);
    println!("4 clients, 400 requests: {opened} connections");
    assert!(opened < 50, "{opened} connections");
    assert_eq!(run.close().await.verdict(), "ok");
}

#[tokio::test]
async fn requests_get_their_own_connections_while_a_slow_spare_is_on_its_way() {
    let delay = Duration::from_secs(2);
    let upstream = host(|request| match prompt(request).as_str() {
        "quick" => answer(request),
        text => stream(vec![words(text), Piece::Pause(HANG * 10)]),
    })
    .await;
    let (way, _) = slow_way_to(&upstream, delay).await;
    let job = job_behind(&upstream).env("HTTPS_PROXY", way);
    let run = job.open_proxy().await;
    expect_answer(&run, "first", "quick", false).await;
    // These take turns on the connections that are open, and leave spares.
    let ask = async |_| expect_answer(&run, "first", "quick", false).await;
    crowd(8, 8, ask).await;
    let started = Instant::now();
    let open_stream = async |number: usize| run.chat(&number.to_string(), true).send().await;
    let streams = crowd(32, 32, open_stream).await;
    for stream in &streams {
        assert_eq!(stream.as_ref().unwrap().status(), 200);
    }
    assert!(started.elapsed() < 5 * delay, "{:?}", started.elapsed());
    drop(streams);
    assert_eq!(upstream.requests().len(), 1 + 8 + 32);
    run.close().await;
}

async fn memory_stays_flat(clients: usize, requests: usize) {
    let upstream = host(answer).await;
    let run = job_behind(&upstream)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("fallback_models", "second")
        .open_proxy()
        .await;
    let started = Instant::now();
    let mut peaks = Vec::new();
    for part in 0..5 {
        let ask = async |number| {
            expect_answer(&run, "first", &format!("{part}.{number}"), number % 4 == 0).await
        };
        crowd(clients, requests / 5, ask).await;
        peaks.push(peak_megabytes(&run.child));
    }
    println!(
        "{requests} requests from {clients} clients: {:.1?}, MB after each fifth {peaks:.1?}",
        started.elapsed()
    );
    // Until then, each connection's buffers are still reaching their size.
    assert!(peaks[4] < peaks[2] + 1.0, "{peaks:?}");
    assert!(open_files(&run.child) < 3 * clients + 40);
    assert_eq!(upstream.requests().len(), requests);
    let run = run.close().await;
    assert_eq!(
        (run.verdict().as_str(), &run.report["requests"]),
        ("ok", &json!(requests))
    );
}

#[tokio::test]
async fn memory_stays_flat_over_500_requests() {
    memory_stays_flat(8, 500).await;
}

#[tokio::test]
#[ignore = "measures load; run it on a release build"]
async fn load_of_100_000_requests_keeps_memory_flat() {
    memory_stays_flat(256, 100_000).await;
}

#[tokio::test]
#[ignore = "measures load, and needs `ulimit -n` of 5000 or more"]
async fn load_of_over_4096_connections_is_refused_until_some_close() {
    let upstream = host(answer).await;
    let run = job_behind(&upstream).open_proxy().await;
    let before = open_files(&run.child);
    let mut idle = Vec::new();
    for _ in 0..4096 {
        idle.push(run.connect().await);
    }
    let started = Instant::now();
    let refusal = read_raw(run.ask_for_tunnel().await).await;
    println!(
        "connection 4097: refused in {:.1?}, {:.1} MB",
        started.elapsed(),
        peak_megabytes(&run.child)
    );
    assert!(
        refusal.starts_with("HTTP/1.1 503") && refusal.contains("4096 connections"),
        "{refusal}"
    );
    drop(idle);
    until("the connections close", || {
        open_files(&run.child) <= before + 2
    })
    .await;
    expect_answer(&run, "first", "again", false).await;
}
