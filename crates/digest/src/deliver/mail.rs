//! Sends an edition as one mail, in text and HTML.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use html_escape::encode_quoted_attribute as escape;
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor, message::MultiPart};
use uuid::Uuid;

use guard_base::text::{cut, one_line, span};

use crate::render;
use crate::render::edition::Edition;
use crate::settings::letter::{MailAccount, MailSecurity};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const SUBJECT_LIMIT: usize = 150;
/// The server is closing, or refuses the login.
const FOR_EVERY_ADDRESS: [u16; 5] = [421, 454, 530, 534, 535];

type Smtp = AsyncSmtpTransport<Tokio1Executor>;

#[derive(Default)]
pub struct Mailer {
    /// Twenty waits for a silent server would outlast the job, and twenty wrong logins can lock an account.
    outage: Option<String>,
}

impl Mailer {
    pub async fn send(&mut self, account: &MailAccount, edition: &Edition<'_>) -> Result<()> {
        if let Some(outage) = &self.outage {
            bail!("{outage}");
        }
        let (transport, message) = (transport(account)?, message(account, edition)?);
        // The error's text has its causes in it already.
        let (cause, is_outage) =
            match tokio::time::timeout(TIME_LIMIT, transport.send(message)).await {
                Ok(Ok(_)) => return Ok(()),
                Ok(Err(error)) => {
                    let is_outage = match error.status() {
                        Some(code) => FOR_EVERY_ADDRESS.contains(&code.into()),
                        // Such as an address outside ASCII that the server cannot take.
                        None => !error.is_client(),
                    };
                    (error.to_string(), is_outage)
                }
                Err(_) => (format!("no reply within {}", span(TIME_LIMIT)), true),
            };
        self.outage = is_outage.then(|| cause.clone());
        Err(anyhow!(cause))
    }
}

fn transport(account: &MailAccount) -> Result<Smtp> {
    let builder = match account.security {
        MailSecurity::Tls => Smtp::relay(&account.host)?,
        MailSecurity::StartTls => Smtp::starttls_relay(&account.host)?,
        MailSecurity::Plain => Smtp::builder_dangerous(&account.host),
    };
    let builder = account.login.iter().fold(builder, |builder, login| {
        builder.credentials(login.clone().into())
    });
    Ok(builder.port(account.port).build())
}

fn message(account: &MailAccount, edition: &Edition) -> Result<lettre::Message> {
    let heading = edition.heading();
    let first = edition
        .stories
        .first()
        .map(|story| format!(" · {}", story.shown_headline()))
        .unwrap_or_default();
    // A mail program decodes `=?…?=` in a header, which could bring back a line break.
    let subject = cut(&one_line(&format!("{heading}{first}")), SUBJECT_LIMIT).replace("=?", "= ?");
    let text = format!("{heading}\n\n{}\n", render::chat::text(edition));
    let html = format!(
        "<!doctype html>\n<html lang=\"{}\">\n<body style=\"max-width:40em;font:16px/1.5 sans-serif\">\n\
         <h1 style=\"font-size:1.4em\">{}</h1>\n{}</body>\n</html>\n",
        escape(&edition.config.language.tag),
        escape(&heading),
        render::html::fragment(edition),
    );
    let builder = lettre::Message::builder()
        .from(account.from.clone())
        .to(account.to.clone())
        .subject(subject);
    let id = format!("<{}@{}>", Uuid::new_v4(), account.from.email.domain());
    Ok(builder
        .message_id(Some(id))
        .multipart(MultiPart::alternative_plain_html(text, html))?)
}
