//! Does what one request of a browser asks.

use std::net::IpAddr;

use axum::response::Response;
use http::header::ALLOW;
use http::request::Parts;
use http::{Method, StatusCode};

use super::pages::{self, Pages};
use crate::auth::sign_in::{OAuthError, Parameters, Redirect, Refused, SessionStart, SignIn, Visitor};
use crate::running::Generation;
use crate::transport::http::{Rejection, challenge, origin};
use crate::transport::page::{self, session};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SignInPage {
    Authorize,
    Consent,
    Callback,
    SignIn,
    SignOut,
    Account,
}

pub(super) struct SignInVisit<'a> {
    pub generation: &'a Generation,
    pub sign_in: &'a SignIn,
    pub parts: &'a Parts,
    pub address: Option<IpAddr>,
    pub page_secret: Option<String>,
}

type PageResult = Result<Response, OAuthError>;

impl SignInVisit<'_> {
    pub(super) async fn answer(&self, page: SignInPage, body: &[u8]) -> Response {
        let answer = match self.parts.method {
            Method::GET | Method::HEAD => self.get(page).await,
            // A browser adds its cookies to a form that any page has sent.
            Method::POST if !origin::is_own(&self.generation.config().network, self.parts) => {
                Err(OAuthError::access_denied(
                    "this form was not sent by this server's own page, and nothing was changed; start again",
                ))
            }
            Method::POST => self.post(page, &Parameters::parse(body)).await,
            _ => {
                return pages::rejection(
                    Rejection::new(StatusCode::METHOD_NOT_ALLOWED, "open this page in a browser")
                        .with(ALLOW, "GET, HEAD, POST"),
                );
            }
        };
        answer.unwrap_or_else(|error| {
            // To a browser, a 401 is a call for a password.
            let status =
                if error.status == StatusCode::UNAUTHORIZED { StatusCode::BAD_REQUEST } else { error.status };
            pages::rejection(Rejection::new(status, error.description))
        })
    }

    async fn get(&self, page: SignInPage) -> PageResult {
        self.sign_in.check_ready().await?;
        let written = self.parts.uri.query().unwrap_or_default();
        let query = Parameters::parse(written.as_bytes());
        match page {
            SignInPage::Authorize | SignInPage::Consent | SignInPage::SignOut | SignInPage::Account
                if session::is_first_request(self.parts)
                    && self.sign_in.has_session_cookie(&self.parts.headers) =>
            {
                Ok(session::loading(self.generation))
            }
            SignInPage::Authorize => {
                let authorization = match self
                    .sign_in
                    .authorize(&query, &self.generation.pipeline.table.advertised_scopes(), self.address)
                    .await
                {
                    Ok(authorization) => authorization,
                    Err(Refused::OnPage(error)) => return Err(error),
                    Err(Refused::AtClient(location)) => return Ok(page::redirect(location, None)),
                };
                match self.visitor().await? {
                    Some(visitor) => Ok(self.pages().consent(&authorization, &visitor)),
                    None => self.ask_to_sign_in(&format!("oauth/authorize?{written}")).await,
                }
            }
            SignInPage::Callback => self
                .sign_in
                .callback(&self.parts.headers, &query, self.address)
                .await
                .map(|welcome| self.welcome(welcome)),
            SignInPage::SignIn => self.ask_to_sign_in(query.get("next")?.unwrap_or_default()).await,
            SignInPage::SignOut if self.visitor().await?.is_none() => Ok(self.pages().signed_out()),
            SignInPage::Account | SignInPage::Consent | SignInPage::SignOut => match self.visitor().await? {
                Some(visitor) => {
                    Ok(self.pages().account(&visitor, &self.sign_in.connections.of(&visitor.caller).await?))
                }
                None => self.ask_to_sign_in("account").await,
            },
        }
    }

    async fn post(&self, page: SignInPage, form: &Parameters) -> PageResult {
        const SIGNED_OUT: OAuthError =
            OAuthError::access_denied("you are no longer signed in, and nothing was changed; start again");
        self.sign_in.check_ready().await?;
        match page {
            SignInPage::Consent => Ok(page::redirect(
                self.sign_in.consent(form, &self.visitor().await?.ok_or(SIGNED_OUT)?).await?,
                None,
            )),
            SignInPage::SignIn => self.enter_key(form).await,
            SignInPage::SignOut => {
                Ok(page::redirect(self.sign_in.url("oauth/sign-out"), Some(self.sign_in.sign_out())))
            }
            SignInPage::Account => {
                let visitor = self.visitor().await?.ok_or(SIGNED_OUT)?;
                let chosen = form.get("disconnect")?;
                for (id, connection) in self.sign_in.connections.of(&visitor.caller).await? {
                    if chosen == Some(&id) {
                        self.sign_in.disconnect(&id, &connection, "its person has disconnected it").await?;
                    }
                }
                Ok(page::redirect(self.sign_in.url("account"), None))
            }
            SignInPage::Authorize | SignInPage::Callback => {
                Err(OAuthError::invalid_request("this address takes no form; start again in your assistant"))
            }
        }
    }

    async fn enter_key(&self, form: &Parameters) -> PageResult {
        let key = form.get("key")?.unwrap_or_default().trim();
        let next = form.get("next")?.unwrap_or_default();
        let rejection = match self.generation.authenticator.check_any_key(key, self.address).await {
            Ok(holder) => match self.sign_in.enter_key(key, &holder, next) {
                Ok(welcome) => return Ok(self.welcome(welcome)),
                Err(error) => Rejection::new(error.status, error.description),
            },
            Err(denied) => challenge::refuse(&self.generation.pipeline.table, &denied),
        };
        Ok(self.pages().key(next, Some(rejection)))
    }

    async fn ask_to_sign_in(&self, next: &str) -> PageResult {
        // A cookie that is set under another name of this host would not come back to the issuer's.
        let is_elsewhere = |host: &str| {
            !self.sign_in.issuer().split('/').nth(2).is_some_and(|own| own.eq_ignore_ascii_case(host))
        };
        if self.generation.config().network.public_url.is_none()
            && origin::host(self.parts).is_some_and(is_elsewhere)
        {
            return Ok(page::redirect(self.sign_in.sign_in_url(next), None));
        }
        Ok(self
            .sign_in
            .begin(&self.parts.headers, next)
            .await?
            .map_or_else(|| self.pages().key(next, None), follow))
    }

    async fn visitor(&self) -> Result<Option<Visitor>, OAuthError> {
        self.sign_in.visitor(self.parts, self.page_secret.as_deref()).await
    }

    fn welcome(&self, SessionStart { session, next }: SessionStart) -> Response {
        session::hand_over(self.generation, session, &next)
    }

    fn pages(&self) -> Pages<'_> {
        Pages { table: &self.generation.pipeline.table, sign_in: self.sign_in }
    }
}

fn follow(redirect: Redirect) -> Response {
    page::redirect(redirect.location, redirect.set_cookie)
}
