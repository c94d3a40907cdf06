//! Follows the pods that bear either of HCCM's labels.

use std::time::Duration;

use futures::{
    StreamExt,
    stream::{BoxStream, select_all},
};
use kube::{Api, Client};
use tokio::time::{Instant, timeout_at};

use super::{
    selections,
    suspect::{PodWire, Suspect},
};
use crate::{
    clients::kubernetes::watch::{Intake, Link, Signal, follow},
    model::kubernetes::store::Store,
};

/// Under HCCM's RBAC, pods are forbidden for good.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// A Node's death and the end of a grace period change no pod.
const RECHECK: Duration = Duration::from_secs(2);

pub struct Vigil {
    /// Each with the index of its label.
    signals: BoxStream<'static, (usize, Signal<PodWire>)>,
    pods: [Store<Suspect>; 2],
    intakes: [Intake<Suspect>; 2],
    links: [Link; 2],
}

impl Vigil {
    pub fn new(client: &Client) -> Self {
        let watches = selections()
            .into_iter()
            .enumerate()
            .map(|(index, selection)| {
                follow(Api::all(client.clone()), selection, LONGEST_PAUSE)
                    .map(move |signal| (index, signal))
                    .boxed()
            });
        Self {
            signals: select_all(watches).boxed(),
            pods: Default::default(),
            intakes: Default::default(),
            links: [Link::Live, Link::Live],
        }
    }

    /// Returns when the verdict may be another.
    pub async fn next_change(&mut self) {
        let recheck_at = Instant::now() + RECHECK;
        loop {
            let next = if self.suspects().is_empty() {
                self.signals.next().await
            } else {
                timeout_at(recheck_at, self.signals.next())
                    .await
                    .unwrap_or_default()
            };
            let Some((index, signal)) = next else { return };
            let is_news = match signal {
                Signal::Change(event) => {
                    let delivery = self.intakes[index].take(event, |_| true);
                    let now = Instant::now().into_std();
                    delivery.is_some_and(|delivery| delivery.store_in(&mut self.pods[index], now))
                }
                Signal::Link(link) => {
                    self.links[index] = link;
                    true
                }
                Signal::Time(..) => false,
            };
            if is_news {
                return;
            }
        }
    }

    pub fn suspects(&self) -> Vec<Suspect> {
        self.pods
            .iter()
            .flat_map(Store::iter)
            .map(|seen| seen.object.clone())
            .collect()
    }

    pub fn is_complete(&self) -> bool {
        self.pods.iter().all(|pods| pods.synced)
    }

    pub fn is_blind(&self) -> bool {
        self.links.iter().any(|link| matches!(link, Link::Blind(_)))
    }

    pub fn wait(&self) -> Option<String> {
        self.links
            .iter()
            .find_map(|link| link.wait_for("pods, in case HCCM starts"))
    }
}
