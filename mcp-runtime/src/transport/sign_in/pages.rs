//! Writes the pages on which a person signs in, consents, and sees what is connected.

use std::collections::HashMap;

use axum::response::{IntoResponse, Response};
use http::HeaderMap;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::api::caller::Caller;
use crate::auth::sign_in::connections::{ClientInfo, Connection};
use crate::auth::sign_in::{Authorization, SignIn, Visitor};
use crate::deployment::operation::{Operation, Policy};
use crate::deployment::table::Table;
use crate::text::cut;
use crate::transport::http::Rejection;
use crate::transport::page::{SignedIn, alert, frame, key_form, secret_field, short_name, time, untrusted};

/// The most operations of one scope that are described, and the most characters of each.
const MAX_DESCRIBED: usize = 30;
const MAX_DESCRIPTION: usize = 160;
const MAX_UNFOLDED: usize = 5;

pub(super) fn rejection(rejection: Rejection) -> Response {
    let title =
        if rejection.status.is_server_error() { "Try again in a moment" } else { "This did not work" };
    (rejection.status, HeaderMap::from_iter(rejection.headers), frame(title, None, &alert(&rejection.reason)))
        .into_response()
}

pub(super) struct Pages<'a> {
    pub table: &'a Table,
    pub sign_in: &'a SignIn,
}

impl Pages<'_> {
    /// `refused` says what was wrong with the key that was tried.
    pub(super) fn key(&self, next: &str, refused: Option<Rejection>) -> Response {
        let content = html! {
            @if let Some(rejection) = &refused { (alert(&rejection.reason)) }
            (key_form(&self.sign_in.url("oauth/sign-in"), next, "Your personal key"))
            p.quiet { "Enter the key that you were given for this server. Never give it to an assistant." }
        };
        let mut response = frame("Sign in", None, &content);
        if let Some(rejection) = refused {
            *response.status_mut() = rejection.status;
            response.headers_mut().extend(rejection.headers);
        }
        response
    }

    pub(super) fn signed_out(&self) -> Response {
        let content = html! { p { "Your assistants stay connected. " a href=(self.sign_in.url("account")) { "Sign in again" } } };
        frame("You are signed out", None, &content)
    }

    /// It leads with where the code goes, since that is all that a client cannot make up.
    pub(super) fn consent(&self, authorization: &Authorization, visitor: &Visitor) -> Response {
        let (grantable, request) = self.sign_in.offer(authorization, visitor);
        let client = &authorization.client;
        let agent = Caller::new("").with_scopes(&grantable);
        let usable: Vec<&Operation> = self.table.visible(&agent).map(|operation| &**operation).collect();
        let always: Vec<_> = self.table.visible(&Caller::new("")).map(|operation| &**operation).collect();
        let content = html! {
            p { (own_name(client)) " It asks to use " strong { (self.title()) } " in your name." }
            @if client.host.is_none() {
                p.notice { "Any program on your computer can ask this. It will be reached at " (short_name(&authorization.redirect)) "." }
            }
            p { "Allow it only if you have just started to connect it yourself." }
            form method="post" action=(self.sign_in.url("oauth/consent")) {
                input type="hidden" name="request" value=(request);
                (secret_field(visitor.page_secret.as_deref()))
                h2 { "What it can do" }
                @if !always.is_empty() { div.card { p { "With any connection" } (abilities(&always)) } }
                @for scope in &grantable {
                    div.card {
                        label.choice { input type="checkbox" name="scope" value=(scope) checked; (short_name(scope)) }
                        (abilities(&granted_by(scope, &usable)))
                    }
                }
                @if usable.is_empty() { p.notice.bad { "Nothing yet. Your account has no rights here, so ask the server's operator." } }
                @if !grantable.is_empty() { p.quiet { "Untick what it should not do. You can disconnect it later." } }
                div.actions {
                    button.decline name="allow" value="false" { "Decline" }
                    button.primary name="allow" value="true" { "Allow" }
                }
            }
        };
        frame(
            &format!("Connect {}?", redirect_host(client)),
            Some(&SignedIn { links: Vec::new(), ..self.signed_in(visitor) }),
            &content,
        )
    }

    pub(super) fn account(&self, visitor: &Visitor, connections: &[(String, Connection)]) -> Response {
        let moment = |time| Timestamp::from_millisecond(time).unwrap_or_default();
        let content = html! {
            @if connections.is_empty() { p { "Nothing is connected. To connect an assistant, give it this address:" } p.value { (self.sign_in.issuer()) } }
            ul {
                @for (id, connection) in connections {
                    li.card {
                        h2 { (redirect_host(&connection.client)) }
                        p { (own_name(&connection.client)) }
                        p { @for scope in &connection.scopes { (short_name(scope)) " " } }
                        p.quiet { "Connected " (time(moment(connection.created))) ". It ends " (time(moment(connection.expires))) "." }
                        form.actions method="post" action=(self.sign_in.url("account")) {
                            (secret_field(visitor.page_secret.as_deref()))
                            button.decline name="disconnect" value=(id) { "Disconnect" }
                        }
                    }
                }
            }
        };
        frame("Connected assistants", Some(&self.signed_in(visitor)), &content)
    }

    fn signed_in<'a>(&self, visitor: &'a Visitor) -> SignedIn<'a> {
        SignedIn {
            caller: &visitor.caller,
            links: vec![(self.sign_in.url("approvals"), format!("Approvals for {}", self.table.config.name))],
            sign_out: visitor.page_secret.as_ref().map(|_| self.sign_in.url("oauth/sign-out")),
        }
    }

    fn title(&self) -> &str {
        self.table.config.title.as_ref().unwrap_or(&self.table.config.name)
    }
}

fn redirect_host(client: &ClientInfo) -> &str {
    client.host.as_deref().unwrap_or("a program on your computer")
}

fn own_name(client: &ClientInfo) -> Markup {
    html! {
        @match (&client.name, &client.published_at) {
            (Some(name), Some(host)) => { "It calls itself " (short_name(name)) ", in a document at " (host) "." },
            (Some(name), None) => { "It calls itself " (short_name(name)) ", which nobody has checked." },
            (None, _) => "It gives no name.",
        }
    }
}

/// What a person is shown for a scope. An operation that needs several is shown only for the rarest of them, so
/// that a write is not listed under a scope that every operation needs.
fn granted_by<'a>(scope: &str, usable: &[&'a Operation]) -> Vec<&'a Operation> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for named in usable.iter().flat_map(|operation| operation.policy.named_scopes()) {
        *uses.entry(named).or_default() += 1;
    }
    let is_granted = |operation: &&Operation| {
        let Policy { scopes, any_scope, .. } = &operation.policy;
        any_scope.contains(&scope)
            || scopes
                .iter()
                .min_by_key(|needed| uses.get(needed.as_str()))
                .is_some_and(|rarest| rarest == scope)
    };
    usable.iter().copied().filter(is_granted).collect()
}

/// Those that change something come first. A long list of reads is folded, so that the buttons are not far away.
fn abilities(operations: &[&Operation]) -> Markup {
    let (reads, writes): (Vec<&Operation>, Vec<_>) =
        operations.iter().partition(|operation| operation.is_read());
    let words = |operation: &Operation| {
        let first_line = operation.description.as_deref().and_then(|text| text.split("\n\n").next());
        cut(
            &first_line.or(operation.title.as_deref()).unwrap_or(operation.name()).replace('\n', " "),
            MAX_DESCRIPTION,
        )
    };
    let list = |group: &[&Operation]| {
        html! {
            ul.abilities {
                @for operation in group.iter().take(MAX_DESCRIBED) { li { (untrusted(&words(operation))) } }
                @if group.len() > MAX_DESCRIBED { li { "And " (group.len() - MAX_DESCRIBED) " more" } }
            }
        }
    };
    html! {
        @if !writes.is_empty() { p.quiet { "Changes" } (list(&writes)) }
        @if reads.len() > MAX_UNFOLDED {
            details { summary { "Reads, in " (reads.len()) " ways" } (list(&reads)) }
        } @else if !reads.is_empty() {
            p.quiet { "Reads" } (list(&reads))
        }
    }
}
