//! Holds the source to `docs/development/architecture.md`: imports point one way, and decisions do no I/O.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::support::root;

/// A folder may import only from those after it.
const ORDER: [&str; 20] = [
    "cli",
    "job",
    "rehearsal",
    "status",
    "run",
    "init",
    "doctor",
    "watch",
    "explain",
    "digest",
    "gateway",
    "backup",
    "incident",
    "record",
    "schedule",
    "quota",
    "provider",
    "github",
    "notify",
    "base",
];
/// The only modules that may use a socket, a file, the environment or the clock. Every other one decides or words.
const EDGE: &str = "cli \
    job job::cache job::cache::archive job::cache::service job::end job::folder job::journals job::serve job::stand_in job::start job::step \
    job::supervisor job::survey \
    rehearsal rehearsal::provider::server rehearsal::samples::client rehearsal::sandbox \
    rehearsal::view rehearsal::view::findings rehearsal::view::outage rehearsal::view::page \
    run run::begin run::chain_check run::clients run::clients::containers run::clients::files run::clients::proxy run::clients::replaced \
    run::clients::curl run::clients::hooks run::clients::settings run::clients::stand_ins run::clients::step_text run::named_files \
    run::front run::job_token run::leftovers run::written_secrets run::command run::command_outputs run::conclude run::context run::expected run::gateway run::rerun run::locate run::notices run::output \
    run::output::pump run::output::view run::process run::serve run::slot run::state_folder run::variables \
    init init::terminal doctor doctor::remote \
    watch watch::check watch::incidents watch::remedy watch::state watch::reader \
    explain status \
    digest digest::deliver digest::fetch digest::model digest::notices digest::store \
    digest::article digest::editor digest::mail digest::site digest::web \
    gateway gateway::cap gateway::exchange gateway::judge gateway::lists gateway::pass gateway::relay gateway::reply gateway::request gateway::server \
    gateway::session gateway::spool gateway::stream gateway::tasks gateway::tls gateway::upkeep \
    gateway::intercept gateway::intercept::authority gateway::intercept::hello gateway::onward \
    backup::issue \
    incident::claims incident::deadlines incident::filer incident::notifier incident::tracker \
    record::journal \
    schedule::files schedule::drift::measure \
    quota::answers quota::answers::file quota::answers::lease quota::answers::seal \
    github github::branches github::issues github::jobs github::runs \
    notify::send \
    base::actions base::clock base::console base::files base::http base::programs base::signals";
const INPUT_OR_OUTPUT: &str = r"(?x)
    \b(?:reqwest|hyper|hyper_util|octocrab|tokio|tempfile|rustix|rustls)::
    | \bstd::(?:fs|net|process|thread|env)\b | \bstd::\{[^}]*\b(?:fs|net|process|thread|env)\b | \bglob::glob\b
    | \b(?:Utc|Local|Instant|SystemTime|Uuid)::(?:now|new_v4)\b | \.elapsed\(\) | \bio::std(?:in|out|err)\b | \be?println!
    | \.(?:exists|is_dir|is_file|metadata|read_dir|canonicalize)\(\)";

/// By module path, without comments or the insides of strings.
type Sources = BTreeMap<String, String>;

fn sources() -> Sources {
    let noise = Regex::new(r##"(?s)//[^\n]*|r#".*?"#|r"[^"]*"|'\\?"'|"(?:\\.|[^"\\])*""##).unwrap();
    let files = glob::glob(root().join("src/**/*.rs").to_str().unwrap()).unwrap().flatten();
    let read = |file: std::path::PathBuf| {
        let name = file.strip_prefix(root().join("src")).unwrap().with_extension("").display().to_string();
        (
            name.trim_end_matches("/mod").replace('/', "::"),
            noise.replace_all(&std::fs::read_to_string(file).unwrap(), "").into_owned(),
        )
    };
    files.map(read).filter(|(name, _)| !["lib", "main"].contains(&name.as_str())).collect()
}

/// The modules that `name` names, in a `use` or in a path.
fn imports<'a>(sources: &'a Sources, path: &Regex, name: &str) -> BTreeSet<&'a str> {
    let mut found = BTreeSet::new();
    for parts in path.captures_iter(&sources[name]) {
        for leaf in parts.get(2).map_or("", |it| it.as_str()).split(',') {
            let mut full: Vec<&str> = name.split("::").collect();
            let words: Vec<&str> =
                parts[1].split("::").chain(leaf.trim().split([':', ' '])).filter(|it| !it.is_empty()).collect();
            if !["crate", "super", "self"].contains(&words[0])
                && !sources.contains_key(&format!("{name}::{}", words[0]))
            {
                continue;
            }
            for word in words {
                match word {
                    "crate" => full.clear(),
                    "super" => drop(full.pop()),
                    "self" => {}
                    word => full.push(word),
                }
            }
            let module = (1..=full.len()).rev().find_map(|length| sources.get_key_value(&full[..length].join("::")));
            found.extend(module.map(|(module, _)| module.as_str()).filter(|module| *module != name));
        }
    }
    found
}

fn violations(sources: &Sources) -> Vec<String> {
    let (path, effect) =
        (Regex::new(r"\b((?:\w+::)+\w*)(?:\{([^;]*)\};)?").unwrap(), Regex::new(INPUT_OR_OUTPUT).unwrap());
    let graph: BTreeMap<&str, _> = sources.keys().map(|name| (name.as_str(), imports(sources, &path, name))).collect();
    let rank = |module: &str| ORDER.iter().position(|folder| module.split("::").next() == Some(folder)).expect(module);
    let is_edge = |module: &str| EDGE.split_whitespace().any(|edge| edge == module);
    let mut found = Vec::new();
    for (name, imported) in &graph {
        found.extend(
            imported.iter().filter(|it| rank(it) < rank(name)).map(|it| format!("{name} imports upwards, from {it}")),
        );
        let (mut reached, mut next) = (BTreeSet::new(), Vec::from_iter(imported));
        while let Some(module) = next.pop() {
            next.extend(graph[module].iter().filter(|it| reached.insert(**it)));
        }
        found.extend(reached.contains(name).then(|| format!("{name} is in a circle")));
        if !is_edge(name) {
            found.extend(effect.find(&sources[*name]).map(|it| format!("{name} uses {}", it.as_str())));
            found
                .extend(imported.iter().filter(|it| is_edge(it)).map(|it| format!("{name} uses {it}, which does I/O")));
        }
    }
    let (declaration, mut types) =
        (Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|type|trait) (\w+)").unwrap(), BTreeSet::new());
    let names = sources.values().flat_map(|text| declaration.captures_iter(text)).map(|it| it[1].to_owned());
    found.extend(names.filter(|name| !types.insert(name.clone())).map(|name| format!("two types are called {name}")));
    found.extend(EDGE.split_whitespace().filter(|it| !sources.contains_key(*it)).map(|it| format!("there is no {it}")));
    found
}

#[test]
fn the_source_keeps_its_structure() {
    assert_eq!(violations(&sources()), [""; 0]);
}

#[test]
fn a_planted_violation_of_each_kind_is_found() {
    let cases = [
        ("use crate::record::plan::Plan;", "imports upwards, from record::plan"),
        ("use crate::{base, run::plan};", "imports upwards, from run::plan"),
        ("fn f() { crate::watch::judge::f() }", "imports upwards, from watch::judge"),
        ("use super::router::Router;", "is in a circle"),
        ("use std::net::TcpStream;", "uses std::net"),
        ("fn f() { reqwest::get(url) }", "uses reqwest::"),
        ("use std::{fs, io};", "uses std::{fs"),
        ("fn f() { path.exists() }", "uses .exists()"),
        ("fn f() { std::env::var(name) }", "uses std::env"),
        ("fn f() { Utc::now() }", "uses Utc::now"),
        ("use crate::base::clock::Clock;", "uses base::clock, which does I/O"),
    ];
    for (code, violation) in cases {
        let mut sources = sources();
        sources.get_mut("quota::ladder").unwrap().push_str(code);
        assert!(violations(&sources).contains(&format!("quota::ladder {violation}")), "{code}");
    }
}
