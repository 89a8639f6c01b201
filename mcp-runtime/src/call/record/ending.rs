//! The ways in which a call can end. The audit log, the metrics and spans call this its `outcome`.

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::call) enum Ending {
    Ok,
    /// The method ran and failed.
    Error,
    /// A hidden error or a panic.
    Internal,
    /// The method did not run.
    Refused,
    UnknownTool,
    /// It has repeated an earlier request, and got that one's result or task.
    Replayed,
    /// It only waited for the work of an earlier call, which has its own record.
    Polled,
    /// A person is being asked, and the call comes again with the answer.
    Asked,
    /// The client left before a read had ended or a write had started, or the process ended.
    Abandoned,
}

impl Ending {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Internal => "internal",
            Self::Refused => "refused",
            Self::UnknownTool => "unknown_tool",
            Self::Replayed => "replayed",
            Self::Polled => "polled",
            Self::Asked => "asked",
            Self::Abandoned => "abandoned",
        }
    }
}
