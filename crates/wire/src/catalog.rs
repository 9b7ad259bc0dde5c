//! Where each provider lives, and how its keys and quota days work.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::env::Env;

use crate::reset::Reset;

pub struct Profile {
    /// As written before the colon in `provider:model`.
    pub name: &'static str,
    pub title: &'static str,
    /// What the provider's own SDK uses as its base URL.
    pub base_url: &'static str,
    /// Variables that replace `base_url`; the first is the SDK's own.
    pub base_variables: &'static [&'static str],
    /// From `base_url` to the chat-completions endpoint.
    pub chat_path: &'static str,
    pub key_variables: &'static [&'static str],
    pub reset: Reset,
    /// What a request limit is counted over when its header does not say, if that is known.
    pub request_limit_period: Option<Period>,
    pub error_format: ErrorFormat,
    pub status_page: Option<&'static str>,
    /// Its hosts for other regions, or from earlier days.
    pub other_hosts: &'static [&'static str],
    /// Advice names its key, and the stored digest of a job's keys counts it even where it has none.
    pub is_major: bool,
    /// What takes the place of `/chat/completions` to list its models.
    pub list_path: &'static str,
    pub list_coverage: Coverage,
}

/// What a row leaves out.
const USUAL: Profile = Profile {
    name: "",
    title: "",
    base_url: "",
    base_variables: &[],
    chat_path: "/chat/completions",
    key_variables: &[],
    reset: Reset::Continuous,
    request_limit_period: None,
    error_format: ErrorFormat::OpenAi,
    status_page: None,
    other_hosts: &[],
    is_major: false,
    list_path: "/models",
    list_coverage: Coverage::Whole,
};

/// Whether a provider lists every model that it serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    Partial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Period {
    /// A second, an hour, or requests at once: brief, but not a minute.
    Short,
    Minute,
    Day,
}

pub enum ErrorFormat {
    Google,
    Anthropic,
    OpenAi,
}

/// Makes each row a variant of `Provider`, an item of `ALL` and a profile.
macro_rules! catalog {
    ($($provider:ident { $($field:tt)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Provider { $($provider),* }

        impl Provider {
            pub const ALL: [Self; [$(Provider::$provider),*].len()] = [$(Self::$provider),*];

            pub fn profile(self) -> &'static Profile {
                match self { $(Self::$provider => &Profile { $($field)* ..USUAL }),* }
            }
        }
    };
}

catalog! {
    Gemini {
        name: "gemini", title: "Gemini", status_page: Some("https://aistudio.google.com/status"),
        base_url: "https://generativelanguage.googleapis.com", chat_path: "/v1beta/openai/chat/completions",
        base_variables: &["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"],
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        is_major: true, reset: Reset::MidnightPacific, error_format: ErrorFormat::Google,
    }
    OpenAi {
        name: "openai", title: "OpenAI", status_page: Some("https://status.openai.com"),
        base_url: "https://api.openai.com/v1",
        base_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        key_variables: &["OPENAI_API_KEY"],
        is_major: true, request_limit_period: Some(Period::Minute),
    }
    Anthropic {
        name: "anthropic", title: "Anthropic", status_page: Some("https://status.claude.com"),
        base_url: "https://api.anthropic.com", chat_path: "/v1/chat/completions",
        base_variables: &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"],
        key_variables: &["ANTHROPIC_API_KEY"],
        is_major: true, request_limit_period: Some(Period::Minute), error_format: ErrorFormat::Anthropic,
    }
    Groq {
        name: "groq", title: "Groq", status_page: Some("https://groqstatus.com"),
        base_url: "https://api.groq.com", chat_path: "/openai/v1/chat/completions",
        base_variables: &["GROQ_BASE_URL"],
        key_variables: &["GROQ_API_KEY"],
        is_major: true, request_limit_period: Some(Period::Day),
    }
    OpenRouter {
        name: "openrouter", title: "OpenRouter", status_page: Some("https://status.openrouter.ai"),
        base_url: "https://openrouter.ai/api/v1",
        base_variables: &["OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"],
        key_variables: &["OPENROUTER_API_KEY"],
        is_major: true, reset: Reset::MidnightUtc,
    }
    Mistral {
        name: "mistral", title: "Mistral", status_page: Some("https://status.mistral.ai"),
        base_url: "https://api.mistral.ai/v1",
        base_variables: &["MISTRAL_BASE_URL", "MISTRAL_API_BASE"],
        key_variables: &["MISTRAL_API_KEY"],
        is_major: true,
    }
    Cerebras {
        name: "cerebras", title: "Cerebras", status_page: Some("https://status.cerebras.ai"),
        base_url: "https://api.cerebras.ai", chat_path: "/v1/chat/completions",
        base_variables: &["CEREBRAS_BASE_URL"],
        key_variables: &["CEREBRAS_API_KEY"],
        is_major: true,
    }
    DeepSeek {
        name: "deepseek", title: "DeepSeek", status_page: Some("https://status.deepseek.com"),
        base_url: "https://api.deepseek.com",
        base_variables: &["DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"],
        key_variables: &["DEEPSEEK_API_KEY"],
    }
    XAi {
        name: "xai", title: "xAI", status_page: Some("https://status.x.ai"),
        base_url: "https://api.x.ai/v1",
        base_variables: &["XAI_BASE_URL", "XAI_API_BASE"],
        key_variables: &["XAI_API_KEY"], list_path: "/language-models",
    }
    Together {
        name: "together", title: "Together", status_page: Some("https://status.together.ai"),
        base_url: "https://api.together.ai/v1", other_hosts: &["api.together.xyz"],
        base_variables: &["TOGETHER_BASE_URL", "TOGETHER_AI_API_BASE"],
        key_variables: &["TOGETHER_API_KEY", "TOGETHERAI_API_KEY"],
    }
    Fireworks {
        name: "fireworks", title: "Fireworks", status_page: Some("https://status.fireworks.ai"),
        base_url: "https://api.fireworks.ai/inference/v1",
        base_variables: &["FIREWORKS_BASE_URL", "FIREWORKS_API_BASE"],
        key_variables: &["FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY"], list_coverage: Coverage::Partial,
    }
    Moonshot {
        name: "moonshot", title: "Moonshot",
        base_url: "https://api.moonshot.ai/v1", other_hosts: &["api.moonshot.cn", "api.kimi.com"],
        base_variables: &["MOONSHOT_BASE_URL", "MOONSHOT_API_BASE"],
        key_variables: &["MOONSHOT_API_KEY"],
    }
    Zhipu {
        name: "zhipu", title: "Zhipu",
        base_url: "https://open.bigmodel.cn/api/paas/v4", other_hosts: &["api.z.ai"],
        base_variables: &["ZHIPU_BASE_URL", "ZHIPUAI_BASE_URL", "ZAI_API_BASE"],
        key_variables: &["ZHIPU_API_KEY", "ZHIPUAI_API_KEY", "ZAI_API_KEY"], list_coverage: Coverage::Partial,
    }
    DashScope {
        name: "dashscope", title: "DashScope",
        base_url: "https://dashscope.aliyuncs.com/compatible-mode/v1", other_hosts: &["dashscope-intl.aliyuncs.com"],
        base_variables: &["DASHSCOPE_BASE_URL", "DASHSCOPE_API_BASE"],
        key_variables: &["DASHSCOPE_API_KEY"], list_coverage: Coverage::Partial,
    }
    SiliconFlow {
        name: "siliconflow", title: "SiliconFlow",
        base_url: "https://api.siliconflow.cn/v1", other_hosts: &["api.siliconflow.com"],
        base_variables: &["SILICONFLOW_BASE_URL"],
        key_variables: &["SILICONFLOW_API_KEY"],
    }
    Nvidia {
        name: "nvidia", title: "NVIDIA",
        base_url: "https://integrate.api.nvidia.com/v1",
        base_variables: &["NVIDIA_BASE_URL", "NVIDIA_NIM_API_BASE"],
        key_variables: &["NVIDIA_API_KEY", "NVIDIA_NIM_API_KEY"],
    }
    HuggingFace {
        name: "huggingface", title: "Hugging Face", status_page: Some("https://status.huggingface.co"),
        base_url: "https://router.huggingface.co/v1",
        base_variables: &["HUGGINGFACE_BASE_URL"],
        key_variables: &["HUGGINGFACE_API_KEY", "HF_TOKEN"], list_coverage: Coverage::Partial,
    }
    MiniMax {
        name: "minimax", title: "MiniMax",
        base_url: "https://api.minimax.io/v1", other_hosts: &["api.minimaxi.com", "api.minimax.chat"],
        base_variables: &["MINIMAX_BASE_URL", "MINIMAX_API_BASE"],
        key_variables: &["MINIMAX_API_KEY"], list_coverage: Coverage::Partial,
    }
    Volcengine {
        name: "volcengine", title: "Volcengine",
        base_url: "https://ark.cn-beijing.volces.com/api/v3", other_hosts: &["ark.ap-southeast.bytepluses.com"],
        base_variables: &["VOLCENGINE_BASE_URL", "VOLCENGINE_API_BASE", "ARK_BASE_URL", "ARK_API_BASE"],
        key_variables: &["VOLCENGINE_API_KEY", "ARK_API_KEY"], list_coverage: Coverage::Partial,
    }
    ModelScope {
        name: "modelscope", title: "ModelScope",
        base_url: "https://api-inference.modelscope.cn/v1",
        base_variables: &["MODELSCOPE_BASE_URL", "MODELSCOPE_API_BASE"],
        key_variables: &["MODELSCOPE_API_KEY"], list_coverage: Coverage::Partial,
    }
    Perplexity {
        name: "perplexity", title: "Perplexity",
        base_url: "https://api.perplexity.ai",
        base_variables: &["PERPLEXITY_BASE_URL", "PERPLEXITY_API_BASE"],
        key_variables: &["PERPLEXITY_API_KEY", "PERPLEXITYAI_API_KEY"], list_coverage: Coverage::Partial,
    }
}

impl Provider {
    /// The one whose API other servers copy.
    pub const COMPATIBLE: Self = Self::OpenAi;

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|provider| provider.profile().name.eq_ignore_ascii_case(name))
    }

    pub fn at_host(host: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|provider| provider.hosts().any(|own| own == host))
    }

    pub fn hosts(self) -> impl Iterator<Item = &'static str> {
        let Profile {
            base_url,
            other_hosts,
            ..
        } = self.profile();
        base_url
            .split('/')
            .nth(2)
            .into_iter()
            .chain(other_hosts.iter().copied())
    }

    /// Its SDK is also how people call many other providers and local servers.
    pub fn has_shared_sdk(self) -> bool {
        matches!(self, Self::OpenAi | Self::Anthropic)
    }

    /// Those whose base URL the user has set.
    pub fn at_own_address(env: &Env) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|it| {
            it.profile()
                .base_variables
                .iter()
                .any(|name| env.get(name).is_some())
        })
    }

    /// The names of those whose day ends at `reset`.
    pub fn titles_with(reset: Reset) -> String {
        let profiles = Self::ALL
            .map(Self::profile)
            .into_iter()
            .filter(|profile| profile.reset == reset);
        profiles.map(|profile| profile.title).join(", ")
    }
}
