//! Decides whether a model's whole reply is an answer or a refusal, so that the relay, which is the loop that retries a
//! request and falls back to other models, knows whether to try again.
//!
//! A refusal is a provider's error reply. A 200 whose answer is empty, cut off or malformed counts as one too. The
//! rules are in `guard_wire::answer`, where a `Standard` says what this request's answer is held to.

use bytes::Bytes;
use http::{StatusCode, header};

use guard_core::quota::attempts::Refusal;
use guard_core::quota::failure::Failure;
use guard_wire::answer::{Review, Standard, Worth};
use guard_wire::classify::body::BodyJudge;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::remark::Remark;
use guard_wire::tokens::Tokens;
use guard_wire::translate::reply::{ReplyFault, ReplyPlan};
use guard_wire::tuning;
use guard_wire::tuning::{Complaint, Rejected};

use super::exchange::{Caller, Refused};
use super::outgoing::Outgoing;
use super::reply::WholeReply;
use super::spool::Spooled;
use super::{decode, reply};

/// The verdict on one reply.
pub struct Judged {
    /// An answer comes with its decoded body, if that could be read.
    pub result: Result<(WholeReply, Option<Bytes>), Refused>,
    pub tokens: Option<Tokens>,
    /// Whether the answer stopped early, such as at the limit on output tokens.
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

/// Judges a reply that has been read to its end. `decoded` is its decoded body, if that is at hand.
pub fn whole(
    caller: &Caller,
    standard: &Standard,
    mut reply: WholeReply,
    decoded: Option<Bytes>,
) -> Judged {
    if reply.status.is_redirection() && !reply.headers.contains_key(header::LOCATION) {
        return leads_nowhere(caller, reply).into();
    }
    let Some((review, mut decoded)) = review_answer(caller, standard, &reply, decoded) else {
        return Judged {
            result: caller.judge(reply),
            tokens: None,
            is_cut: false,
        };
    };
    if let Some(repaired) = review.repaired {
        reply.headers.remove(header::CONTENT_ENCODING);
        reply.body = Spooled::of(&repaired);
        decoded = Bytes::from(repaired);
    }
    let result = match review.fault {
        None => Ok((reply, Some(decoded))),
        Some((mut diagnosis, event)) => {
            // The review is not given the status, and says 200 for any kind of success.
            if diagnosis.status == Some(200) {
                diagnosis.status = Some(reply.status.as_u16());
            }
            // For a stream or a bad answer, only the part that shows the fault (`event`) is recorded, not the whole
            // body.
            let shows_event = standard.streamed || diagnosis.class.is_bad_answer();
            let error = if shows_event {
                event.into()
            } else {
                String::from_utf8_lossy(&decoded)
            };
            Err(Refusal {
                failure: caller.failure(diagnosis, &error),
                reply: reply.into(),
                worth: review.worth,
            })
        }
    };
    Judged {
        result,
        tokens: review.tokens,
        is_cut: review.is_cut,
    }
}

/// A redirect that gives no address is a refusal, since no client can follow it.
fn leads_nowhere(caller: &Caller, reply: WholeReply) -> Refused {
    let diagnosis = Diagnosis {
        status: Some(reply.status.as_u16()),
        ..Diagnosis::found(Class::Other, Remark::RedirectWithoutAddress)
    };
    let error = diagnosis.message_for_people();
    Refusal {
        reply: reply.into(),
        failure: caller.failure(diagnosis, &error),
        worth: Worth::Nothing,
    }
}

/// The review of the answer in `reply`, with the decoded body. `None` if its status promises no answer, or if the
/// gateway cannot decode a body that the client might.
fn review_answer(
    caller: &Caller,
    standard: &Standard,
    reply: &WholeReply,
    decoded: Option<Bytes>,
) -> Option<(Review, Bytes)> {
    // A 202 says that the answer comes later. A web page with that status is reviewed, and so found to be no answer.
    let comes_later = reply.status == StatusCode::ACCEPTED && !reply::is_web_page(&reply.headers);
    if !reply.status.is_success() || comes_later {
        return None;
    }
    let decoded = match decoded {
        Some(decoded) => Ok(decoded),
        None => decode::whole(&reply.headers, &reply.body.load()),
    };
    match decoded {
        Ok(decoded) => {
            let mut judge = BodyJudge::default();
            judge.push(&decoded);
            let review = standard.review(judge, Some(&decoded), &reply.headers, caller.clock.now());
            Some((review, decoded))
        }
        Err(error) if decode::is_damage(&error) => Some((undecodable(), Bytes::new())),
        Err(_) => None,
    }
}

impl Judged {
    /// Translates a 2xx reply into the client's dialect, which is the API format that it speaks. An error stays as it
    /// came, since it is remembered, and may later be given to requests of other dialects.
    pub fn translated(mut self, caller: &Caller, plan: &ReplyPlan) -> Self {
        self.result = match self.result {
            Ok((reply, _)) => match translate(&reply, plan) {
                Ok((reply, body)) => Ok((reply, Some(body))),
                Err(fault) => {
                    Err(caller.own_error(StatusCode::BAD_GATEWAY, Class::Malformed, fault.reason))
                }
            },
            Err(refusal) if refusal.reply.status.is_success() => {
                Err(translate_bad_answer(refusal, plan))
            }
            Err(refusal) => Err(refusal),
        };
        self
    }
}

/// The reply in the client's dialect, and a copy of its body for use as the decoded body.
fn translate(reply: &WholeReply, plan: &ReplyPlan) -> Result<(WholeReply, Bytes), ReplyFault> {
    let decoded = decode::whole(&reply.headers, &reply.body.load()).unwrap_or_default();
    let body = plan.translate(&decoded)?;
    // The provider's headers are kept, because its rate limits are read from them.
    let mut headers = reply.headers.clone();
    headers.remove(header::CONTENT_ENCODING);
    headers.extend(reply::typed(plan.content_type()));
    let translated = WholeReply {
        status: StatusCode::OK,
        headers,
        body: Spooled::of(&body),
    };
    Ok((translated, body.into()))
}

/// A bad answer is translated too, since the client gets it if no model does better.
fn translate_bad_answer(mut refusal: Refused, plan: &ReplyPlan) -> Refused {
    match translate(&refusal.reply, plan) {
        Ok((reply, _)) => refusal.reply = reply.into(),
        Err(ReplyFault { status, reason }) => {
            refusal.reply = WholeReply::error(plan.client, status, &reason.for_scripts()).into();
            refusal.worth = Worth::Nothing;
        }
    }
    refusal
}

/// The changes to `sent` that its refusal suggests, such as dropping `temperature`, the most promising first.
pub fn proposals(sent: &Outgoing, failure: &Failure, is_substitute: bool) -> Vec<Rejected> {
    let Diagnosis { class, message, .. } = &failure.diagnosis;
    // A router may answer a setting that none of its servers takes as if the model were missing.
    let may_name_setting = matches!(class, Class::BadParameter | Class::Other | Class::ModelGone);
    let mut proposals = Vec::new();
    if may_name_setting {
        let complaint = Complaint {
            message,
            error: &failure.error,
            is_about_a_setting: *class == Class::BadParameter,
            is_substitute,
        };
        proposals = tuning::find(sent.dialect, &sent.body.load(), &complaint);
    }
    // The user's script chose its limit on output tokens for the model that it was written for. So the limit is lowered
    // to fit the prompt only for a substitute, which is a model that the guard chose.
    if is_substitute && matches!(class, Class::BadParameter | Class::TooLarge) {
        proposals.extend(tuning::find_room(&sent.body.load(), message));
    }
    proposals
}

/// The review of a 200 whose compression is broken.
pub fn undecodable() -> Review {
    malformed(Remark::WrongEncoding)
}

/// The review of a 200 that is no answer, for this `reason`.
pub fn malformed(reason: Remark) -> Review {
    let diagnosis = Diagnosis {
        status: Some(200),
        ..Diagnosis::found(Class::Malformed, reason)
    };
    Review {
        fault: Some((diagnosis, String::new())),
        ..Review::default()
    }
}
