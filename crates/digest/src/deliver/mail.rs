//! Sends an edition (the news of one run) to one recipient over SMTP, as a mail with a text part and an HTML part.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor, message::MultiPart};
use uuid::Uuid;

use guard_base::text::{cut, one_line, span};
use guard_io::actions::log;
use guard_io::clock::Clock;

use super::site;
use crate::render;
use crate::render::edition::Edition;
use crate::settings::email::{MailAccount, MailSecurity};

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// The waits before each further try, when the server is away or asks to be tried later.
const RETRY_WAITS: [Duration; 3] = [
    Duration::from_secs(2),
    Duration::from_secs(10),
    Duration::from_secs(45),
];
const SUBJECT_LIMIT: usize = 150;
/// The SMTP codes which say that the server is closing, or rejects the login. Other recipients would get them too.
const FOR_EVERY_ADDRESS: [u16; 5] = [421, 454, 530, 534, 535];

type Smtp = AsyncSmtpTransport<Tokio1Executor>;

/// Sends one run's mails, and gives up on the rest once the server has failed in a way that is not about one address.
pub struct Mailer {
    clock: Clock,
    /// How many of `RETRY_WAITS` have passed since a mail was last taken. All recipients share them, so that a server
    /// which defers every address holds up the run only once.
    waits: usize,
    /// The text of the failure that made it give up. The server is not tried again, since waiting for a silent one once
    /// for each recipient could outlast the job, and repeated wrong logins can lock an account.
    outage: Option<String>,
}

impl Mailer {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            waits: 0,
            outage: None,
        }
    }

    pub async fn send(&mut self, account: &MailAccount, edition: &Edition<'_>) -> Result<()> {
        if let Some(outage) = &self.outage {
            bail!("{outage}");
        }
        let transport = transport(account)?;
        let message = message(account, edition)?;
        loop {
            let sending = transport.send(message.clone());
            let Ok(result) = tokio::time::timeout(TIME_LIMIT, sending).await else {
                let cause = format!("no reply within {}", span(TIME_LIMIT));
                self.outage = Some(cause.clone());
                bail!(cause);
            };
            let Err(error) = result else {
                self.waits = 0;
                return Ok(());
            };
            if may_pass(&error)
                && let Some(wait) = RETRY_WAITS.get(self.waits)
            {
                log(&format!(
                    "the mail server did not take a mail; trying again in {}",
                    span(*wait)
                ));
                self.waits += 1;
                self.clock.sleep(*wait).await;
                continue;
            }
            // Only the error's text is passed on, since it has its causes in it already.
            let cause = error.to_string();
            if is_outage(&error) {
                self.outage = Some(cause.clone());
            }
            return Err(anyhow!(cause));
        }
    }
}

/// Whether another try may succeed: the server gave a 4xx code, which asks for one, or the connection failed.
fn may_pass(error: &lettre::transport::smtp::Error) -> bool {
    !error.is_permanent() && !error.is_client() && !error.is_tls()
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
