//! The paths below a deployment's `path`, and the links between them.
//!
//! Links are relative, because a host may nest the routes under a prefix and a proxy may serve them
//! under another path, and neither tells the server.

const FOLDER: &str = "approvals";
const HISTORY: &str = "history";
const SIGN_IN: &str = "sign-in";
const SIGN_OUT: &str = "sign-out";

/// The most characters of an id that is put into a link.
const MAX_ID_LENGTH: usize = 128;

/// What a request's path names.
#[derive(Clone, Copy)]
pub(super) enum ApprovalPath<'a> {
    List,
    History,
    /// Holds the id.
    Request(&'a str),
    SignIn,
    SignOut,
}

impl<'a> ApprovalPath<'a> {
    /// `None` if `path` is none of the routes of the deployment at `deployment_path`.
    pub(super) fn of(deployment_path: &str, path: &'a str) -> Option<Self> {
        let rest = below_folder(deployment_path, path)?;
        if rest.is_empty() {
            return Some(Self::List);
        }
        let name = rest.strip_prefix('/')?;
        // A link that is copied from a chat can have the end of its sentence.
        match name.strip_suffix('/').unwrap_or(name).trim_end_matches(['.', ',', ':', ';', '!', ')']) {
            "" => Some(Self::List),
            HISTORY => Some(Self::History),
            SIGN_IN => Some(Self::SignIn),
            SIGN_OUT => Some(Self::SignOut),
            id => (!id.contains('/')).then_some(Self::Request(id)),
        }
    }
}

fn below_folder<'a>(deployment_path: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(deployment_path)?.strip_prefix('/')?.strip_prefix(FOLDER)
}

/// Every target's path, as axum's router writes it.
pub(super) fn patterns(deployment_path: &str) -> Vec<String> {
    ["", "/", "/{id}", "/{id}/"].map(|rest| format!("{deployment_path}/{FOLDER}{rest}")).into()
}

/// The links that lead from one path to the others.
#[derive(Clone, Copy)]
pub(super) struct Links {
    /// What leads up to the folder's parent.
    up: &'static str,
}

impl Links {
    pub(super) fn at(deployment_path: &str, path: &str) -> Self {
        let depth = below_folder(deployment_path, path).unwrap_or_default().matches('/').count();
        Self { up: ["", "../", "../../"][depth.min(2)] }
    }

    pub(super) fn list(self) -> String {
        format!("{}{FOLDER}", self.up)
    }

    /// A text that cannot be an id leads to the list, so no link or redirect can be made to lead away.
    pub(super) fn request(self, id: &str) -> String {
        let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if is_plain && (1..=MAX_ID_LENGTH).contains(&id.len()) { self.inside(id) } else { self.list() }
    }

    /// The past decisions that follow the request with this id.
    pub(super) fn history(self, before: &str) -> String {
        format!("{}?before={before}", self.inside(HISTORY))
    }

    pub(super) fn sign_in(self) -> String {
        self.inside(SIGN_IN)
    }

    pub(super) fn sign_out(self) -> String {
        self.inside(SIGN_OUT)
    }

    fn inside(self, name: &str) -> String {
        format!("{}/{name}", self.list())
    }
}
