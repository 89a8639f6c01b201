//! What the attributes accept and refuse.

mod accepted;
mod refused;
