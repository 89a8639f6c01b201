//! Tells those who listen which of a deployment's lists a reload has changed.

use tokio::sync::watch;

use crate::deployment::table::Table;

/// One of the lists that a client keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChangedList {
    Tools,
    Resources,
    Prompts,
}

const LISTS: [ChangedList; 3] = [ChangedList::Tools, ChangedList::Resources, ChangedList::Prompts];

/// How often each of [`LISTS`] has changed.
type Versions = [u64; LISTS.len()];

pub(super) struct ListAnnouncer(watch::Sender<Versions>);

/// The changes from the moment at which it was made.
#[derive(Clone)]
pub(crate) struct ListChanges {
    versions: watch::Receiver<Versions>,
    told: Versions,
}

impl ListAnnouncer {
    pub(super) fn new() -> Self {
        Self(watch::Sender::new(Versions::default()))
    }

    pub(super) fn listen(&self) -> ListChanges {
        let versions = self.0.subscribe();
        let told = *versions.borrow();
        ListChanges { versions, told }
    }

    /// Announces each list that some caller gets differently from the two tables.
    pub(super) fn announce(&self, old: &Table, new: &Table) {
        let has_other_caller = old.config.default_caller != new.config.default_caller;
        self.0.send_modify(|versions| {
            for (list, version) in LISTS.into_iter().zip(versions) {
                let old = entries(old, list);
                let new = entries(new, list);
                *version += u64::from(old != new || (has_other_caller && !new.is_empty()));
            }
        });
    }
}

/// An entry of a list, with all that the config can change about who gets it.
#[derive(PartialEq)]
struct Entry<'a> {
    listing: &'a str,
    /// Of a deployment with search: whether it is listed all the same.
    is_always_listed: Option<bool>,
    scopes: &'a [String],
    /// A caller without these gets the tool without its view.
    scopes_of_view: Option<&'a [String]>,
}

fn entries(table: &Table, list: ChangedList) -> Vec<Entry<'_>> {
    let operations = match list {
        ChangedList::Tools => &table.tools,
        ChangedList::Resources => &table.resources,
        ChangedList::Prompts => &table.prompts,
    };
    operations
        .iter()
        .map(|operation| Entry {
            listing: &operation.listing,
            is_always_listed: table
                .search
                .as_ref()
                .filter(|_| operation.is_tool())
                .map(|_| table.is_listed(operation)),
            scopes: &operation.policy.scopes,
            scopes_of_view: table.view_of(operation).map(|(view, _)| &view.policy.scopes[..]),
        })
        .collect()
}

impl ListChanges {
    /// Waits until a list has changed. Changes that nobody has waited for count as one. `None` once
    /// the deployment is gone.
    pub(crate) async fn next(&mut self) -> Option<ChangedList> {
        let now = *self.versions.wait_for(|now| *now != self.told).await.ok()?;
        let changed = (0..LISTS.len()).find(|&index| now[index] != self.told[index])?;
        self.told[changed] = now[changed];
        Some(LISTS[changed])
    }
}
