//! What a job's own text says of the steps that follow the guard.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::pattern::Pattern;
use crate::base::{env::Env, text::one_line};
use crate::provider::catalog::Provider;
use crate::provider::elsewhere::{Evidence, LeftAlone};
use crate::provider::{routes::Routes, upstream::key_of};
use crate::schedule::steps::{GuardForm, runs_in_docker, title, used};
use crate::schedule::yaml::{self, Value};

static SETS_NETWORK: Pattern = Pattern::new(
    r"(?m)^[^#\n]*?\b((?:https?|all)_proxy|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS)=",
);
static TESTS_PROCEED: Pattern = Pattern::new(r#"outputs(?:\.|\[['"]+)proceed"#);

/// The default knows nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobOutline {
    /// The scripts, and the steps' own variables, as one shell text.
    pub text: String,
    /// The names of the variables that only single steps have.
    pub variables: BTreeSet<String>,
    /// Each `uses`, with its version.
    pub actions: Vec<String>,
    /// A step that runs in a container of its own, as a person would know it.
    pub docker_step: Option<String>,
    /// No step tests `proceed`, so all of them run.
    pub ignores_proceed: bool,
    /// A guarded step names backup lines.
    pub has_backup_step: bool,
    /// A guarded step may fail without failing the job.
    pub tolerates_guard: bool,
    /// Another step may.
    pub tolerates_others: bool,
}

impl JobOutline {
    pub fn of(job: &Value) -> Self {
        let whole = serde_json::to_string(job).unwrap_or_default();
        let mut outline = Self { ignores_proceed: !TESTS_PROCEED.is_in(&whole), ..Self::default() };
        let all = yaml::items(&job["steps"]).collect_vec();
        let form = |step| used(step).and_then(GuardForm::of);
        let guard = all.iter().position(|step| form(step) == Some(GuardForm::Job));
        let later = all.into_iter().skip(guard.map_or(0, |at| at + 1));
        let (guarded, others): (Vec<_>, Vec<_>) = later.partition(|step| form(step) == Some(GuardForm::Step));
        let is_tolerated = |step: &&Value| yaml::text(&step["continue-on-error"]).is_some_and(|it| it != "false");
        outline.has_backup_step = guarded.iter().any(|step| yaml::text(&step["with"]["backup_crons"]).is_some());
        outline.tolerates_guard = guarded.iter().any(is_tolerated);
        outline.tolerates_others = others.iter().any(is_tolerated);
        outline.add(others.into_iter());
        outline
    }

    /// `action` is the `action.yml` of the step `uses`.
    pub fn add_action(&mut self, uses: &str, action: &Value) {
        if action["runs"]["using"].as_str().is_some_and(|using| using.eq_ignore_ascii_case("docker")) {
            self.docker_step.get_or_insert_with(|| uses.to_owned());
        }
        self.add_containers(yaml::items(&action["runs"]["steps"]));
    }

    fn add<'a>(&mut self, steps: impl Iterator<Item = &'a Value> + Clone) {
        for step in steps.clone() {
            for (name, value) in yaml::entries(&step["env"]) {
                self.text += &format!("{name}={}\n", one_line(&yaml::text(value).unwrap_or_default()));
                self.variables.insert(name);
            }
            let folder = step["working-directory"].as_str().map(|folder| format!("cd {folder}"));
            self.text.extend(folder.into_iter().chain(yaml::text(&step["run"])).map(|line| line + "\n"));
        }
        self.add_containers(steps);
    }

    fn add_containers<'a>(&mut self, steps: impl Iterator<Item = &'a Value>) {
        for step in steps {
            let is_docker = runs_in_docker(step);
            self.docker_step = self.docker_step.take().or(is_docker.then(|| title(step)));
            let action = step["uses"]
                .as_str()
                .map(str::trim)
                .filter(|it| !is_docker && !self.actions.iter().any(|known| known == it));
            self.actions.extend(action.map(str::to_owned));
        }
    }

    /// Why a gateway would harm a step.
    pub fn obstacle(&self) -> Option<String> {
        let docker =
            self.docker_step.as_ref().map(|step| format!("its Docker step \"{step}\" cannot reach the gateway"));
        let name = SETS_NETWORK.value(&self.text);
        docker.or(name.map(|name| format!("a step sets {name}, which the gateway cannot see; set it in the job's env")))
    }

    /// Takes out of `routes` the clients that the guard's own step knows too little of. Gives a warning for each
    /// that a step seems to use. `earlier` is what earlier runs found.
    pub fn leave_alone(&self, routes: &mut Routes, env: &Env, earlier: &[LeftAlone]) -> Vec<String> {
        let shared = Provider::COMPATIBLE;
        let has_address = shared.profile().base_variables.iter().any(|name| env.get(name).is_some());
        // Azure's clients refuse to start beside an OpenAI base URL.
        let is_known =
            has_address || key_of(shared, env).is_some() && !self.variables.contains("AZURE_OPENAI_ENDPOINT");
        let is_elsewhere = |provider| {
            // A key that the guard's step sees is judged as it is now.
            let holds =
                |it: &&LeftAlone| matches!(it.evidence, Evidence::Address { .. }) || key_of(provider, env).is_none();
            earlier.iter().filter(holds).any(|it| it.provider == provider)
        };
        routes.upstreams.retain(|it| it.exact || !is_elsewhere(it.owner) && (is_known || it.owner != shared));
        let is_unguarded = |provider: &Provider| {
            provider.profile().is_presumed
                && key_of(*provider, env).is_none()
                && routes.upstreams.iter().all(|it| it.owner != *provider)
        };
        let warning = |provider: Provider| {
            let profile = provider.profile();
            let key = profile.key_variables.iter().find(|name| self.variables.contains(**name))?;
            let variable = profile.base_variables.first().filter(|name| !self.text.contains(**name))?;
            Some(format!(
                "clients that read {variable} get no fallback, as only a later step has {key}; set it on the guard's step too"
            ))
        };
        Provider::ALL.into_iter().filter(is_unguarded).filter(|it| !is_elsewhere(*it)).filter_map(warning).collect()
    }
}
