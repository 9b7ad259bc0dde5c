//! A `site` folder that also holds its owner's files.

use super::archive::{SITE, check_links, files, publish};
use super::*;

#[tokio::test]
async fn the_owners_front_page_search_page_and_feed_stay_and_the_site_is_beside_them() {
    let guard = job(SITE);
    let owned = ["index.html", "search.html", "feed.atom", "2026-08-01.html"];
    for name in owned {
        guard.write(&format!("site/{name}"), "<!doctype html><h1>Mine</h1>");
    }
    publish(&guard, "2026-08-03", &["Comet"]).await;
    publish(&guard, "2026-08-04", &["Harbour"]).await;
    let files = files(&guard);
    for name in owned {
        assert_eq!(files[name], "<!doctype html><h1>Mine</h1>");
    }
    assert!(
        files["digest-index.html"].contains("Harbour")
            && files["digest-feed.atom"].contains("Harbour")
    );
    assert!(files["2026-08-03.html"].contains("href=\"digest-search.html\""));
    check_links(&guard);

    std::fs::remove_file(guard.path("site/index.html")).unwrap();
    publish(&guard, "2026-08-05", &["Bridge"]).await;
    assert!(guard.read("site/digest-index.html").contains("Bridge"));
}

#[tokio::test]
async fn a_jekyll_site_keeps_its_front_page_and_its_build() {
    for ending in ["md", "markdown"] {
        let guard = job(SITE);
        guard.write(&format!("site/index.{ending}"), "# Mine");
        guard.write(&format!("site/search.{ending}"), "# Mine");
        publish(&guard, "2026-08-03", &["Comet"]).await;
        let files = files(&guard);
        for name in ["index.html", "search.html", ".nojekyll"] {
            assert!(!files.contains_key(name), "{name} beside .{ending}");
        }
        assert!(files["digest-index.html"].contains("Comet"));
        check_links(&guard);
    }
}

/// Jekyll skips a file by the first character of its name. It runs the template tags in a file that opens with `---`,
/// and on GitHub Pages in any Markdown file.
#[tokio::test]
async fn jekyll_finds_nothing_to_skip_and_no_template_tag_to_run() {
    let guard = job(&format!("{SITE}output: site/latest.md"));
    publish(&guard, "2026-08-03", &["Why {% raw and {{{ x }}} break"]).await;
    let files = files(&guard);
    for (path, text) in &files {
        let name = path.trim_start_matches("data/");
        assert!(!name.starts_with(['.', '_', '#', '~']), "{path}");
        assert!(!text.starts_with("---"), "{path}");
    }
    let markdown = &files["latest.md"];
    assert!(
        markdown.contains("Why &#123;% raw and &#123;&#123;{ x }}} break"),
        "{markdown}"
    );
}

#[tokio::test]
async fn a_page_whose_mark_was_removed_becomes_the_owners() {
    let guard = job(SITE);
    publish(&guard, "2026-08-01", &["Comet"]).await;
    publish(&guard, "2026-08-02", &["Bridge"]).await;
    let taken = [
        "site/index.html",
        "site/2026-08.html",
        "site/2026-08-02.html",
    ]
    .map(|name| {
        let page = guard.read(name);
        let lines: Vec<_> = page
            .lines()
            .filter(|line| !line.contains("Written by"))
            .collect();
        guard.write(name, lines.join("\n"));
        (name, lines.join("\n"))
    });
    publish(&guard, "2026-08-03", &["Harbour"]).await;
    for (name, text) in taken {
        assert_eq!(guard.read(name), text);
    }
    assert!(
        guard
            .read("site/2026-08-01.html")
            .contains("href=\"digest-index.html\"")
    );
}

#[tokio::test]
async fn an_owners_file_that_today_needs_is_named_and_the_stories_wait() {
    for name in ["2026-08-03.html", "data/2026-08-03.json"] {
        let guard = job(SITE);
        let path = format!("site/{name}");
        guard.write(&path, r#"{"stories": [{"mine": true}]}"#);
        guard.write("feed.xml", numbered("N", 1));
        assert_eq!(run(&guard).await.code, Some(1));
        assert!(
            guard.read("notices").contains(name),
            "{}",
            guard.read("notices")
        );
        assert_eq!(guard.read(&path), r#"{"stories": [{"mine": true}]}"#);

        std::fs::remove_file(guard.path(&path)).unwrap();
        assert_eq!(run(&guard).await.code, Some(0));
        assert_eq!(stories_on(&guard, "03"), [0]);
    }
}
