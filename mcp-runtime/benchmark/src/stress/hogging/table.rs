//! The table of the cases, and the time limit that they all share.

use std::time::Duration;

use anyhow::ensure;

use super::stop::Exit;
use crate::report::{header, row};

/// The longest that anyone may wait for an answer or a refusal.
const QUICK: Duration = Duration::from_secs(1);

pub(crate) struct Figures {
    /// What became of the case's requests.
    pub outcome: String,
    /// The longest wait for one of their answers. `None` if the client reads none.
    pub slowest_answer: Option<Duration>,
    /// The longest wait of another caller or a health probe. `None` on stdio, which has neither.
    pub slowest_other: Option<Duration>,
    /// In MiB.
    pub peak_memory: f64,
    pub exit: Exit,
}

#[derive(Default)]
pub(crate) struct Table {
    has_header: bool,
    failures: Vec<String>,
}

impl Table {
    /// Prints the case's row, and notes whether it has failed.
    pub(crate) fn add(&mut self, case: &str, figures: anyhow::Result<Figures>) {
        if !std::mem::replace(&mut self.has_header, true) {
            header(&["Case", "Outcome", "Answer, ms", "Others, ms", "Peak memory, MiB", "Exit, s"]);
        }
        match figures {
            Ok(Figures { outcome, slowest_answer, slowest_other, peak_memory, exit }) => {
                let waits = [slowest_answer, slowest_other];
                let [answer, other] = waits.map(|wait| {
                    wait.map_or("-".to_owned(), |wait| format!("{:.0}", wait.as_secs_f64() * 1e3))
                });
                let memory = format!("{peak_memory:.0}");
                let seconds = format!("{:.1}", exit.took.as_secs_f64());
                row(&[case.to_owned(), outcome, answer, other, memory, seconds]);
                if exit.took >= exit.limit {
                    self.failures
                        .push(format!("{case}: the exit took {:.3?}, of {:?}", exit.took, exit.limit));
                }
                if let Some(wait) = waits.into_iter().flatten().max().filter(|wait| *wait >= QUICK) {
                    self.failures.push(format!("{case}: an answer took {wait:.3?}"));
                }
            }
            Err(error) => {
                row(&[case, "Failed", "-", "-", "-", "-"].map(str::to_owned));
                self.failures.push(format!("{case}: {error:#}"));
            }
        }
    }

    pub(crate) fn finish(self) -> anyhow::Result<()> {
        ensure!(self.failures.is_empty(), "the server did not hold:\n- {}", self.failures.join("\n- "));
        Ok(())
    }
}
