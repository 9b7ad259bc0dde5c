//! Decides the class of an error, such as a daily quota or a bad key, for `error::diagnose`.
//!
//! The rules are tried in order, and the first that fits decides. The error's words come before its HTTP status,
//! because providers use one status for very different things.
//!
//! A `Pattern` ignores letter case, and the line breaks and indentation inside it.

use std::time::Duration;

use guard_base::pattern::Pattern;

use super::quota::Quota;
use crate::catalog::Period;
use crate::diagnosis::Class;
use crate::limits::without_headers;

/// A wait this long is not worth sitting through, whatever the quota is called.
const LONG_WAIT: Duration = Duration::from_secs(3600);
/// A limit over hours that ends within this time is waited for, like a rate limit.
const SHORT_WAIT: Duration = Duration::from_secs(300);

/// What has been read from an error, for the rules to judge.
pub struct ParsedError<'a> {
    pub status: Option<u16>,
    /// The error on one line, without escapes or markup.
    pub text: &'a str,
    pub is_about_a_limit: bool,
    pub quota: &'a Quota,
    pub wait: Option<Duration>,
}

/// Any word for a quota or a rate limit, of whatever length.
static LIMIT: Pattern = Pattern::new(
    r"rate[ _-]?limit(?:[^s]|s? (?:exceeded|reached))|quota|resource[ _]?(?:has been )?exhausted|too many (?:requests|tokens)
    |throttl|usage[ _]limit|(?:hit|reached|exceeded) (?:your|the) [\w -]{0,24}limit|exhausted your|limiting requests
    |(?:hour|daily|weekly|session|day|minute) limit|out of extra usage|(?:token|request)s? (?:per \w+ )?limit[^.]{0,30}exceeded
    |\b[rtq]p[smhd]\b[^.]{0,30}(?:exceed|reached|超)|(?:exceed|reached|超)[^.]{0,30}\b[rtq]p[smhd]\b",
);
/// A safety filter has stopped the prompt or the answer. Google's older SDKs print the finish reason as a number, of
/// which 3, 4, 7, 8 and 9 are such stops.
static BLOCKED: Pattern = Pattern::new(
    r#"content[ _](?:management |filtering )?policy|["' (]content_filter["' )]|ContentPolicyViolation|ResponsibleAIPolicy
    |ContentFilterFinishReason|by the content filter|safety system|moderation_blocked|(?:was|been) flagged|requires moderation
    |violat\w+ (?:our|the|\w+'s) usage (?:polic|guidelines)|content violates|PROHIBITED_CONTENT|BlockedPrompt|blocked prompt
    |(?:was|is|prompt|response|candidate|content) blocked(?: due to| by (?:the )?(?:safety|content|guardrail)| for safety|:)
    |block_?reason["']?[:=] ?["'<]?(?:BlockedReason\.)?(?:SAFETY|OTHER|BLOCKLIST)
    |finish[_ ]?reason(?:\]\([^ ]*\)|["'`])?(?: is| was|[:=.])? ?["'<]?(?:FinishReason\.)?(?:SAFETY|RECITATION|BLOCKLIST|SPII|[34789]\b)
    |blocked (?:the )?(?:content|response|request)[ (]+(?:due to|for|finish)|by (?:\w+ )?safety filter
    |data_?inspection_?failed|inappropriate content|Content Exists Risk|unsafe or sensitive content|"contentFilter": ?\[ ?\{
    |敏感(?:内容|信息|词)|内容(?:不合规|违规|审核(?:不|未)通过)|违规内容"#,
);
/// An SDK or a script says that the answer had no content. Google's older Python SDK says so by failing in its "quick
/// accessor", `response.text`.
static EMPTY: Pattern = Pattern::new(
    r"quick accessor|(?:returned|received|got|with) (?:an )?empty (?:response|content|completion|reply|text)|empty response
    |no (?:candidates|choices|content|text) (?:were |was )?(?:returned|in (?:the )?response|generated)
    |response (?:text |content )?(?:was|is) empty|LengthFinishReason|did not return a response
    |stream ended with(?:out a finish reason| an invalid chunk)|did not provide any assistant messages|NoOutputGenerated
    |no parts|no usable (?:content|text)|malformed[ _]function[ _]call",
);
/// The provider could not parse what its own model wrote, as JSON or as a tool call.
static BAD_GENERATION: Pattern = Pattern::new(
    r"json_validate_failed|tool_use_failed|output_parse_failed|failed_generation|incomplete_json_output
    |failed to (?:call a function|(?:generate|validate) (?:valid )?(?:JSON|tool.?calls?)|parse tool.?call)|error parsing tool.?call
    |tool.?call validation failed|model (?:produced|generated|returned|emitted) (?:an? )?(?:invalid|malformed|unpars|output that could not)
    |generated JSON does not match",
);
/// The provider reports an answer that reached its output limit as an error.
static CUT_GENERATION: Pattern = Pattern::new(
    r"could not finish the (?:message|tool call) because|tokens (?:were )?reached before generating",
);
/// The words among `LIMIT` that mean a rate limit under any status, as "quota" alone does not.
static TOO_FAST: Pattern = Pattern::new(
    r"rate[ _-]?limit(?:s? (?:is |was |has been )?|_)(?:exceeded|reached|hit|error)|rate[ _-]?limited|too many requests|throttl(?:ed|ing)
    |(?:exceeded|reached|hit|over) (?:your|the|a) [\w -]{0,24}rate[ _-]?limit|速率限制|请求频率|请求过于频繁",
);
/// The provider does not serve the caller's country. "Request not allowed" and "check your network settings" are how
/// Anthropic and Groq say so.
static REGION: Pattern = Pattern::new(
    r"location is not supported|unsupported[_ ](?:country|region|location|countries)|or territory (?:is )?not supported
    |(?:not|n't|un) ?(?:currently )?(?:available|supported|allowed|permitted) (?:in|from|for) your (?:current )?(?:country|region|location)
    |(?:country|region) (?:is )?not supported|geo-?(?:block|restrict)|\bRequest not allowed|check your network settings",
);
/// The account has no credit, has reached a spending limit, or has not paid.
static BILLING: Pattern = Pattern::new(
    r"insufficient[_ ](?:\w+[_ ])?(?:quota|balance|credits?|funds)|(?:credit )?balance (?:is )?(?:too low|insufficient|exhausted|not enough)
    |credits? (?:are |is |have been )?(?:depleted|exhausted|expired)|(?:out of|no|requires more|enough|any|all available) (?:remaining )?credits
    |credit limit|included credits|(?:spend|spending|budget|billing(?: hard)?|cost)[ _](?:cap|limit)|budget (?:has been )?exceeded
    |specified (?:\w+ )?API usage limits|monthly (?:\w+ ){0,2}(?:limit|quota|threshold)|(?:per|/) month\b|key limit exceeded
    |billing[_ ](?:is |has been )?(?:not[_ ]active|not enabled|disabled|error|to be enabled)|enable billing|billed users
    |billing account [^.]{0,80}(?:disabled|closed|delinquent|not found)|account (?:[^ ]+ )?is not active|exceeded_current_quota|payment[_ ]required
    |extra usage is required|credits (?:are )?required|draw from (?:your )?extra usage|arrearage|overdue|past due|unpaid|dunning
    |requires? (?:a |an active )?(?:paid|subscription|payment)|valid payment|please (?:recharge|top[ -]?up)|余额不足|(?:用户|账户|令牌)额度(?:不足|已用尽)|餘額不足|欠费|请充值",
);
/// DashScope words its limit of tokens a minute as a spent allocation, and gives it the code of OpenAI's billing error.
static TOKEN_RATE: Pattern = Pattern::new(
    r"allocated quota exceeded|error-code#(?:token|rate)-limit|Throttling\.(?:Allocation|Rate)Quota",
);
/// A model's allowance is used up for good, while the account's other models may have theirs.
static ALLOWANCE_SPENT: Pattern = Pattern::new(
    r"FreeTierOnly|free allocated quota exceeded|free (?:tier|quota) (?:of|for) (?:the|this) model (?:has been|is) (?:exhausted|used up)
    |reached the set inference limit",
);
/// A model is kept for certain plans or programs. This decides only under the status 403 or 404.
static RESERVED_MODEL: Pattern = Pattern::new(
    r"(?:is|are) (?:currently )?(?:only (?:available|accessible)|(?:available|accessible) only) (?:on|to|for|via|through|with)\b
    |(?:not|n't) (?:allowed|authori[sz]ed|permitted) to (?:access|use|call) (?:the |this )?model|access to (?:the |this )?model (?:is )?denied|model_access_denied|Model\.AccessDenied",
);
static KEY: Pattern = Pattern::new(r"\b(?:api[ _-]?)?key\b");
static MODEL: Pattern = Pattern::new(r"\bmodels?\b|模型");
static CURRENT_QUOTA_EXCEEDED: Pattern = Pattern::new(r"exceeded your current quota");
/// This and `GOOGLE` tell whose error it is, where both use the same words.
static OPENAI: Pattern = Pattern::new(r"openai|RateLimitError");
static GOOGLE: Pattern =
    Pattern::new(r#"google|gemini|vertex|RESOURCE_?EXHAUSTED|\[\{ ?["']error|code["']: ?429"#);
/// The key is wrong, missing or expired, or its account is closed.
static AUTH: Pattern = Pattern::new(
    r"(?:invalid|incorrect|wrong|missing|no|bad|expired|malformed|valid)[ _](?:x-|\w+ )?(?:api[ _-]?key|credentials|bearer token|authentication|subscription key)
    |api[ _-]?key[ _](?:is |was |has |has been )?(?:not[ _](?:valid|found|set)|invalid|expired|missing|required|revoked|disabled|reported|service_blocked)
    |(?:api_key|API_KEY environment variable|client option)[^.]{0,40}(?:must be set|is missing|not set)|provide an API key
    |resolve authentication method|authentication[ _]?(?:error|fail)|unauthenticated|unregistered callers|SERVICE_DISABLED
    |(?:consumer|account|organization|project|key)\b[^.]{0,70}\b(?:been|is|was) (?:suspended|deactivated|disabled|restricted|denied access|deleted)
    |has not been used in project|(?:oauth |access |security )token [^.]{0,30}(?:expired|invalid|revoked)|invalid_grant|Please run /login
    |requests (?:to|from) .{0,160} are blocked|reauthentication is needed
    |credential is only authorized|No API_KEY|Missing key inputs|no auth credentials|Missing Authentication|API_KEY (?:is )?(?:not set|missing)|API keys are not supported",
);
/// The request is more than the model's context or the provider's limit on size.
static TOO_LARGE: Pattern = Pattern::new(
    r"context[_ ]?(?:length|window|size|limit)[_ ]?(?:is |has been )?exceed|maximum (?:context|prompt) length
    |exceed\w* (?:the |this |its )?(?:\w+(?:'s)? ){0,3}context[_ ](?:length|window|limit|size)|longer than the model's context
    |(?:prompt|input|request|payload|message|body|entity)s?[_ ](?:is |was )?too[_ ](?:long|large)|tokens_limit_reached
    |input token count[^.]{0,40}(?:exceeds|but model only|supports up to)|input tokens exceed|payload size exceeds|exceeds? the maximum (?:allowed )?size
    |out of room in the model|reduce the length of|too large for model|string_above_max_length|inputs?.? tokens \+|range of input length
    |exceeded model token limit|too many (?:input )?tokens[:.] (?:total|max|size)|input length [^.]{0,30}exceeds|prompt (?:contains|has) \d+ tokens
    |exceeds [\d.]+ ?[KMG]i?B\b",
);
/// The model does not exist, has been retired, or is not open to this account or this endpoint.
static MODEL_GONE: Pattern = Pattern::new(
    r#"model[_ ]?(?:not[_ ]?(?:found|exist|available|supported)|decommissioned|deprecated|terms_required|permission_blocked)
    |(?:unknown|invalid|unsupported|unavailable|no such)[_ ]model\b|not a valid model|model name format
    |model (?:id|identifier|name) is invalid
    |\bmodels?(?:/[^ ]+| [^ ]+| [^ ]+ [^ ]*\d[^ ]*)? (?:is |was |has been |has )?(?:not found|does not exist|no longer (?:available|supported|exists)
    |decommissioned|deprecated|retired|discontinued|shut down|removed|reached (?:its |the )?end.of.(?:its )?life|not supported[ .]|blocked at)
    |model version has reached|no (?:allowed |available )?(?:endpoints|providers) (?:found|are available|available)|DeploymentNotFound
    |deployment for this resource does not exist|(?:not|n't) have access to (?:the |this )?model|verified to use the model
    |not_found_error.{0,30}["']model:|404 model: |not supported for generateContent|issue with the selected model|non-serverless model|(?:alpha|free|testing) [\w ]{0,12}period has ended
    |model is unavailable for free|not a chat model|only supported in v1/responses|on-demand throughput isn't supported|Requested entity was not found
    |not found for account"#,
);
/// The name of a request's setting, such as `temperature`.
static SETTING: Pattern = Pattern::new(
    r"temperature|\btop[_ ]?[pk]\b|thinking|\bbudget|reasoning|\beffort\b|verbosity|max[_ ]?(?:completion_|output_?|new_)?tokens
    |penalty|logprobs|logit_bias|\bseed\b|stop_?sequences|candidate_?count|multiple candidates|response[_ ]?(?:format|mime[_ ]?type|modalities)
    |json[_ ](?:mode|schema)|service_tier|stream_options|parallel_tool_calls|tool_choice|include_?thoughts|media_?resolution
    |safety_?setting|HarmBlockThreshold|['`\x22](?:stop|store|n)['`\x22]",
);
/// Words that reject something, without saying what.
static REJECTED: Pattern = Pattern::new(
    r"(?:not|n't) (?:be )?(?:support|enabled|allowed|permitted|available|accept|valid)|unsupported|unknown (?:name|param|field)|unrecogni[sz]ed
    |invalid(?: |\.|_value)|deprecated|must be|should be|cannot (?:both )?be|only (?:set|one of|be set|supported|works)|out of range|too large
    |allowed values|is unavailable|valid range|only the default|greater than|supported range|maximum allowed|extra_forbidden|_(?:min|max)_value
    |is mandatory|less than or equal|unexpected|only \w+ is supported|restricted \w+ setting
    |at most \d|between \d+ and \d|参数非法|数值范围",
);
/// Words that show a rejected setting by themselves, where `SETTING` and `REJECTED` count only together.
static REJECTED_SETTING: Pattern = Pattern::new(
    r"unsupported[_ ]?(?:param|value)|not (?:supported|enabled) (?:with|for|by|on) (?:this |the )?model|model does not support
    |does not support (?:parameters?|tools|thinking)|unrecognized request argument|unknown parameter|verified to (?:stream|generate reasoning)
    |(?:tool use|(?:function|tool) calling|(?:system|developer) instruction)[^.]{0,60} is (?:un|not )(?:supported|enabled)
    |value for [^ ]+ is out of (?:bound|range)|extra_forbidden|extra inputs are not permitted
    |max(?:imum)?[_ ](?:output[_ ])?tokens[^.]{0,30} exceeds? the (?:model|limit|maximum)",
);
/// Faults in the conversation or the schema, which name a setting only in passing.
static CONTENT_FAULT: Pattern = Pattern::new(
    r"messages\.\d+|messages\[\d+|thought_?signature|invalid (?:fields for )?schema|content\[|must contain the word
    |input\[\d+|of type 'reasoning'|reasoning_content|function_declarations\[|response_schema\.
    |input_schema|schema is (?:invalid|not valid)|messages[\x22'], ?\d",
);
/// The provider says that it is busy. This decides under any status, even 429.
static NO_CAPACITY: Pattern = Pattern::new(
    r"overloaded|no capacity|capacity[_ ](?:exhausted|exceeded)|(?:over|at|out of|insufficient) capacity|high (?:demand|traffic|load)
    |heavy load|queue_exceeded|(?:server|service|system|model) (?:is )?(?:too )?busy|currently loading|server had an error",
);
/// A server's fault or a broken connection. This decides only where the error has no status.
static OUTAGE: Pattern = Pattern::new(
    r"(?-i:UNAVAILABLE|INTERNAL)|(?:service|temporarily|currently) ?_?unavailable|server_error|\bapi_error|internal[ _]?(?:server[ _]?)?error
    |server had an error|error occurred while processing|bad gateway|deadline[ _]?(?:expired|exceeded)|timed out|connection ?error
    |timeout(?:error|exception)|(?:request|read|connect|connection|gateway|api) time-?out\b(?:[^=:]|$)|timeout of \d|unable to process your request
    |connection (?:reset|refused|closed|aborted|lost)|ECONN(?:RESET|REFUSED)|fetch failed|socket hang up|disconnected|upstream (?:connect )?error
    |cannot connect|: (?:load failed|failed to fetch)|(?-i:ENOTFOUND|ETIMEDOUT)|ModelNotReady|Max retries exceeded with url",
);
/// Words for a subscription's limit over hours or a week, which is treated as a daily quota.
static LONG_WINDOW: Pattern = Pattern::new(
    r"usage[ _]limit[ _](?:reached|exceeded|has been reached)|(?:hit|reached) your (?:\w+ ){0,2}usage limit|hit your (?:session |weekly |\w+ )?limit\b
    |(?:\d+.hour|weekly|session) (?:usage )?limit|QUOTA_EXHAUSTED|TerminalQuotaError|out of extra usage|limit will reset at|access resets at|per week",
);
/// Words that say that a limit passes soon.
static BRIEF: Pattern = Pattern::new(
    r"temporarily (?:limiting|rate.?limited)|retry shortly|too quickly|acceleration limit|usage increase rate|short period
    |wait a (?:moment|bit|little|few)|速率限制|请求频率|请求过于频繁|并发数?过高",
);
/// The address of a request to Gemini, which holds the model's name. A 404 for it is about the model.
static MODEL_PATH: Pattern = Pattern::new(r"/models/[^ ]+:\w*generateContent");
/// The account's plan gives this model no quota at all.
static NO_ALLOWANCE: Pattern =
    Pattern::new(r"(?:not|n't) have a free quota tier|rate limit[^.]{0,90} of 0 ");
/// Addresses and models' names, which may hold the word for a setting, as `…-thinking` does.
static NAMES: Pattern = Pattern::new(r"https?://[^ ]+|\w-(?:thinking|reasoning)[\w-]*");

/// Quoted headers are left out, since names such as `x-ratelimit-limit` come with any error.
pub fn is_about_a_limit(status: Option<u16>, text: &str) -> bool {
    status == Some(429) || LIMIT.is_in(&without_headers(text))
}

pub fn class(error: &ParsedError) -> Class {
    let rules = [by_generation, by_account_or_content, by_request, by_traffic];
    rules
        .iter()
        .find_map(|rule| rule(error))
        .unwrap_or_else(|| by_status(error))
}

/// Whether an error of this `class` is plainly about the key. One that speaks of a model may be about that model alone.
/// `message` is the provider's own sentence in `text`.
pub fn blames_key(class: Class, text: &str, message: &str) -> bool {
    let is_about_key = match class {
        Class::Auth => AUTH.is_in(text),
        Class::Billing => KEY.is_in(&NAMES.replace(message, "")),
        _ => false,
    };
    is_about_key && !MODEL.is_in(&NAMES.replace(message, ""))
}

/// Errors about what the model wrote. These come first, since they quote its text, which can be about anything.
fn by_generation(error: &ParsedError) -> Option<Class> {
    if CUT_GENERATION.is_in(error.text) {
        return Some(Class::Truncated);
    }
    if BAD_GENERATION.is_in(error.text) {
        return Some(Class::Malformed);
    }
    None
}

/// Errors that no wait would cure: those about the account, a safety block, and an SDK's report of an empty answer.
fn by_account_or_content(error: &ParsedError) -> Option<Class> {
    let ParsedError {
        status,
        text,
        quota,
        ..
    } = *error;
    if BLOCKED.is_in(text) {
        return Some(Class::Blocked);
    }
    if status.is_none() && EMPTY.is_in(text) {
        return Some(Class::Empty);
    }
    if REGION.is_in(text) {
        return Some(Class::Region);
    }
    if status == Some(402) {
        return Some(Class::Billing);
    }
    if ALLOWANCE_SPENT.is_in(text) && quota.period.is_none() {
        return Some(Class::ZeroQuota);
    }
    if TOKEN_RATE.is_in(text) && quota.period != Some(Period::Day) {
        return Some(Class::RateLimited);
    }
    // An error that names a quota may go on to advertise a paid plan, so its words about payment and keys
    // prove nothing.
    if quota.name.is_some() {
        return None;
    }
    if BILLING.is_in(text) || is_unpaid_openai_account(text) {
        return Some(Class::Billing);
    }
    if AUTH.is_in(text) {
        return Some(Class::Auth);
    }
    None
}

/// "You exceeded your current quota" means an empty account from OpenAI, while Gemini says it of any limit.
fn is_unpaid_openai_account(text: &str) -> bool {
    CURRENT_QUOTA_EXCEEDED.is_in(text) && OPENAI.is_in(text) && !GOOGLE.is_in(text)
}

/// Refusals of this request by this model.
fn by_request(error: &ParsedError) -> Option<Class> {
    if error.quota.limit == Some(0) || NO_ALLOWANCE.is_in(error.text) {
        return Some(Class::ZeroQuota);
    }
    if is_too_large(error) {
        return Some(Class::TooLarge);
    }
    let is_reserved = matches!(error.status, Some(403 | 404)) && RESERVED_MODEL.is_in(error.text);
    if MODEL_GONE.is_in(error.text) || is_reserved {
        return Some(Class::ModelGone);
    }
    if rejects_a_setting(error) {
        return Some(Class::BadParameter);
    }
    None
}

fn is_too_large(error: &ParsedError) -> bool {
    let ParsedError {
        status,
        text,
        quota,
        wait,
        ..
    } = *error;
    if let Some(limit) = quota.limit
        && let Some(requested) = quota.requested
        && requested > limit
    {
        return true;
    }
    // Status 413 is also sent for a rate limit, which then comes with a wait.
    let is_rate_limit = || wait.is_some() && TOO_FAST.is_in(text);
    (status == Some(413) && !is_rate_limit()) || TOO_LARGE.is_in(text)
}

fn rejects_a_setting(error: &ParsedError) -> bool {
    let text = error.text;
    // Some servers answer a bad setting with 500 or 501. The statuses above those are about reaching the model.
    let status_rules_it_out = matches!(error.status, Some(401 | 429 | 502..));
    if status_rules_it_out || CONTENT_FAULT.is_in(text) {
        return false;
    }
    REJECTED_SETTING.is_in(text)
        || (SETTING.is_in(&NAMES.replace(text, "")) && REJECTED.is_in(text))
}

/// Refusals that pass with time: a spent quota, or a busy provider.
fn by_traffic(error: &ParsedError) -> Option<Class> {
    let ParsedError {
        status,
        text,
        is_about_a_limit,
        quota,
        wait,
    } = *error;
    if is_about_a_limit && lasts_for_hours(error) {
        return Some(Class::DailyQuota);
    }
    if NO_CAPACITY.is_in(text) && quota.name.is_none() {
        return Some(Class::Overloaded);
    }
    if is_about_a_limit && quota.period.is_some() {
        return Some(Class::RateLimited);
    }
    let has_status_of_a_limit = is_about_a_limit && matches!(status, None | Some(429));
    if !has_status_of_a_limit && !TOO_FAST.is_in(&without_headers(text)) {
        return None;
    }
    if wait.is_some() || BRIEF.is_in(text) {
        Some(Class::RateLimited)
    } else {
        // This class is for any limit of unknown length, whatever the status.
        Some(Class::Ambiguous429)
    }
}

fn lasts_for_hours(error: &ParsedError) -> bool {
    let has_long_wait = error.wait.is_some_and(|wait| wait >= LONG_WAIT);
    if error.quota.period == Some(Period::Day) || has_long_wait {
        return true;
    }
    let is_nearly_over = error
        .wait
        .is_some_and(|wait| wait.as_secs() <= SHORT_WAIT.as_secs());
    LONG_WINDOW.is_in(error.text) && !is_nearly_over
}

/// The class of an error whose words fit no rule.
fn by_status(&ParsedError { status, text, .. }: &ParsedError) -> Class {
    match status {
        Some(401 | 403) => Class::Auth,
        Some(404) if MODEL_PATH.is_in(text) => Class::ModelGone,
        Some(410) if text.to_lowercase().contains("model") => Class::ModelGone,
        Some(451) => Class::Region,
        // "Not implemented" and "version not supported" do not pass with time.
        Some(501 | 505) => Class::Other,
        // Groq sends 498 when it is out of capacity, and Google 499 for a request that was cancelled.
        Some(408 | 498 | 499 | 500..) => Class::Overloaded,
        None if OUTAGE.is_in(text) => Class::Overloaded,
        _ => Class::Other,
    }
}
