//! Has a model's reply reviewed, and makes an answer or a refusal of it.

use bytes::Bytes;
use http::{StatusCode, header};

use guard_core::quota::decide::Refusal;
use guard_wire::answer::{Review, Standard, Worth};
use guard_wire::classify::body::BodyJudge;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::tokens::Tokens;
use guard_wire::translate::reply::{ReplyFault, ReplyPlan};
use guard_wire::tuning;
use guard_wire::tuning::Rejected;

use super::exchange::{Caller, Outgoing, Refused};
use super::reply::WholeReply;
use super::spool::Spooled;
use super::{decode, reply};

pub struct Judged {
    /// An answer comes with its decoded body, if that could be read.
    pub result: Result<(WholeReply, Option<Bytes>), Refused>,
    pub tokens: Option<Tokens>,
    pub is_cut: bool,
}

impl From<Refused> for Judged {
    fn from(refusal: Refused) -> Self {
        Self {
            result: Err(refusal),
            tokens: None,
            is_cut: false,
        }
    }
}

pub fn whole(caller: &Caller, standard: Standard, mut reply: WholeReply) -> Judged {
    // A 202 promises an answer later, unless it is a page.
    let is_page = reply
        .headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    let is_answer = reply.status.is_success() && (reply.status != StatusCode::ACCEPTED || is_page);
    let (review, decoded) =
        match is_answer.then(|| decode::whole(&reply.headers, &reply.body.load())) {
            Some(Ok(decoded)) => {
                let mut judge = BodyJudge::default();
                judge.push(&decoded);
                (
                    standard.review(judge, Some(&decoded), &reply.headers, caller.clock.now()),
                    decoded,
                )
            }
            Some(Err(error)) if decode::is_damage(&error) => (undecodable(), Bytes::new()),
            _ => {
                return Judged {
                    result: caller.judge(reply),
                    tokens: None,
                    is_cut: false,
                };
            }
        };
    let Review {
        fault,
        worth,
        is_cut,
        tokens,
        repaired,
    } = review;
    let decoded = repaired.map(Bytes::from).map_or(decoded, |repaired| {
        reply.headers.remove(header::CONTENT_ENCODING);
        reply.body = Spooled::of(&repaired);
        repaired
    });
    let result = match fault {
        None => Ok((reply, Some(decoded))),
        Some((diagnosis, event)) => {
            let status = diagnosis.status.map(|status| {
                if status == 200 {
                    reply.status.as_u16()
                } else {
                    status
                }
            });
            let shows_event = standard.streamed || diagnosis.class.is_bad_answer();
            let error = if shows_event {
                event.into()
            } else {
                String::from_utf8_lossy(&decoded)
            };
            Err(Refusal {
                failure: caller.failure(
                    Diagnosis {
                        status,
                        ..diagnosis
                    },
                    &error,
                ),
                reply: reply.into(),
                worth,
            })
        }
    };
    Judged {
        result,
        tokens,
        is_cut,
    }
}

impl Judged {
    /// With a 2xx in the client's dialect. An error stays as it came, since requests of other dialects may be given it.
    pub fn translated(mut self, caller: &Caller, plan: &ReplyPlan) -> Self {
        let translate = |reply: &WholeReply| {
            let body = plan.translate(
                &decode::whole(&reply.headers, &reply.body.load()).unwrap_or_default(),
            )?;
            // The headers tell of the provider's limits.
            let mut headers = reply.headers.clone();
            headers.remove(header::CONTENT_ENCODING);
            headers.extend(reply::typed(plan.content_type()));
            Ok((
                WholeReply {
                    status: StatusCode::OK,
                    headers,
                    body: Spooled::of(&body),
                },
                Some(body.into()),
            ))
        };
        self.result = match self.result {
            Ok((reply, _)) => translate(&reply).map_err(|ReplyFault { message, .. }| {
                caller.refuse(StatusCode::BAD_GATEWAY, Class::Malformed, &message)
            }),
            Err(refusal) if refusal.reply.status.is_success() => {
                Err(match translate(&refusal.reply) {
                    Ok((reply, _)) => Refusal {
                        reply: reply.into(),
                        ..refusal
                    },
                    Err(ReplyFault { status, message }) => {
                        let reply = WholeReply::error(plan.client, status, &message).into();
                        Refusal {
                            reply,
                            worth: Worth::Nothing,
                            ..refusal
                        }
                    }
                })
            }
            refused => refused,
        };
        self
    }
}

/// The change to `sent` that may get it past this refusal.
pub fn rejected(
    sent: &Outgoing,
    Diagnosis { class, message, .. }: &Diagnosis,
    standard: Standard,
) -> Option<Rejected> {
    let room = || {
        standard
            .is_substitute
            .then(|| tuning::find_room(sent.dialect, &sent.body.load(), message))
            .flatten()
    };
    match class {
        Class::BadParameter => tuning::find(sent.dialect, &sent.body.load(), message).or_else(room),
        Class::TooLarge => room(),
        _ => None,
    }
}

pub fn undecodable() -> Review {
    malformed("The reply is not in the content encoding that it names.".to_owned())
}

pub fn malformed(message: String) -> Review {
    let diagnosis = Diagnosis {
        class: Class::Malformed,
        status: Some(200),
        message,
        ..Diagnosis::default()
    };
    Review {
        fault: Some((diagnosis, String::new())),
        ..Review::default()
    }
}
