//! Decides whether one message of a log is an error from a model's API, and not another service's error or a story
//! about one. The message must show both that something failed and that a model is involved. The log scanner then
//! diagnoses those that pass.

use guard_base::pattern::Pattern;

use super::alternatives::{Alternatives, alternatives};
use super::entries::LogEntry;
use super::quoted;
use super::quoted::HEADLINE;
use super::words::{MARK, NAME, PROBLEM, SUBJECT, WRAPPER};

/// How programs, rather than people, write that something failed.
pub static FAILURE: Alternatives = alternatives! {
    start: r"(?m)",
    exception_name: r"(?-i:[a-zI_](?:Error|Exception))(?: ?[:(\[\]]| -| [45]\d\d\b)",
    exception_path: r"\b(?:errors?|exceptions|types)\.\w+:|ResourceExhausted:|InvalidArgument:|as it raised
        |finished raised \w+>",
    error_label: r#"\berr(?:or)?["']?(?::|=|\]| \(|\n)|(?-i:\bERROR\b|\bFATAL)|❌|\berror [a-z][^:\n]{0,60}:
        |\berror [45]\d\d[:,]"#,
    failed_action: r"error occurred \(|\bfail(?:ed|ure)\b[^:\n]{0,60}(?::|\(|[45]\d\d\b)|\b(?:could not|couldn't
        |unable to|cannot) [^:\n]{1,60}:[ ]",
    blocked_answer: r"\bblocked\b[^:\n]{0,30}: (?-i:\w+Reason\.|SAFETY|PROHIBITED_|RECITATION)",
    named_status: r#"status(?:[ _]?code)?["']?[ :=]{1,3}[45]\d\d\b|got status|\bcode["']?: ?[45]\d\d\b
        |http(?:/[\d.]+)? [45]\d\d\b|\b(?:api|http|server|client) error\b[^\n]{0,20}[45]\d\d\b|(?:returned
        |responded with) [45]\d\d\b"#,
    status_with_reason: r#"\[[45]\d\d [a-z ]*\]|(?:^|[:\]] )[45]\d\d (?:\{|(?-i:[A-Z_]{8,})\b|(?:client
        |server) error)|(?:: (?:429|50[0234]|529) |[a-z\]] (?:429|503|529): )(?:Service Unavailable|Overloaded
        |Internal|Bad Gateway|Too Many|Deadline|Resource|Quota|Rate.?limit|\{)|Too Many Requests(?:["'):]|$
        | for url)|(?-i:[45]\d\d [A-Z]+_[A-Z]+\.)|[a-z] \((?:429|50[0234]|529)\)"#,
    status_then_retry: r"\b(?:429|503|529)[ ,.:-]+(?:wait|sleep|retry)",
    // The words for an error in other languages. News has them too, so a colon or a word for retrying must follow.
    other_language: r"(?:\b(?:erro|erreur|errore|fehler|fout|hata|gagal|falha|fallo)\b|Ошибка|ошибка|Помилка|Lỗi
        |lỗi|Błąd|失败|错误|报错|出错|异常|錯誤|エラー|失敗|오류|실패|에러)[^\n]{0,60}(?::|：|重试|等待|リトライ|再試行|재시도)",
};
/// Weaker signs of a failure, such as a warning or a retry. They count only without a `PRECAUTION`.
static CAUTION: Pattern = Pattern::new(
    r"(?-i:\bWARN)|\bwarn(?:ing)?[:\]]|⚠
    |(?:[,.;-]|—) (?:retrying|falling back|switching to|waiting|sleeping|skipping|trying|backing off|giving up)\b",
);
/// Words of a script that warns of a limit or paces itself, and has not failed, as in `waiting to avoid the rate
/// limit`.
static PRECAUTION: Pattern = Pattern::new(
    r"not (?:set|configured|provided|found in)|\bmissing\b|\bno \w* ?api.key|approach|\bnear|close to|\bavoid|\b(?:may|might|would|will) 
    |deprecat|truncat|limit(?:ing|er)|throttling|pacing|between|respect|\bstay
    # Numbers that only look like a status.
    |\b[45]\d\d (?:tokens|items|articles|stories|chars|words|ms|from \d+)\b",
);
/// Providers' messages that SDKs and command-line clients print with no word such as `error` before them. They count at
/// the start of a line, or after a label.
pub static BARE: Alternatives = alternatives! {
    start: r#"(?m)(?:^[^\w\n]{0,12}|: |\] |(?:message|result)["']: ?["'])(?:[45]\d\d )?"#,
    quota_spent: r"You exceeded your current quota, please|Resource has been exhausted \(
        |Quota exceeded for (?:(?:quota )?metric|aiplatform\.)
        |You have exhausted your (?:capacity|daily quota) on this model|Rate limit exceeded: free-models
        |Resource exhausted\. Please try|You have reached your daily [\w.-]+ quota",
    rate_limit: r"Rate limit reached for .{3,80}\sin\sorganization
        |This request (?:would exceed|requires more credits)|(?:Tokens|Requests) per \w+ (?:limit )?exceeded - 
        |Too many tokens(?: per day)?, please wait|Rate limit of \d+ per \d+s|Rate limit is exceeded\. Try again in
        |[\w./:-]+ is temporarily rate-limited upstream",
    plan_limit: r"You.{1,3}ve hit your (?:\w+ )?limit(?: ·| ∙|\. )|Claude (?:AI )?usage limit reached[|.]
        |(?:\d-hour|weekly|session) limit reached (?:·|∙)|You.{1,3}re out of extra usage
        |Usage limit reached for [\w.-]+\d",
    billing: r#"(?:Your )?credit balance (?:is )?too low(?: to access| ·|"|$)|Your prepayment credits are
        |You have reached your specified|Your (?:project|billing account) has exceeded its"#,
    too_large: r#"Request too large for .{3,80}\sin\sorganization|prompt is too long(?::|"|$)
        |This model's maximum context length is \d|The input token count \(|Codex ran out of room"#,
    key_or_region: r"(?:Invalid API key|Not logged in|OAuth token \w+) ·|Incorrect API key provided:
        |User location is not supported for the API use|API key (?:not valid|expired)\. Please
        |Country, region, or territory not supported",
    overloaded: r"The model is overloaded\. Please|This model is currently experiencing high demand\.
        |stream disconnected before completion:|No capacity available for model|Service tier capacity exceeded for",
    model_gone: r"No endpoints found for [\w.-]+/|models/[\w.-]+ is not found for
        |The model .[\w./:-]+. (?:does not exist or|has been de)|There's an issue with the selected model
        |This model [\w./-]+ is no longer available",
    bad_call: r"Response stopped due to malformed|Unsupported (?:parameter|value): '",
};
/// Traces of a model's SDK in an error or its stack frames.
pub static SDK: Alternatives = alternatives! {
    exception: r"\b(?:openai|anthropic|groq|mistralai|cerebras|cohere|together|ollama|langchain\w*
        |pydantic_ai)\.[\w.]*(?:error|exception)",
    stack_frame: r"(?:site-packages|dist-packages|node_modules)[/\\](?:openai|anthropic|groq|mistralai|cohere
        |litellm|google[/\\]gen|@anthropic-ai|@google[/\\]gen|@ai-sdk)",
    error_format: r"Error code: \d+ - [\[{]|\b[45]\d\d [A-Z_]+\. \{'error'|429 RESOURCE_EXHAUSTED\. ",
};
/// The errors of clients that leave the status out.
static CLIENT: Pattern = Pattern::new(
    r"AI_APICallError\]?: |\[GoogleGenerativeA. Error\]: |(?:✕|✖) \[API Error: |Error when talking to Gemini API|ChatGoogleGenerativeAIError: ",
);
/// An error that says whose it is, as `Weather API error: 500` does.
static NAMED_API: Pattern = Pattern::new(
    r"[a-z] API(?: request| call)? (?:error|failed)|(?-i:[a-z]RateLimitError)|\b\d\d? (?-i:[A-Z_]{8,}): ",
);
/// Words that blame a model, so that `Gemini call failed for feed 3` is not taken for the feed's error.
static BLAMED: Pattern = Pattern::new(
    r"\b(?:gemini|openai|anthropic|claude|groq|openrouter|mistral|deepseek|llm)(?: api(?: call| request)?| call| request| summar\w+)
    [ ](?:error|failed)|error calling (?:gemini|openai|anthropic|claude|groq|openrouter|mistral|deepseek|llm)\b",
);
/// An address, a path, or the quoted title of an item. These are removed before a model's name is looked for, since a
/// name in them does not show that a model was called.
static IN_PASSING: Pattern =
    Pattern::new(r#"https?://[^\s"')\]]+|/home/[^\s"']+|"[^"\n:]* [^"\n:]*":"#);
/// The other services that such jobs call, whose errors look like a provider's.
pub static OTHER_SERVICE: Alternatives = alternatives! {
    news_source: r"\b(?:feeds?|rss|atom|blog|scrap\w+|crawl\w*|arxiv|newsapi|newsroom|(?:openai|anthropic|google
        |ai|hacker|mistral) news)\b",
    place_to_post: r"\b(?:slack\w*|discord|telegram|twitter|tweepy|reddit|prawcore|youtube|notion|smtp\w*|webhook
        |sendgrid|resend|gmail|bluesky|mastodon|linkedin)\b",
    packages_and_code: r"\b(?:npm|pypi|pip|docker|git|octokit|github api|githubexception|secondary rate
        |createartifact|artifact storage|(?:to|not) install|install\w* (?:failed|error))\b",
    data_service: r"\b(?:yfinance|firestore|bigquery|sheets|gspread|pubsub|stripe|tavily|serpapi|elevenlabs
        |supabase|airtable|deepl)\b",
    client_library: r"YFRateLimit|google::cloud|googleapiclient|(?:[^e]|[^p]e)\.googleapis\.com/?[ 'a-z]|hf_hub
        |huggingface_hub\.utils",
    // Downloads, addresses and sites that may hold a model's name without being its API.
    address: r"(?:for url|when requesting|fetching|fetch|download\w*|GET)[: (]+(?:from )?https?://
        |HTTPS?ConnectionPool\(|/resolve/main/|/simple/|(?-i:\br/)\w|gemini\.com|minecraft",
    github_limit: r"API rate limit exceeded for|403:? (?:client error: )?rate limit exceeded",
};
/// A model's SDK also fetches price lists and sends traces, and carries on when that fails.
static BACKGROUND_TASK: Pattern = Pattern::new(
    r"cost map|model_prices|non-fatal\] tracing|\b(?:send|export|upload|flush)\w* (?:\w+ )?(?:telemetry|traces|spans?)\b",
);
/// Stack frames in the client of another service.
static OTHER_LIBRARY: Pattern = Pattern::new(
    r"packages/(?:google/cloud/(?:firestore|bigquery|storage|pubsub|texttospeech|translate)|gspread|googleapiclient|tweepy|praw|feedparser)",
);
/// Phrases in `words::MARKS` that Google's other services use too, so that they do not prove that Gemini was called.
static GOOGLE_WIDE: Pattern =
    Pattern::new(r"resource has been exhausted|api key not valid|quotaid");
/// Empty fields and counts of zero, such as `error=None` and `failed: 0`.
static NO_ERROR: Pattern =
    Pattern::new(r#"[a-z_]+["']?[:=] ?(?:(?:none|null|nil|false|undefined|0)\b|""|'')"#);
/// Words about fetching a page, whose address or title may hold the name of a model's maker.
static FETCHING: Pattern = Pattern::new(
    r"\b(?:fetch|download|source)
    # A maker's name and a bare refusal: its news page has moved, or shuts robots out.
    |\b(?:openai|anthropic)\]?:? (?:http|status) 40[34](?: forbidden| not found)?(?:$|[,;] skip)",
);
/// Words that tie an error to a call of an API.
pub static API: Pattern = Pattern::new(
    r#"api(?:\b|error)|\bllm|completion|\bmodel\b|["']error["']|INVALID_ARGUMENT|(?:summary|answer|translation) from"#,
);
/// Words that say that a limit was hit, and not only what it is.
pub static SPENT: Pattern = Pattern::new(
    r"exceed|reached|\bhit\b|exhaust|limit(?:ed|ing)|too many|spent|out of|used up|throttl",
);

/// What ties an error to a model, from the surest sign to the weakest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// A client says that a call to a model failed.
    Client,
    /// It comes from a model's API or SDK.
    Api,
    /// It only names a model or its maker.
    Name,
}

/// What shows that the entry is an error from a model's API, or `None` if it is not one.
pub fn judge(LogEntry { text, context }: &LogEntry) -> Option<Sign> {
    if !PROBLEM.is_match(text) || !(SUBJECT.is_match(text) || SUBJECT.is_match(context)) {
        return None;
    }
    let text = &NO_ERROR.replace(text, "");
    let bare = BARE.any.position(text);
    let failure = FAILURE.any.position(text);
    // A level such as WARNING comes first on the line, so only what follows it shows whether an error is being quoted.
    // The position of such a weak sign is therefore used only if there is no strong one.
    let strong_sign = [bare, failure].into_iter().flatten().min();
    let start = match strong_sign {
        Some(start) => start,
        None if PRECAUTION.is_in(text) => return None,
        None => CAUTION.position(text)?,
    };
    // `lead` is what stands before the sign of failure on its line, and `line` is the entry from the start of that
    // line.
    let lead = text.get(..start)?.rsplit('\n').next()?;
    let line = text.get(start - lead.len()..)?;
    if quoted::is_quoted(lead, line)
        || OTHER_LIBRARY.is_in(context)
        || is_from_another_service(text)
    {
        return None;
    }
    if BACKGROUND_TASK.is_in(text) || (strong_sign.is_none() && HEADLINE.any.is_in(text)) {
        return None;
    }
    if CLIENT.is_in(text) {
        return Some(Sign::Client);
    }
    let is_from_api =
        bare.is_some() || MARK.is_match(text) || SDK.any.is_in(text) || SDK.any.is_in(context);
    if is_from_api {
        return Some(Sign::Api);
    }
    // The context counts too, since a function in the traceback may be named after the model that it calls.
    let names_a_model = [text, context]
        .into_iter()
        .any(|text| NAME.is_match(&IN_PASSING.replace(text, "")));
    // A general wording such as `API error: ` counts too, unless it says whose API failed, as `Weather API error` does.
    let points_to_a_model = names_a_model || (WRAPPER.is_match(text) && !NAMED_API.is_in(text));
    // A feed may be named after a model's maker.
    let fetches_a_page = FETCHING.is_in(text) && !API.is_in(text);
    if !points_to_a_model || fetches_a_page || HEADLINE.any.is_in(text) {
        return None;
    }
    Some(Sign::Name)
}

/// Whether `text` names a service that is not a model's, and nothing that only a model's API would say.
pub fn is_from_another_service(text: &str) -> bool {
    OTHER_SERVICE.any.is_in(text)
        && !MARK.is_match(&GOOGLE_WIDE.replace(text, ""))
        && !SDK.any.is_in(text)
        && !BLAMED.is_in(text)
}
