//! What a request has led to, before it is written as a page or as JSON.

use http::StatusCode;
use http::header::RETRY_AFTER;

use crate::api::caller::Caller;
use crate::auth::cookie::NewSession;
use crate::call::{ApprovalRequest, ApproverError, PastDecisions, RequestInFull};
use crate::schema::Map;
use crate::transport::http::Rejection;

pub(super) enum View {
    /// Only a page has `past`.
    List {
        visitor: Viewer,
        requests: Vec<ApprovalRequest>,
        past: Option<PastDecisions>,
    },
    History {
        visitor: Viewer,
        past: PastDecisions,
    },
    Request(Box<RequestView>),
    /// The browser has sent its cookie, and is to come again with its page secret.
    Loading,
    /// `next` is the address to go on to.
    SignedIn {
        session: NewSession,
        next: String,
    },
    /// Sends a browser on after a form, so that reloading the page sends nothing again.
    Redirect {
        location: String,
        set_cookie: Option<String>,
    },
    Problem(PageError),
}

pub(super) struct RequestView {
    pub visitor: Viewer,
    pub full: RequestInFull,
    /// Why this visitor cannot decide the request.
    pub obstacle: Option<ApproverError>,
    /// Why the decision that they have just sent was not taken.
    pub rejection: Option<ApproverError>,
    /// Their answer to the request's form, if that is why.
    pub typed: Option<Map>,
}

/// Who is signed in.
#[derive(Clone)]
pub(super) struct Viewer {
    pub caller: Caller,
    /// Present if it is by a session of ours, which is the only kind that these pages can end.
    pub page_secret: Option<String>,
}

/// Why a request was not served.
pub(super) struct PageError {
    pub kind: ProblemKind,
    pub rejection: Rejection,
    pub visitor: Option<Box<Viewer>>,
}

/// With `has_answered`, the request was a decision, and the person must learn that it is lost.
pub(super) enum ProblemKind {
    /// Nobody is signed in. There is a form where the deployment takes API keys.
    SignInNeeded {
        form: Option<SignInForm>,
        has_answered: bool,
    },
    /// Nobody is signed in, and a person does that at this URL.
    #[cfg_attr(not(feature = "oauth"), expect(dead_code))]
    SignInAt {
        url: String,
        has_answered: bool,
    },
    Approver(ApproverError),
    /// The request is malformed, or has not passed a guard.
    Refused,
}

pub(super) struct SignInForm {
    /// The id of the request to show afterwards, or else the empty text.
    pub next: String,
    /// Whether a key was tried, so that the refusal's reason is about it.
    pub was_tried: bool,
}

impl From<Rejection> for PageError {
    fn from(rejection: Rejection) -> Self {
        Self { kind: ProblemKind::Refused, rejection, visitor: None }
    }
}

impl From<ApproverError> for PageError {
    fn from(error: ApproverError) -> Self {
        let rejection = |status| Rejection::new(status, error.to_string());
        let rejection = match error {
            ApproverError::InvalidAnswer => rejection(StatusCode::BAD_REQUEST),
            ApproverError::NotApprover | ApproverError::OwnRequest => rejection(StatusCode::FORBIDDEN),
            ApproverError::NotFound | ApproverError::Ended => rejection(StatusCode::NOT_FOUND),
            ApproverError::AlreadyDecided => rejection(StatusCode::CONFLICT),
            ApproverError::Unavailable | ApproverError::Unconfirmed => {
                rejection(StatusCode::SERVICE_UNAVAILABLE).with(RETRY_AFTER, "10")
            }
        };
        Self { kind: ProblemKind::Approver(error), rejection, visitor: None }
    }
}

impl From<PageError> for View {
    fn from(problem: PageError) -> Self {
        Self::Problem(problem)
    }
}
