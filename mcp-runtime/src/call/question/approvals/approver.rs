//! The approver's side of an approval: what waits, a decision on it, and what was decided earlier.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use super::details::Details;
use super::history::Decisions;
use super::outcome::ApprovalUse;
use super::records::{Approvals, StoredRequest};
use super::request::{ApprovalRequest, ApprovalStatus};
use crate::api::caller::Caller;
use crate::call::question::from_now;
use crate::call::record::Recorder;
use crate::config::approvals::ApprovalsConfig;
use crate::deployment::operation::Operation;
use crate::schema::Map;
use crate::store::Unavailable;

/// The most requests in a list, and how many of them are read from the store at once.
const MAX_LISTED: usize = 200;
const READS_AT_ONCE: usize = 16;

/// How many past decisions make a page.
const PAGE_LENGTH: usize = 20;

/// How long an approver waits for the store to take a decision, and how often that is tried.
const TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct ApproverApi<'a> {
    pub(in crate::call) requests: &'a Arc<Approvals>,
    pub(in crate::call) config: &'a ApprovalsConfig,
    pub(in crate::call) tools: &'a [Arc<Operation>],
    pub(in crate::call) recorder: &'a Arc<Recorder>,
    /// A shutdown waits for what is tracked here.
    pub(in crate::call) in_flight: &'a TaskTracker,
}

#[derive(Clone)]
pub(crate) enum Decision {
    /// With the answer to the request's form, which is empty if it has none.
    Approve(Map),
    Decline,
}

/// One page of them, newest first.
pub(crate) struct PastDecisions {
    pub requests: Vec<ApprovalRequest>,
    /// What to give as `before` for the next page, if there is one.
    pub next: Option<String>,
}

/// A request, with all that a person needs to decide it.
pub(crate) struct RequestInFull {
    pub request: ApprovalRequest,
    pub details: Details,
    /// The other decisions on the same call, whatever its idempotency key, newest first.
    pub same_call: Vec<ApprovalRequest>,
    /// The id of a later request of the same call, if that waits for a decision.
    pub follow_up: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ApproverError {
    NotApprover,
    /// Also for a request of another tenant.
    NotFound,
    OwnRequest,
    AlreadyDecided,
    /// It has expired, or was replaced or withdrawn.
    Ended,
    InvalidAnswer,
    Unavailable,
    /// The store has not answered, and the decision is still on its way there.
    Unconfirmed,
}

impl ApproverApi<'_> {
    /// The pending requests that this caller may see, oldest first.
    pub(crate) async fn waiting(&self, approver: &Caller) -> Result<Vec<ApprovalRequest>, ApproverError> {
        self.check_scope(approver)?;
        let entries = self.requests.lists.entries(approver, !self.config.is_approver(approver)).await?;
        let read: Vec<Option<StoredRequest>> = stream::iter(entries.into_iter().take(MAX_LISTED))
            .map(|entry| async move { self.requests.read(&entry.call_name).await })
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;
        let requests =
            read.into_iter().flatten().filter_map(|stored| self.as_seen_by(approver, stored.request));
        Ok(requests.filter(|request| request.status == ApprovalStatus::Pending).collect())
    }

    /// The decided requests that this caller may see. A page begins after the one with the id `before`.
    pub(crate) async fn past(
        &self,
        approver: &Caller,
        before: Option<&str>,
    ) -> Result<PastDecisions, ApproverError> {
        self.check_scope(approver)?;
        let is_approver = self.config.is_approver(approver);
        let list = if is_approver { Decisions::Tenant(approver) } else { Decisions::Caller(approver) };
        let all = self.requests.history.decided(list).await?;
        let start =
            before.map_or(0, |before| all.iter().position(|id| id == before).map_or(all.len(), |at| at + 1));
        let (page, rest) = all[start..].split_at(PAGE_LENGTH.min(all.len() - start));
        let requests = self.look_up(approver, page).await?;
        // Those that follow a page of expired ones are older still.
        let next = page.last().filter(|_| !rest.is_empty() && !requests.is_empty()).cloned();
        Ok(PastDecisions { requests, next })
    }

    pub(crate) async fn get(&self, approver: &Caller, id: &str) -> Result<ApprovalRequest, ApproverError> {
        self.check_scope(approver)?;
        let request = self.requests.look_up(id).await?;
        request.and_then(|request| self.as_seen_by(approver, request)).ok_or(ApproverError::NotFound)
    }

    /// `request` is one that this caller has been given.
    pub(crate) async fn in_full(
        &self,
        approver: &Caller,
        request: ApprovalRequest,
    ) -> Result<RequestInFull, ApproverError> {
        let history = &self.requests.history;
        let mut details = history.details(&request.id).await?.unwrap_or_else(|| Details {
            arguments: request.arguments.clone(),
            preview: request.preview.as_ref().map(|preview| preview.result.clone()),
            ..Details::default()
        });
        details.preview = details.preview.filter(|_| request.preview.is_some());
        let mut others = match &request.action_name {
            Some(name) => history.decided(Decisions::Call(name)).await?,
            None => Vec::new(),
        };
        others.retain(|id| *id != request.id);
        let mut same_call = self.look_up(approver, &others).await?;
        // The steps of its own execution are among its answers.
        same_call.retain(|other| other.execution.is_none() || other.execution != request.execution);
        let latest = self.requests.latest(&request).await?.map(|stored| stored.request);
        let follow_up =
            latest.filter(|latest| latest.status == ApprovalStatus::Pending).map(|latest| latest.id);
        Ok(RequestInFull { request, details, same_call, follow_up })
    }

    async fn look_up(&self, approver: &Caller, ids: &[String]) -> Result<Vec<ApprovalRequest>, Unavailable> {
        let found = try_join_all(ids.iter().map(|id| self.requests.look_up(id))).await?;
        Ok(found.into_iter().flatten().filter_map(|request| self.as_seen_by(approver, request)).collect())
    }

    /// Whether this caller is one who may decide the request, whatever its status.
    pub(crate) fn may_decide(
        &self,
        approver: &Caller,
        request: &ApprovalRequest,
    ) -> Result<(), ApproverError> {
        self.check_scope(approver)?;
        // With sign-in, a credential that could call a tool does not pass for the person.
        let is_the_person = approver.is_person() || !self.config.by_own_person;
        if approver.subject() == request.subject && !(request.is_open_to_its_subject && is_the_person) {
            return Err(ApproverError::OwnRequest);
        }
        Ok(())
    }

    /// The first decision stands. To send the same one again is no error, and changes nothing.
    pub(crate) async fn decide(
        &self,
        approver: &Caller,
        id: &str,
        decision: Decision,
    ) -> Result<ApprovalRequest, ApproverError> {
        let shown = self.get(approver, id).await?;
        self.may_decide(approver, &shown)?;
        let stored = self.requests.current(id).await?.filter(|_| shown.status != ApprovalStatus::Withdrawn);
        let stored = stored.ok_or(ApproverError::Ended)?;
        if stored.request.status == ApprovalStatus::Pending {
            self.store_decision(approver, stored, &decision).await?;
        }
        let request = self.get(approver, id).await?;
        match (request.status, decision) {
            (ApprovalStatus::Declined, Decision::Decline) => Ok(request),
            (ApprovalStatus::Approved | ApprovalStatus::Used, Decision::Approve(answer))
                if request.answer.as_ref().is_none_or(|given| *given == answer) =>
            {
                Ok(request)
            }
            (ApprovalStatus::Approved | ApprovalStatus::Used | ApprovalStatus::Declined, _) => {
                Err(ApproverError::AlreadyDecided)
            }
            (ApprovalStatus::Replaced | ApprovalStatus::Withdrawn | ApprovalStatus::Expired, _) => {
                Err(ApproverError::Ended)
            }
            (ApprovalStatus::Pending, _) => Err(ApproverError::Unavailable),
        }
    }

    /// It also succeeds if another decision was faster.
    async fn store_decision(
        &self,
        approver: &Caller,
        StoredRequest { mut request, text }: StoredRequest,
        decision: &Decision,
    ) -> Result<(), ApproverError> {
        (request.status, request.answer) = match (decision, &request.form) {
            (Decision::Decline, _) => (ApprovalStatus::Declined, None),
            (Decision::Approve(answer), None) if answer.is_empty() => (ApprovalStatus::Approved, None),
            (Decision::Approve(answer), Some(form)) if form.errors(answer).is_empty() => {
                (ApprovalStatus::Approved, Some(answer.clone()))
            }
            (Decision::Approve(_), _) => return Err(ApproverError::InvalidAnswer),
        };
        if !self.recorder.can_record().await {
            return Err(ApproverError::Unavailable);
        }
        request.decided_by = Some(approver.subject().to_owned());
        request.decider_name = Some(approver.known_as().to_owned());
        request.decided = Some(Timestamp::now());
        request.expires = from_now(self.config.ttl);
        request.keep = self.config.keep;
        let requests = self.requests.clone();
        let recorder = self.recorder.clone();
        let unsaved = UnsavedDecision { requests, recorder, approver: approver.clone(), request };
        // It has a task of its own, so that an approver who hangs up cannot leave it out of the log.
        let saved = self.in_flight.spawn(unsaved.save(text, self.config.ttl));
        Ok(timeout(TIMEOUT, saved).await.ok().and_then(Result::ok).ok_or(ApproverError::Unconfirmed)??)
    }

    /// `None` if it is not theirs to see. A person who is no approver sees only the calls of their own agents.
    fn as_seen_by(&self, approver: &Caller, mut request: ApprovalRequest) -> Option<ApprovalRequest> {
        // If its tool has been renamed, it can be any.
        let own = self.tools.iter().position(|tool| tool.name() == request.tool);
        let tools = own.map_or(self.tools, |at| &self.tools[at..=at]);
        if tools.iter().any(|tool| !tool.output.hidden.written.is_subset(&request.hidden)) {
            request.forget_results();
        }
        let may_see = request.tenant.as_deref() == approver.tenant()
            && (self.config.is_approver(approver) || request.subject == approver.subject());
        may_see.then_some(request)
    }

    fn check_scope(&self, approver: &Caller) -> Result<(), ApproverError> {
        if approver.is_person() || self.config.is_approver(approver) {
            Ok(())
        } else {
            Err(ApproverError::NotApprover)
        }
    }
}

/// A decision on its way to the store and the audit log.
struct UnsavedDecision {
    requests: Arc<Approvals>,
    recorder: Arc<Recorder>,
    approver: Caller,
    /// As it is once it is decided.
    request: ApprovalRequest,
}

impl UnsavedDecision {
    /// It changes nothing if the request's record no longer has the text `pending`.
    async fn save(self, pending: String, ttl: Duration) -> Result<(), Unavailable> {
        let Self { requests, recorder, approver, request } = self;
        let deadline = Instant::now() + ttl;
        // A write whose answer was lost may have taken effect, and the same write again finds that out.
        let mut was_unanswered = false;
        let is_stored = loop {
            match requests.write(&request, Some(&pending), ttl).await {
                // An earlier attempt's yes can have been used since, and its request replaced by the next.
                Ok(false) if was_unanswered => {
                    if let Ok(used) = requests.use_of(&request.id).await {
                        break matches!(used, Some(ApprovalUse::Ran { decided_by, .. }) if decided_by == request.decided_by && request.status == ApprovalStatus::Approved);
                    }
                }
                Err(Unavailable::Down) if Instant::now() < deadline => was_unanswered = true,
                answered => break answered?,
            }
            sleep(RETRY_EVERY).await;
        };
        if is_stored {
            recorder.decision(&approver, &request.tool, request.status.name(), &request.note());
            recorder.await_written().await;
            // The decision stands even if this fails, as an entry only says where to look.
            requests.lists.remove(&request.asker(), request.call_name(), request.earlier_uses).await.ok();
            while requests.history.add_decision(&request, &approver).await.is_err()
                && Instant::now() < deadline
            {
                sleep(RETRY_EVERY).await;
            }
        }
        Ok(())
    }
}

impl From<bool> for Decision {
    fn from(approve: bool) -> Self {
        if approve { Self::Approve(Map::new()) } else { Self::Decline }
    }
}

/// For a reader that needs none of the rest.
impl From<ApprovalRequest> for RequestInFull {
    fn from(request: ApprovalRequest) -> Self {
        Self { request, details: Details::default(), same_call: Vec::new(), follow_up: None }
    }
}

impl From<Unavailable> for ApproverError {
    fn from(_: Unavailable) -> Self {
        Self::Unavailable
    }
}

impl Display for ApproverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotApprover => "Your credential does not have the scope that approvers need.",
            Self::NotFound => "There is no such request, or it is no longer kept.",
            Self::OwnRequest => "This request is your own, and somebody else has to decide it.",
            Self::AlreadyDecided => "This request has already been decided the other way.",
            Self::Ended => "This request had already ended, so your answer has changed nothing.",
            Self::InvalidAnswer => "The answer does not fit the request's form, and was not saved.",
            Self::Unconfirmed => {
                "The server's store is not answering, and your decision may already hold. The server goes on \
                 trying to save it. Open this request again later to see."
            }
            Self::Unavailable => "The server's store or its audit log is not available. Try again later.",
        })
    }
}
