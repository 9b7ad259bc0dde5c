//! The commands of the differential suite.

use super::differential::Reach::{Any, FallsBack, Unseen};
use super::differential::*;

const OTHER: &str = "https://other.example/v1";
const WITH_DEFAULT: &str = r#"post "${OPENAI_BASE_URL:-$(cat default.txt)}/chat/completions""#;

async fn check(cases: impl IntoIterator<Item = Case>) {
    for case in cases {
        case.check().await;
    }
}

fn defaulting_to(reach: Reach, address: &str) -> Case {
    case(reach, WITH_DEFAULT).file("default.txt", address)
}

fn python(reach: Reach, client: &str) -> Case {
    case(reach, &format!("python3 -B $SDK/clients.py {client}"))
}

#[tokio::test]
async fn plain_commands_do_the_same() {
    check([
        case(Any, "echo out; echo err >&2; printf 'no line end'"),
        case(
            Any,
            r"printf '\xff\x00\r\n' | tee bytes.bin; mkdir -p a/b; seq 50000 | tee a/b/numbers",
        ),
        case(Any, "cat; echo $#").stdin("piped in\n"),
        case(Any, "yes | head -n 3 || echo ended by $?"),
        case(
            Any,
            "(sleep 1; echo late; echo later >&2; touch done) & echo early",
        ),
        case(Any, "exec > >(tee log.txt); echo through tee"),
        case(Any, "chmod +x plain; ./plain one").file("plain", "echo no first line, $1"),
        case(
            Any,
            "echo ~/x | grep -c \"^$HOME\"; umask; trap 'echo bye' EXIT",
        ),
        case(
            Any,
            "echo 'Today: OpenAI lifts its rate limits'; echo 'error: 2 feeds were stale' >&2",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_job_that_talks_elsewhere_sends_its_key_only_there() {
    let sourced = "set -a; . ./.env; post $OPENAI_BASE_URL/chat/completions";
    check([
        defaulting_to(Unseen, OTHER).env(PLAIN_KEY),
        defaulting_to(Unseen, OTHER).env(("OPENAI_API_KEY", "ollama")),
        defaulting_to(Unseen, OTHER).env(("OPENAI_API_KEY", "sk-or-0123456789abcdef")),
        defaulting_to(Unseen, OTHER)
            .env(OPENAI_KEY)
            .file(".env", "\u{feff}# mine\r\nexport OPENAI_BASE_URL = 'https://other.example/v1'\r\n"),
        case(Unseen, r#"post "${OPENAI_BASE_URL:-$OWN}/chat/completions" $MOONSHOT_KEY"#)
            .env(("OWN", OTHER))
            .env(("MOONSHOT_KEY", PLAIN_KEY.1)),
        case(Unseen, r#"post "${OPENAI_BASE_URL:-https://other.example/v1}/chat/completions""#).env(OPENAI_KEY),
        case(Unseen, sourced).file(".env", &format!("OPENAI_BASE_URL={OTHER}\nOPENAI_API_KEY={}", OPENAI_KEY.1)),
        case(Unseen, "export OPENAI_BASE_URL=$OWN; post ${OPENAI_API_BASE:-$OPENAI_BASE_URL}/chat/completions")
            .env(OPENAI_KEY)
            .env(("OWN", OTHER)),
        case(Unseen, "cd app; . ./run.sh").env(OPENAI_KEY).file(
            "app/run.sh",
            ": ${OPENAI_BASE_URL:=https://other.example/v1}; post $OPENAI_BASE_URL/chat/completions",
        ),
        case(Unseen, "post ${ANTHROPIC_BASE_URL:-$OWN}/messages $ANTHROPIC_AUTH_TOKEN")
            .env(("OWN", OTHER))
            .env(("ANTHROPIC_AUTH_TOKEN", "0123456789abcdef.ghij")),
        defaulting_to(Unseen, OTHER).env(("TOGETHER_API_KEY", "0123abcd")).env(GEMINI_KEY),
        case(Unseen, "post ${GOOGLE_GEMINI_BASE_URL:-$OWN}/chat/completions $GEMINI_API_KEY")
            .env(("OWN", OTHER))
            .env(("GEMINI_API_KEY", "relay-0123456789abcdef")),
        // The user's variable is not the one that this client reads.
        defaulting_to(Any, "https://api.openai.com/v1").env(OPENAI_KEY).env(("OPENAI_API_BASE", OTHER)),
    ])
    .await;
}

#[tokio::test]
#[ignore = "needs the SDKs, npm and make"]
async fn an_address_that_only_the_running_script_knows_gets_its_key() {
    let client = "import json, os, dotenv, openai\ndotenv.load_dotenv('.env')\n\
        own = json.load(open('config.json'))['base_url'] if os.path.exists('config.json') else None\n\
        client = openai.OpenAI(base_url=os.environ.get('OPENAI_BASE_URL', own))\n\
        print(client.chat.completions.create(model='first', messages=[]).model)";
    let layout = |command| {
        let files = case(Unseen, command)
            .env(OPENAI_KEY)
            .env(("OWN", OTHER))
            .file("pkg/__main__.py", client);
        files
            .file(
                "package.json",
                r#"{"scripts": {"start": "python3 -B -m pkg"}}"#,
            )
            .file("Makefile", "all:\n\tpython3 -B -m pkg\n")
    };
    let config = format!(r#"{{"base_url": "{OTHER}"}}"#);
    check([
        layout("python3 -B -m pkg").file("config.json", &config),
        layout("echo OPENAI_BASE_URL=$OWN > .env; python3 -B -m pkg"),
        layout("npm start --no-update-notifier --logs-max 0 --cache $ASIDE/npm")
            .file("config.json", &config),
        layout("make").file("config.json", &config),
    ])
    .await;
}

#[tokio::test]
async fn a_job_that_had_fallback_keeps_it() {
    let openai = "https://api.openai.com/v1";
    let gemini = "https://generativelanguage.googleapis.com/v1beta/openai";

    check([
        defaulting_to(FallsBack, openai)
            .env(OPENAI_KEY)
            .env(("DEEPSEEK_API_KEY", PLAIN_KEY.1)),
        defaulting_to(FallsBack, openai).env((
            "OPENAI_API_KEY",
            "sk-0123456789abcdefghijT3BlbkFJ0123456789abcdefghij",
        )),
        defaulting_to(FallsBack, openai)
            .env(OPENAI_KEY)
            .file(
                ".env",
                "# OPENAI_BASE_URL=https://other.example\nOPENAI_API_BASE=\n",
            )
            .file(".env.example", "OPENAI_BASE_URL=https://other.example"),
        defaulting_to(FallsBack, openai)
            .env(OPENAI_KEY)
            .file(".env", &format!("OPENAI_BASE_URL={openai}")),
        defaulting_to(FallsBack, gemini)
            .env(("OPENAI_API_KEY", GEMINI_KEY.1))
            .file(".env", &format!("OPENAI_BASE_URL={gemini}")),
        defaulting_to(FallsBack, "unused")
            .env(PLAIN_KEY)
            .env(("OPENAI_BASE_URL", OTHER))
            .file(".env", "OPENAI_BASE_URL=https://third.example"),
        case(FallsBack, &format!("{WITH_DEFAULT} $(cat key.txt)"))
            .file("default.txt", openai)
            .file("key.txt", OPENAI_KEY.1)
            .env(("NEWS_API_KEY", "0123abcd")),
        case(
            FallsBack,
            "post ${OPENAI_BASE_URL:-https://api.openai.com/v1/}chat/completions",
        )
        .env(OPENAI_KEY),
        case(
            FallsBack,
            "export OPENAI_API_BASE=$OPENAI_BASE_URL; post $OPENAI_API_BASE/chat/completions",
        )
        .env(OPENAI_KEY)
        .env(("OPENAI_BASE_URL", OTHER)),
    ])
    .await;
}

#[tokio::test]
async fn a_path_ends_where_it_would_have() {
    let at = |reach, base: &str, command| {
        case(reach, command)
            .env(PLAIN_KEY)
            .env(("OPENAI_BASE_URL", base))
    };
    let origin = "origin=$(echo $OPENAI_BASE_URL | cut -d/ -f1-3)";
    check([
        at(FallsBack, "https://other.example/v1/", "post ${OPENAI_BASE_URL}chat/completions"),
        at(FallsBack, "https://other.example/api", "post $OPENAI_BASE_URL/api/chat/completions"),
        at(FallsBack, OTHER, "post ${OPENAI_BASE_URL%/v1}/v2/chat/completions"),
        at(FallsBack, "https://other.example/a/b", &format!("{origin}; post $origin/v1/chat/completions")),
        at(Any, OTHER, &format!("{origin}; curl -sS $origin/api/tags; post $origin/v1/chat/completions unknown-key")),
        at(FallsBack, "https://other.example/old", "post $OPENAI_BASE_URL/chat/completions"),
        at(FallsBack, "https://other.example/old", "post $OPENAI_BASE_URL/chat/completions?absolute"),
        at(
            Any,
            "https://other.example/old",
            r#"curl -sSL -H "authorization: Bearer $OPENAI_API_KEY" $OPENAI_BASE_URL/models{,?absolute}"#,
        ),
        at(FallsBack, OTHER, "post $OPENAI_BASE_URL/chat/completions").trusting_by(&["CURL_CA_BUNDLE"]),
        at(FallsBack, OTHER, "post $OPENAI_BASE_URL/chat/completions").trusting_by(&["SSL_CERT_FILE"]),
    ])
    .await;
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn the_python_sdks_do_the_same() {
    let script = "import os, openai\nclient = openai.OpenAI(\n    base_url=os.getenv(\n        'OPENAI_BASE_URL', 'https://other.example/v1'\n    )\n)\n\
                  print(client.chat.completions.create(model='first', messages=[]).choices[0].message.content)";
    let dotenv = "import dotenv, openai\ndotenv.load_dotenv()\nprint(openai.OpenAI().chat.completions.create(model='first', messages=[]).model)";
    let env_file = format!("OPENAI_BASE_URL={OTHER}\nOPENAI_API_KEY={}\n", PLAIN_KEY.1);
    check([
        case(FallsBack, "python3 -B $SDK/ask.py")
            .env(OPENAI_KEY)
            .env(GEMINI_KEY)
            .env(ANTHROPIC_KEY)
            .env(("GROQ_API_KEY", "gsk_0123456789")),
        case(Unseen, "python3 job.py").env(PLAIN_KEY).file("job.py", script),
        case(Unseen, "python3 job.py").env(OPENAI_KEY).file("job.py", script),
        case(Unseen, "python3 src/job.py").file("src/job.py", dotenv).file("src/.env", &env_file),
        case(FallsBack, "python3 job.py")
            .file("job.py", dotenv)
            .file(".env", &format!("OPENAI_API_KEY={}", OPENAI_KEY.1)),
        case(Unseen, "python3 -B job.py")
            .env(OPENAI_KEY)
            .file("job.py", "from lib.client import client")
            .file("lib/client.py", script),
        case(Unseen, "python3 job.py")
            .file("job.py", &dotenv.replace("dotenv()", "dotenv('config/.env')"))
            .file("config/.env", &env_file),
        case(FallsBack, "python3 job.py").env(OPENAI_KEY).file(
            "job.py",
            &format!("import os\nif os.getenv('LOCAL'):\n  os.environ['OPENAI_BASE_URL'] = '{OTHER}'\n{dotenv}"),
        ),
        python(FallsBack, "urljoin")
            .env(PLAIN_KEY)
            .env(("OPENAI_BASE_URL", OTHER))
            .trusting_by(&["REQUESTS_CA_BUNDLE"]),
    ])
    .await;
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn langchain_and_litellm_do_the_same() {
    let exported =
        format!("export OPENAI_BASE_URL={OTHER}; python3 -B $SDK/clients.py langchain-openai");
    check([
        python(
            FallsBack,
            "langchain-openai langchain-anthropic langchain-gemini litellm-openai litellm-anthropic litellm-gemini",
        )
        .env(OPENAI_KEY)
        .env(GEMINI_KEY)
        .env(ANTHROPIC_KEY),
        case(Unseen, &exported).env(OPENAI_KEY),
        python(FallsBack, "langchain-openai litellm-openai").env(PLAIN_KEY).env(("OPENAI_API_BASE", OTHER)),
    ])
    .await;
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn the_node_sdks_do_the_same() {
    let joined = "const url = new URL('/v1/messages', process.env.ANTHROPIC_BASE_URL), headers = {'x-api-key': process.env.ANTHROPIC_API_KEY};
        console.log(await (await fetch(url, {method: 'POST', headers, body: '{\"model\":\"first\"}'})).text())";
    let node = |command| {
        (case(FallsBack, command)
            .trusting_by(&["NODE_EXTRA_CA_CERTS"])
            .env(PLAIN_KEY)
            .env(GEMINI_KEY)
            .env(ANTHROPIC_KEY))
        .env(("OPENAI_BASE_URL", "{stand-in}/v1"))
        .env(("ANTHROPIC_BASE_URL", "{stand-in}"))
        .env(("GOOGLE_GEMINI_BASE_URL", "{stand-in}"))
    };
    check([
        node("node $SDK/ask.mjs"),
        node("node job.mjs").file("job.mjs", joined),
    ])
    .await;
}
