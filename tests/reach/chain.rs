//! Which of the chain's models a request to a named host goes to.

use super::*;

#[tokio::test]
async fn a_second_provider_keeps_the_model_that_the_script_asks_for() {
    let (hosts, job) = spent_everywhere().await;
    let job = job.input("model", "gemini-x");
    let calls = format!("post {GEMINI}; post https://api.groq.com/openai/v1/chat/completions");
    let run = job
        .run(&format!("{}\n{calls}", POST.replace("first", "own")))
        .await;
    assert_eq!(
        (run.verdict().as_str(), asked(&hosts).join(" ")),
        ("ok", "gemini-x own".into()),
        "{run:?}"
    );
}
