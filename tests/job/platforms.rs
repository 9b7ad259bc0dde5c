//! The check that the workflows run on macOS and Windows. Running it here keeps it in step with the program.

use crate::support::guard::{Guard, binary, finish};
use crate::support::root;

#[tokio::test]
#[ignore = "needs Node and Python"]
async fn the_check_for_other_systems_passes_on_this_one() {
    let scratch = Guard::new();
    let script = root().join(".github/platforms/features.mjs");
    let ran = finish(
        scratch
            .command("node")
            .arg(script)
            .arg(binary())
            .spawn()
            .unwrap(),
    )
    .await;
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
}
