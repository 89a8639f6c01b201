//! Makes what a method is started with: its call, the yes that it needs, and its values.

use std::borrow::Cow;
use std::mem::{replace, take};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::{Passes, Pipeline};
use crate::api::ask::AskerSlot;
use crate::api::cancellation::Cancellation;
use crate::api::context::{AddedValues, Call};
use crate::api::generated::erased::{ApiObject, Erased};
use crate::api::generated::tool::Values;
use crate::api::progress::Progress;
use crate::api::writes::{ApprovedPreview, DryRun, IdempotencyKey};
use crate::call::admit::Permit;
use crate::call::decode::decode;
use crate::call::execution::Job;
use crate::call::failure::{Failure, Ran};
use crate::call::handler;
use crate::call::output::OutputOptions;
use crate::call::question::Approval;
use crate::call::question::declared::{self, Confirmation};
use crate::call::question::preview::Preview;
use crate::call::question::route;
use crate::call::question::state::RequestState;
use crate::call::request::Request;
use crate::call::step::{Admitted, StepContext, Stop};
use crate::call::transaction::OpenTransaction;
use crate::deployment::operation::Operation;
use crate::store::naming;

impl Pipeline {
    /// Gets the yes that a call needs before it starts, if it needs one, and the values for its method.
    pub(super) async fn confirm(
        &self,
        admitted: Admitted<'_>,
        state: Option<&RequestState>,
        passes: &mut Passes,
        object: ApiObject,
        values: Vec<Option<Erased>>,
    ) -> Result<(Values, Option<Approval>, Option<ApprovedPreview>), Stop> {
        let Admitted { context, call, .. } = admitted;
        let asked = state.and_then(RequestState::declared);
        if declared::question_of(admitted).is_none() && asked.is_none() {
            if !admitted.is_dry_run()
                && let Some(no) = route::declined_call(context, &admitted.hashes_without_key().sent).await?
            {
                return Err(Failure::declined(Some(no.note())).into());
            }
            self.count_call(context, passes).await?;
            return Ok((self.inject(context, call, object, values).await?, None, None));
        }
        let subject = admitted.subject();
        let confirmation = Confirmation::look(admitted, &subject, asked, &mut passes.approval_seen).await?;
        if !confirmation.was_asked() {
            self.count_call(context, passes).await?;
        }
        let mut preview = None;
        if confirmation.needs_preview() {
            preview = Some(self.dry_run(admitted, object.clone()).await?);
        }
        let approved = preview.as_ref().map(|preview| ApprovedPreview::new(preview.to_value()));
        if let Some(approved) = &approved {
            call.approved.get_or_init(|| approved.for_the_write());
        }
        // This comes first, so that nobody is asked about a call that an injected type refuses.
        let values = self.inject(context, call, object, values).await?;
        Ok((values, confirmation.conclude(preview.as_ref(), &admitted.hashes().sent).await?, approved))
    }

    /// The dry run of a tool with `preview`. It is a part of the call, and has no record of its own.
    async fn dry_run(&self, admitted: Admitted<'_>, object: ApiObject) -> Result<Preview, Failure> {
        let Admitted { context: StepContext { shared, config, operation, request, .. }, call, .. } = admitted;
        // The pass's own permit counts for it.
        let mut permit = shared.limiter.empty_permit(config, request);
        shared.limiter.allow_method(&config.limits, operation, &mut permit)?;
        let params = decode(operation, &config.ignore_arguments, request).await?.params;
        let added = AddedValues { dry_run: DryRun::new(true), ..params.added };
        let call = self.new_call(
            operation,
            request,
            &call.arguments,
            added,
            (call.headers.clone(), call.extensions.clone()),
        );
        let mut values = self.inject(admitted.context, &call, object, params.values).await?;
        let transaction = self.begin(operation, &call, &mut values).await?;
        let call = Arc::new(Call { progress: Progress::new(), ..call });
        let mut job = self.job(admitted.context, call, permit, transaction);
        job.sizes.is_preview = true;
        Preview::of(operation, job.run_in_request(values).await)
    }

    /// Completes the values of a method's parameters. A web handler's one value is its request.
    pub(super) async fn inject(
        &self,
        context: StepContext<'_>,
        call: &Call,
        object: ApiObject,
        mut values: Vec<Option<Erased>>,
    ) -> Result<Values, Failure> {
        let Some(handler) = &context.operation.handler else {
            return self.shared.hooks.inject(context.operation, call, object, values).await;
        };
        let service =
            self.service.as_ref().ok_or_else(|| Failure::hidden("the service was not built", Ran::No))?;
        let outgoing: Erased =
            Box::pin(handler::prepare(context, handler, service, call, &mut values)).await?;
        values.clear();
        values.push(Some(outgoing));
        Ok(Values { object, params: values.into_iter() })
    }

    /// Begins the method's transaction, if it takes one.
    pub(super) async fn begin(
        &self,
        operation: &Operation,
        call: &Call,
        values: &mut Values,
    ) -> Result<Option<OpenTransaction>, Failure> {
        match self.shared.hooks.providers.transaction_of(operation.declared.params) {
            Some(wanted) => Box::pin(OpenTransaction::begin(wanted, operation, call, values)).await.map(Some),
            None => Ok(None),
        }
    }

    /// Counts a new call against its tool's rate, once.
    pub(super) async fn count_call(
        &self,
        context: StepContext<'_>,
        passes: &mut Passes,
    ) -> Result<(), Failure> {
        if context.operation.policy.rate.is_none() || replace(&mut passes.is_counted_as_call, true) {
            return Ok(());
        }
        Box::pin(self.shared.limiter.count_call(context.operation, &context.request.caller)).await
    }

    pub(super) async fn before(&self, operation: &Operation, call: &Call) -> Result<ApiObject, Failure> {
        let object = self.objects.get(&operation.object);
        let object = object.ok_or_else(|| Failure::hidden("the API object was not built", Ran::No))?;
        self.shared.hooks.before(operation, call, &object.source).await
    }

    pub(super) fn job(
        &self,
        StepContext { operation, request, .. }: StepContext<'_>,
        call: Arc<Call>,
        permit: Permit,
        transaction: Option<OpenTransaction>,
    ) -> Box<Job> {
        Box::new(Job {
            shared: self.shared.clone(),
            operation: operation.clone(),
            call,
            permit: Some(permit),
            record: None,
            sizes: OutputOptions::of(
                &self.table.config.limits,
                request.abilities.downloads,
                self.shared.checks_results,
            ),
            started: None,
            approved: None,
            transaction,
        })
    }

    /// The call as interceptors and injected types see it.
    pub(super) fn describe(
        &self,
        operation: &Operation,
        request: &mut Request,
        arguments: &Arc<str>,
        added: AddedValues,
    ) -> Arc<Call> {
        let policy = &operation.policy;
        // A request that may make another pass needs these again.
        let may_wait = !operation.is_read()
            || policy.has_questions()
            || policy.long_running
            || request.responses.is_some();
        let parts = if may_wait {
            (request.headers.clone(), request.extensions.clone())
        } else {
            (take(&mut request.headers), take(&mut request.extensions))
        };
        Arc::new(self.new_call(operation, request, arguments, added, parts))
    }

    fn new_call(
        &self,
        operation: &Operation,
        request: &Request,
        arguments: &Arc<str>,
        mut added: AddedValues,
        (headers, mut extensions): (http::HeaderMap, http::Extensions),
    ) -> Call {
        let policy = &operation.policy;
        if added.dry_run.is_requested() {
            // The method could pass the key on to another service, and a dry run must not use it up there.
            added.key = IdempotencyKey::default();
        }
        let stored_name = operation.stored_name(&headers);
        let namespaced =
            |key| naming::owned_by(&request.caller, &(self.shared.info.name(), &stored_name, key));
        added.key.namespaced = added.key.get().map(namespaced);
        if policy.may_ask {
            extensions.insert(AskerSlot::default());
        }
        // A later request can ask how far the method has come, even if this one does not.
        let is_followed = (policy.long_running || policy.may_ask) && !request.progress.has_subscriber();
        Call {
            deployment: self.shared.info.clone(),
            tool: operation.id.clone(),
            caller: request.caller.clone(),
            headers,
            extensions,
            arguments: arguments.clone(),
            progress: if is_followed { Progress::subscribed() } else { request.progress.clone() },
            cancellation: Cancellation::new(),
            added,
            approved: OnceLock::new(),
            stored_method: if let Cow::Owned(name) = stored_name { Some(name) } else { None },
            uri: operation.resource().map(|_| request.name.as_str().into()),
            has_read_headers: AtomicBool::new(false),
            has_read_extensions: AtomicBool::new(false),
            may_read_request: AtomicBool::new(self.shared.hooks.has_wrappers()),
        }
    }
}
