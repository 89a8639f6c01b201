//! What requests leave in the store, which no answer of the server shows.

use std::time::Duration;

use serde_json::json;

use super::{ApprovalRequest, Approvals, Details};
use crate::api::caller::Caller;
use crate::call::question::from_now;
use crate::store::faulty::Faulty;
use crate::store::naming::SECRET_NAME_LENGTH;
use crate::store::{Account, Leases, Put, Store, Unavailable};

const TTL: Duration = Duration::from_hours(1);

fn approvals() -> (Approvals, Store) {
    let store = Faulty::new(1000 << 10).store();
    (Approvals::new(store.clone(), Leases::new(store.clone())), store)
}

/// All of these are for the same call.
fn request(random_part: &str) -> ApprovalRequest {
    let request = json!({
        "id": "c".repeat(SECRET_NAME_LENGTH) + random_part,
        "tool": "erase",
        "question": "Erase?",
        "arguments": [],
        "subject": "bot",
        "asked": from_now(Duration::ZERO),
        "expires": from_now(TTL),
        "status": "pending",
        "earlier_runs": 0,
        "is_open_to_its_subject": false,
    });
    serde_json::from_value(request).unwrap()
}

#[tokio::test]
async fn a_request_that_loses_the_race_for_its_call_leaves_nothing() {
    let (approvals, _) = approvals();
    let (winner, loser) = (request("first"), request("second"));
    for request in [&winner, &loser] {
        let stored = approvals.open(request.clone(), &Details::default(), None, TTL).await;
        assert_eq!(stored.unwrap().id, winner.id);
    }
    for (request, is_kept) in [(winner, true), (loser, false)] {
        assert_eq!(approvals.look_up(&request.id).await.unwrap().is_some(), is_kept);
        assert_eq!(approvals.history.details(&request.id).await.unwrap().is_some(), is_kept);
    }
}

#[tokio::test]
async fn decided_details_take_no_room_from_the_caller_s_next_requests() {
    let (approvals, store) = approvals();
    let details = Details { preview: Some("x".repeat(300 << 10)), ..Details::default() };
    let request = approvals.open(request("large"), &details, None, TTL).await.unwrap();
    let value = "x".repeat(450 << 10);
    let next =
        Put { key: "next", value: &value, ttl: TTL, owner: Account::new(&request.asker(), "requests") };
    assert_eq!(store.set(next).await, Err(Unavailable::Full));

    approvals.history.add_decision(&request, &Caller::new("ada")).await.unwrap();
    assert_eq!(store.set(next).await, Ok(()));
    assert_eq!(approvals.history.details(&request.id).await.unwrap().unwrap().preview, details.preview);
}
