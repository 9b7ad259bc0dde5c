//! Every byte arrives, in order, whoever reads it.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;

use crate::support::guard::{Guard, binary};
use crate::support::provider::*;
use crate::support::server::REFUSING;

#[derive(Clone, Copy, Debug)]
struct Reader {
    /// As under `2>&1`.
    merged: bool,
    non_blocking: bool,
    first_pause: Duration,
    most_at_once: usize,
}

/// Standard output, standard error and the exit code. The guard's own lines come last, and are left out.
async fn observe(job: &Guard, guarded: bool, reader: Reader) -> (Vec<u8>, Vec<u8>, Option<i32>) {
    let connect = || {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        // Only the guard is asked to cope with this: `cat` alone does not.
        theirs
            .set_nonblocking(reader.non_blocking && guarded)
            .unwrap();
        let read = tokio::task::spawn_blocking(move || {
            std::thread::sleep(if guarded {
                reader.first_pause
            } else {
                Duration::ZERO
            });
            let mut all = Vec::new();
            let mut buffer = vec![0; reader.most_at_once];
            while let length @ 1.. = ours.read(&mut buffer).unwrap() {
                all.extend_from_slice(&buffer[..length]);
            }
            all.truncate(memchr::memmem::find(&all, b"quota-guard: ").unwrap_or(all.len()));
            all
        });
        (OwnedFd::from(theirs), read)
    };
    let ((out, read_out), (err, read_err)) = (connect(), connect());
    let mut command = job.command(if guarded { binary() } else { "env".into() });
    command
        .args(guarded.then_some(["run", "--"]).into_iter().flatten())
        .args(["bash", "job.sh"]);
    command
        .stderr(if reader.merged {
            out.try_clone().unwrap()
        } else {
            err.try_clone().unwrap()
        })
        .stdout(out);
    let mut child = command.spawn().unwrap();
    drop((command, err));
    let code = child.wait().await.unwrap().code();
    (read_out.await.unwrap(), read_err.await.unwrap(), code)
}

async fn compare(job: &Guard, reader: Reader) {
    let bare = observe(job, false, reader).await;
    let guarded = observe(job, true, reader).await;
    let sizes = |it: &(Vec<u8>, Vec<u8>, Option<i32>)| (it.0.len(), it.1.len(), it.2);
    assert!(
        bare == guarded,
        "{reader:?}: {:?} and {:?}\n{}",
        sizes(&bare),
        sizes(&guarded),
        job.read("job.sh")
    );
}

#[tokio::test]
async fn random_output_readers_and_exit_codes_are_as_without_the_guard() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let job = job(REFUSING);
        let mut script = String::new();
        for piece in 0..random.usize(..30) {
            let most = random.choice([10, 10, 5000, 200_000]).unwrap();
            let mut bytes = vec![0; random.usize(..most)];
            random.fill(&mut bytes);
            job.write(&piece.to_string(), bytes);
            let stream = random.choice([">&1", ">&2"]).unwrap();
            script += &if random.bool() {
                format!("cat {piece} {stream}\n")
            } else {
                format!("echo {piece} {stream}\n")
            };
        }
        let code = if random.bool() { 0 } else { random.u8(..) };
        job.write("job.sh", format!("{script}echo >&2; exit {code}"));
        let first_pause = Duration::from_millis(random.choice([0, 0, 0, 20, 700]).unwrap());
        let most_at_once = random.choice([100, 4096, 1 << 20]).unwrap();
        compare(
            &job,
            Reader {
                merged: random.bool(),
                non_blocking: random.bool(),
                first_pause,
                most_at_once,
            },
        )
        .await;
    }
}

#[tokio::test]
async fn a_reader_that_pauses_for_six_seconds_misses_nothing() {
    let paused = async |(size, non_blocking)| {
        let job = job(REFUSING);
        job.write("job.sh", format!("head -c {size} /dev/zero; echo end >&2"));
        compare(
            &job,
            Reader {
                merged: true,
                non_blocking,
                first_pause: Duration::from_secs(6),
                most_at_once: 4096,
            },
        )
        .await;
    };
    // The middle sizes end the command while its last bytes are still with the guard.
    join_all([(250_000, false), (300_000, true), (2_000_000, true)].map(paused)).await;
}

#[tokio::test]
async fn a_reader_that_has_stopped_does_not_stall_the_gateway() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url).input("fallback_models", "second");
    let script = "head -c 1000000 /dev/zero >&2 & sleep 0.5; ask first a > answer.new; mv answer.new answer; wait";
    let _unread = job.scripted(script).spawn(&["run"]);
    job.await_file("answer").await;
    assert!(job.read("answer").contains("second answers a"));
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_full_disk_is_an_error() {
    for command in ["echo one line", "yes"] {
        let job = job(REFUSING);
        let run = job.reported(
            job.shell(&format!("$GUARD run -- {command} > /dev/full"))
                .await,
        );
        assert_eq!(
            (run.verdict().as_str(), run.ran.code),
            ("failed exit", Some(1))
        );
        assert!(
            run.report["summary"]
                .as_str()
                .unwrap()
                .contains("No space left")
        );
    }
}

#[tokio::test]
async fn a_reader_that_has_had_enough_ends_an_endless_command() {
    assert_eq!(
        job(REFUSING)
            .shell("$GUARD run -- yes | head -n 1")
            .await
            .stdout,
        "y\n"
    );
}

#[tokio::test]
async fn a_program_is_started_as_a_shell_would() {
    let job = job(REFUSING);
    job.write("plain", "[[ $1 ]] && printf %s \"$1\" | od -An -tx1");
    assert_eq!(job.shell("$GUARD run -- ./plain a").await.code, Some(126));
    let ran = job
        .shell(r"chmod +x plain; PATH=$PATH:$PWD $GUARD run -- plain $'\xff'")
        .await;
    assert_eq!((ran.stdout.trim(), ran.code), ("ff", Some(0)));
}

#[tokio::test]
async fn a_tilde_is_the_home_folder() {
    let inputs = [
        ("working_directory", "~/work"),
        ("expect_files", "~/out/*.md"),
        ("state_dir", "~/kept"),
        ("report", "~/r.json"),
    ];
    let job = inputs
        .into_iter()
        .fold(job(REFUSING), |job, (name, value)| job.input(name, value));
    job.write("work/keep", "");
    job.scripted("test -f keep; mkdir ~/out; echo x > ~/out/a.md")
        .call(&["run"])
        .await;
    assert_eq!(
        job.read("r.json").parse::<Value>().unwrap()["outcome"],
        "ok"
    );
    assert!(job.path("kept/shared").is_dir() && !job.path("~").exists());
}

#[tokio::test]
async fn many_masks_on_one_line_are_each_learned() {
    let script = "seq -f '::add-mask::secret-%.0f-value' 2000 | tr -d '\\n'; echo; echo saw secret-1000-value; false";
    let run = job(REFUSING).input("log_lines", 1).run(script).await;
    assert_eq!(run.report["log"][0], "saw ***");
}
