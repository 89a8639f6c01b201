//! State that outlasts a call.

pub mod counters;
