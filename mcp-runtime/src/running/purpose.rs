//! What a deployment is wanted for, which decides what its config must say and what is built.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Only its tools and schemas are read, so it needs no variable and no credentials.
    Reading,
    /// It is called in this process, or over stdio.
    Local,
    /// The test client calls it.
    Test,
    /// `serve` listens for it.
    Listening,
    /// A host service has its routes.
    Embedded,
}
