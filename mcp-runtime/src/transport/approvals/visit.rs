//! Does what one request asks, once it has passed the guards.

use std::net::IpAddr;

use http::header::ALLOW;
use http::request::Parts;
use http::{Method, StatusCode};

use super::cookie;
use super::media::Posted;
use super::origin::Sender;
use super::target::{ApprovalPath, Links};
use super::view::{PageError, ProblemKind, RequestView, SignInForm, View, Viewer};
use crate::auth::Denied;
use crate::call::{ApprovalRequest, ApproverApi, ApproverError, Decision};
use crate::running::Generation;
use crate::transport::http::{Rejection, challenge, form};
use crate::transport::page::{self, session};

pub(super) struct ApprovalsVisit<'a> {
    pub generation: &'a Generation,
    pub approvals: ApproverApi<'a>,
    pub parts: &'a Parts,
    pub address: Option<IpAddr>,
    pub sender: Sender,
    pub target: ApprovalPath<'a>,
    pub page_secret: Option<String>,
}

impl ApprovalsVisit<'_> {
    pub(super) async fn answer(&self, body: &[u8]) -> View {
        let outcome = match (&self.parts.method, self.target) {
            _ if self.wants_page() && session::is_first_request(self.parts) && self.has_cookie() => {
                Ok(View::Loading)
            }
            (&Method::GET | &Method::HEAD, ApprovalPath::History) => self.history().await,
            (&Method::GET | &Method::HEAD, ApprovalPath::List) => self.list().await,
            (&Method::GET | &Method::HEAD, ApprovalPath::Request(id)) => self.show(id).await,
            // A person gets here by reloading the page of a sign-in that failed.
            (&Method::GET | &Method::HEAD, ApprovalPath::SignIn | ApprovalPath::SignOut) => {
                Ok(View::Redirect { location: self.links().list(), set_cookie: None })
            }
            (&Method::POST, ApprovalPath::Request(id)) => self.decide(id, body).await,
            // There, no key that can call a tool opens a page.
            (&Method::POST, ApprovalPath::SignIn)
                if self.generation.config().access.auth.sign_in().is_some() =>
            {
                Ok(View::Redirect { location: self.links().list(), set_cookie: None })
            }
            (&Method::POST, ApprovalPath::SignIn) => self.sign_in(body).await,
            (&Method::POST, ApprovalPath::SignOut) => self.sign_out(body),
            (_, ApprovalPath::List | ApprovalPath::History) => Err(wrong_method("GET, HEAD")),
            (_, ApprovalPath::Request(_) | ApprovalPath::SignIn | ApprovalPath::SignOut) => {
                Err(wrong_method("GET, HEAD, POST"))
            }
        };
        outcome.unwrap_or_else(View::from)
    }

    async fn list(&self) -> Result<View, PageError> {
        let visitor = self.identify("").await?;
        let requests = self.approvals.waiting(&visitor.caller).await.map_err(met_by(&visitor))?;
        let mut past = None;
        if self.wants_page() {
            past = Some(self.approvals.past(&visitor.caller, None).await.map_err(met_by(&visitor))?);
        }
        Ok(View::List { visitor, requests, past })
    }

    async fn history(&self) -> Result<View, PageError> {
        let visitor = self.identify("").await?;
        let before = form::values(self.parts.uri.query().unwrap_or_default(), "before").next();
        let past = self.approvals.past(&visitor.caller, before.as_deref()).await.map_err(met_by(&visitor))?;
        Ok(View::History { visitor, past })
    }

    async fn show(&self, id: &str) -> Result<View, PageError> {
        let visitor = self.identify(id).await?;
        let request = self.approvals.get(&visitor.caller, id).await.map_err(met_by(&visitor))?;
        self.view_of(request, visitor).await.map(View::Request)
    }

    async fn decide(&self, id: &str, body: &[u8]) -> Result<View, PageError> {
        let visitor = self.identify(id).await?;
        let posted = self.posted(body)?;
        let request = self.approvals.get(&visitor.caller, id).await.map_err(met_by(&visitor))?;
        let decision = posted.decision(request.form.as_deref())?;
        match (self.approvals.decide(&visitor.caller, id, decision.clone()).await, posted) {
            (Ok(_), Posted::Form(_)) => {
                Ok(View::Redirect { location: self.links().request(id), set_cookie: None })
            }
            (Ok(decided), Posted::Json(_)) => self.view_of(decided, visitor).await.map(View::Request),
            (
                Err(
                    rejection @ (ApproverError::AlreadyDecided
                    | ApproverError::Ended
                    | ApproverError::InvalidAnswer),
                ),
                _,
            ) => {
                let request = self.approvals.get(&visitor.caller, id).await.map_err(met_by(&visitor))?;
                let mut view = self.view_of(request, visitor).await?;
                view.rejection = Some(rejection);
                view.typed = if let Decision::Approve(answer) = decision { Some(answer) } else { None };
                Ok(View::Request(view))
            }
            (Err(error), _) => Err(met_by(&visitor)(error)),
        }
    }

    async fn sign_in(&self, body: &[u8]) -> Result<View, PageError> {
        let posted = self.posted(body)?;
        let Some(key) = posted.field("key") else {
            let reason = "the form has no `key`; a program sends its key as `Authorization: Bearer ...`";
            return Err(Rejection::new(StatusCode::BAD_REQUEST, reason).into());
        };
        let key = key.trim();
        let next = posted.field("next").unwrap_or_default();
        let holder = self.generation.authenticator.check_key(key, self.address).await;
        let holder = holder.map_err(|denied| self.ask_to_sign_in(&denied, &next))?;
        if let Some(scope) =
            self.generation.config().writes.approver_scope().filter(|scope| !holder.has_scope(scope))
        {
            let reason = format!("this key cannot approve, as it lacks the scope `{scope}`");
            return Err(PageError {
                kind: ProblemKind::SignInNeeded {
                    form: Some(SignInForm { next, was_tried: true }),
                    has_answered: false,
                },
                rejection: Rejection::new(StatusCode::FORBIDDEN, reason),
                visitor: None,
            });
        }
        Ok(View::SignedIn {
            session: cookie::remember(self.generation, self.parts, key),
            next: self.links().request(&next),
        })
    }

    fn sign_out(&self, body: &[u8]) -> Result<View, PageError> {
        self.posted(body)?;
        let set_cookie = Some(cookie::forget(self.generation, self.parts));
        Ok(View::Redirect { location: self.links().list(), set_cookie })
    }

    /// Who is there: by the deployment's `auth`, and by our cookie if the request has no credential
    /// for that. `next` is the id of the request that they have come for, if any.
    async fn identify(&self, next: &str) -> Result<Viewer, PageError> {
        let authenticator = &self.generation.authenticator;
        #[cfg(feature = "oauth")]
        if let Some(sign_in) =
            authenticator.sign_in().filter(|_| !self.parts.headers.contains_key(http::header::AUTHORIZATION))
        {
            let visitor = sign_in.visitor(self.parts, self.page_secret.as_deref()).await;
            let Some(visitor) = visitor.map_err(|error| Rejection::new(error.status, error.description))?
            else {
                let kind = ProblemKind::SignInAt {
                    url: sign_in.sign_in_url(&format!("approvals/{next}")),
                    has_answered: self.is_decision(),
                };
                return Err(PageError { kind, ..self.ask_to_sign_in(&Denied::Missing, next) });
            };
            return Ok(Viewer { page_secret: visitor.page_secret, caller: visitor.caller });
        }
        let identified = authenticator
            .identify(self.generation.config(), &self.parts.headers, &self.parts.extensions, self.address)
            .await;
        let visitor = match (
            identified,
            cookie::remembered_key(self.generation, self.parts, self.page_secret.as_deref()),
        ) {
            (Err(Denied::Missing), Some(hash))
                if self.generation.config().access.auth.sign_in().is_none() =>
            {
                let holder = authenticator.check_remembered_key(&hash).await;
                holder.map(|caller| Viewer { caller, page_secret: self.page_secret.clone() })
            }
            (identified, _) => identified.map(|caller| Viewer { caller, page_secret: None }),
        };
        visitor.map_err(|denied| self.ask_to_sign_in(&denied, next))
    }

    fn ask_to_sign_in(&self, denied: &Denied, next: &str) -> PageError {
        let rejection = challenge::refuse(&self.generation.pipeline.table, denied);
        let was_tried = match denied {
            Denied::Missing => false,
            Denied::Invalid(_) | Denied::Throttled(_) => true,
            Denied::Unavailable => return rejection.into(),
        };
        let keys = self.generation.config().access.auth.keys();
        let form = keys.map(|_| SignInForm { next: next.to_owned(), was_tried });
        PageError {
            kind: ProblemKind::SignInNeeded { form, has_answered: self.is_decision() },
            rejection,
            visitor: None,
        }
    }

    async fn view_of(
        &self,
        request: ApprovalRequest,
        visitor: Viewer,
    ) -> Result<Box<RequestView>, PageError> {
        let obstacle = self.approvals.may_decide(&visitor.caller, &request).err();
        let full = if self.wants_page() {
            self.approvals.in_full(&visitor.caller, request).await.map_err(met_by(&visitor))?
        } else {
            request.into()
        };
        Ok(Box::new(RequestView { visitor, full, obstacle, rejection: None, typed: None }))
    }

    fn has_cookie(&self) -> bool {
        #[cfg(feature = "oauth")]
        if let Some(sign_in) = self.generation.authenticator.sign_in() {
            return sign_in.has_session_cookie(&self.parts.headers);
        }
        cookie::is_sent(self.generation, self.parts)
    }

    fn is_decision(&self) -> bool {
        self.parts.method == Method::POST && matches!(self.target, ApprovalPath::Request(_))
    }

    fn wants_page(&self) -> bool {
        page::is_wanted(&self.parts.headers)
    }

    fn posted<'b>(&self, body: &'b [u8]) -> Result<Posted<'b>, Rejection> {
        Posted::new(&self.parts.headers, body, matches!(self.sender, Sender::OwnPage))
    }

    fn links(&self) -> Links {
        Links::at(&self.generation.config().network.path, self.parts.uri.path())
    }
}

/// Makes a problem whose page still says who is signed in.
fn met_by<E: Into<PageError>>(visitor: &Viewer) -> impl FnOnce(E) -> PageError {
    |error| PageError { visitor: Some(visitor.clone().into()), ..error.into() }
}

fn wrong_method(allowed: &str) -> PageError {
    let reason = format!("this path takes {allowed}");
    Rejection::new(StatusCode::METHOD_NOT_ALLOWED, reason).with(ALLOW, allowed).into()
}
