//! Passes a call's progress to its client.

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::{Peer, RoleServer};
use tokio_util::sync::CancellationToken;

use crate::api::progress::{Report, Reports};

/// Runs the call. Its reports are all sent before it returns, and a slow client does not hold it up.
pub async fn forward<T>(
    call: impl Future<Output = T>,
    mut reports: Reports,
    token: ProgressToken,
    peer: &Peer<RoleServer>,
) -> T {
    let ended = CancellationToken::new();
    let call = async {
        let _ended = ended.clone().drop_guard();
        call.await
    };
    let sending = async {
        let mut sender = Sender { token, peer, last: None };
        while let Some(Some(report)) = ended.run_until_cancelled(reports.next()).await {
            sender.send(report).await;
        }
        for report in reports.waiting().collect::<Vec<_>>() {
            sender.send(report).await;
        }
    };
    tokio::join!(call, sending).0
}

struct Sender<'a> {
    token: ProgressToken,
    peer: &'a Peer<RoleServer>,
    last: Option<u64>,
}

impl Sender<'_> {
    #[expect(clippy::cast_precision_loss, reason = "the protocol counts in floats")]
    async fn send(&mut self, report: Report) {
        // The protocol asks for a count that grows.
        if self.last < Some(report.done) {
            self.last = Some(report.done);
            let mut notification = ProgressNotificationParam::new(self.token.clone(), report.done as f64);
            (notification.total, notification.message) =
                (report.total.map(|total| total as f64), report.message);
            self.peer.notify_progress(notification).await.ok();
        }
    }
}
