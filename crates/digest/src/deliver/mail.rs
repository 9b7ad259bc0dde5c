//! Sends an edition (the news of one run) to one recipient over SMTP, as a mail with a text part and an HTML part.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor, message::MultiPart};
use uuid::Uuid;

use guard_base::text::{cut, one_line, span};

use super::site;
use crate::render;
use crate::render::edition::Edition;
use crate::settings::email::{MailAccount, MailSecurity};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const SUBJECT_LIMIT: usize = 150;
/// The SMTP codes which say that the server is closing, or rejects the login. Other recipients would get them too.
const FOR_EVERY_ADDRESS: [u16; 5] = [421, 454, 530, 534, 535];

type Smtp = AsyncSmtpTransport<Tokio1Executor>;

/// Sends one run's mails, and gives up on the rest once the server has failed in a way that is not about one address.
#[derive(Default)]
pub struct Mailer {
    /// The text of the failure that made it give up. The server is not tried again, since waiting for a silent one once
    /// for each recipient could outlast the job, and repeated wrong logins can lock an account.
    outage: Option<String>,
}

impl Mailer {
    pub async fn send(&mut self, account: &MailAccount, edition: &Edition<'_>) -> Result<()> {
        if let Some(outage) = &self.outage {
            bail!("{outage}");
        }
        let transport = transport(account)?;
        let message = message(account, edition)?;
        let Ok(result) = tokio::time::timeout(TIME_LIMIT, transport.send(message)).await else {
            let cause = format!("no reply within {}", span(TIME_LIMIT));
            self.outage = Some(cause.clone());
            bail!(cause);
        };
        let Err(error) = result else {
            return Ok(());
        };
        // Only the error's text is passed on, since it has its causes in it already.
        let cause = error.to_string();
        if is_outage(&error) {
            self.outage = Some(cause.clone());
        }
        Err(anyhow!(cause))
    }
}

/// Whether the mails to all other recipients would fail in the same way.
fn is_outage(error: &lettre::transport::smtp::Error) -> bool {
    match error.status() {
        Some(code) => FOR_EVERY_ADDRESS.contains(&code.into()),
        // A client error is about one mail, such as an address outside ASCII that the server cannot take.
        None => !error.is_client(),
    }
}

fn transport(account: &MailAccount) -> Result<Smtp> {
    let server = &account.server;
    let mut builder = match server.security {
        MailSecurity::Tls => Smtp::relay(&server.host)?,
        MailSecurity::StartTls => Smtp::starttls_relay(&server.host)?,
        MailSecurity::Plain => Smtp::builder_dangerous(&server.host),
    };
    if let Some(login) = &account.login {
        builder = builder.credentials(login.clone().into());
    }
    Ok(builder.port(server.port).build())
}

fn message(account: &MailAccount, edition: &Edition) -> Result<lettre::Message> {
    let heading = edition.heading();
    let first_headline = edition
        .stories
        .first()
        .map(|story| format!(" · {}", story.shown_headline()))
        .unwrap_or_default();
    // `=?` is broken up, since a mail program decodes `=?…?=` in a header. A headline from a feed could hide a line
    // break that way.
    let subject = cut(
        &one_line(&format!("{heading}{first_headline}")),
        SUBJECT_LIMIT,
    )
    .replace("=?", "= ?");
    let link = site::link_to(edition);
    let text = render::mail::text(edition, link.as_ref());
    let html = render::mail::html(edition, link.as_ref());
    let builder = lettre::Message::builder()
        .from(account.from.clone())
        .to(account.to.clone())
        .subject(subject);
    let id = format!("<{}@{}>", Uuid::new_v4(), account.from.email.domain());
    Ok(builder
        .message_id(Some(id))
        .multipart(MultiPart::alternative_plain_html(text, html))?)
}
