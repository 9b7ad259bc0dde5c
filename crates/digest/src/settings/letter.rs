//! The `email` settings: who is sent the edition, and through which server.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lettre::message::Mailbox;
use serde_yaml::Value;
use url::Url;

use guard_base::env::Env;
use guard_base::values;

use super::keys::{Keys, variable};

const MOST_RECIPIENTS: usize = 20;
const SUBMISSION_PORT: u16 = 587;
const TLS_PORT: u16 = 465;

/// As typed. Any value may be `$NAME`, so that a public repository need not show it.
pub struct MailSettings {
    server: String,
    from: String,
    to: Vec<String>,
    user: Option<String>,
    /// The variable's name.
    password: Option<String>,
}

#[derive(Clone, Copy)]
pub enum MailSecurity {
    Tls,
    StartTls,
    /// Only for a server on this machine.
    Plain,
}

/// One recipient. Each gets a mail of their own, so that a bad address holds up no other.
pub struct MailAccount {
    pub host: String,
    pub port: u16,
    pub security: MailSecurity,
    pub login: Option<(String, String)>,
    pub from: Mailbox,
    pub to: Mailbox,
    /// Its place under `to`, counted from 1.
    pub position: usize,
}

impl MailSettings {
    pub fn parse(value: &Value) -> Result<Self> {
        ensure!(
            value.is_mapping(),
            "write `server`, `from`, `to` and `password` under it"
        );
        let keys = Keys::of(value, &["server", "from", "to", "user", "password"])?;
        // A password such as `hunter2` could be a variable's name, and an error would then show it.
        let name = |text: &str| {
            let name =
                variable(text).filter(|name| text.starts_with('$') || *name == name.to_uppercase());
            name.context(
                "it is a secret; write the name of the environment variable that holds it, such as SMTP_PASSWORD",
            )
        };
        let settings = Self {
            server: keys
                .value("server", |text| checked(text, server))?
                .context("add `server`, such as smtp.example.com")?,
            from: keys
                .value("from", |text| checked(text, mailbox))?
                .context("add `from`, the sender's address")?,
            to: keys.list("to", |text| checked(text, mailbox))?,
            user: keys.text("user")?,
            password: keys.value("password", name)?,
        };
        ensure!(!settings.to.is_empty(), "add `to`, the readers' addresses");
        ensure!(
            settings.user.is_none() || settings.password.is_some(),
            "`user` needs a `password`; add one"
        );
        Ok(settings)
    }

    pub fn accounts(&self, env: &Env) -> Result<Vec<MailAccount>> {
        let read = |name: &str| {
            env.get(name)
                .map(str::to_owned)
                .with_context(|| format!("{name} is empty; set it in the step's `env`"))
        };
        let value =
            |text: &String| in_variable(text).map_or_else(|| Ok(text.clone()), |name| read(&name));
        let (host, port, security) = server(&value(&self.server)?).context("`server`")?;
        let from = mailbox(&value(&self.from)?).context("`from`")?;
        let user = self
            .user
            .as_ref()
            .map(value)
            .transpose()?
            .unwrap_or_else(|| from.email.to_string());
        let login = self
            .password
            .as_deref()
            .map(read)
            .transpose()?
            .map(|password| (user, password));
        let mut addresses = Vec::new();
        for text in &self.to {
            addresses.extend(if in_variable(text).is_some() {
                values::list(&value(text)?)
            } else {
                vec![text.clone()]
            });
        }
        ensure!(
            addresses.len() <= MOST_RECIPIENTS,
            "`to` has over {MOST_RECIPIENTS} addresses; use a mailing list"
        );
        let account = |(text, position): (&String, usize)| {
            let to = mailbox(text).with_context(|| format!("number {position} under `to`"))?;
            Ok(MailAccount {
                host: host.clone(),
                port,
                security,
                login: login.clone(),
                from: from.clone(),
                to,
                position,
            })
        };
        let accounts: Vec<_> = addresses
            .iter()
            .zip(1..)
            .map(account)
            .collect::<Result<_>>()?;
        Ok(accounts
            .into_iter()
            .unique_by(|account| account.to.email.to_string().to_lowercase())
            .collect())
    }
}

impl MailAccount {
    /// Servers repeat addresses in a refusal, which may reach a public issue.
    pub fn secrets(&self) -> Vec<String> {
        let login = self
            .login
            .iter()
            .flat_map(|(user, password)| [user.clone(), password.clone()]);
        login
            .chain([&self.from, &self.to].map(|mailbox| mailbox.email.to_string()))
            .collect()
    }
}

fn in_variable(text: &str) -> Option<String> {
    variable(text).filter(|_| text.starts_with('$'))
}

fn checked<T>(text: &str, parse: fn(&str) -> Result<T>) -> Result<String> {
    in_variable(text)
        .is_none()
        .then(|| parse(text))
        .transpose()?;
    Ok(text.to_owned())
}

fn mailbox(text: &str) -> Result<Mailbox> {
    let mailbox = text
        .parse()
        .ok()
        .filter(|_| !text.contains(char::is_control));
    mailbox.context(
        "it is not a mail address; write one such as news@example.com, or $NAME for a variable",
    )
}

fn server(text: &str) -> Result<(String, u16, MailSecurity)> {
    let url = Url::parse(&if text.contains("://") {
        text.to_owned()
    } else {
        format!("smtp://{text}")
    })
    .ok();
    let url = url.filter(|url| {
        ["smtp", "smtps"].contains(&url.scheme())
            && url.has_host()
            && !url.authority().contains('@')
    });
    let url = url.context("write a host and perhaps a port, such as smtp.example.com:587")?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = url.port().unwrap_or(if url.scheme() == "smtps" {
        TLS_PORT
    } else {
        SUBMISSION_PORT
    });
    let security = match host {
        _ if port == TLS_PORT || url.scheme() == "smtps" => MailSecurity::Tls,
        "127.0.0.1" | "::1" => MailSecurity::Plain,
        _ => MailSecurity::StartTls,
    };
    Ok((host.to_owned(), port, security))
}
