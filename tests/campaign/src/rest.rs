//! Brings an address or access history to rest, and to its end.

use crate::{Stage, Violation, Writes};

pub trait Judge {
    /// Checks what must hold at every moment. Returns what was written since the last look, and
    /// whether the world is as it should be in the end.
    async fn look(
        &mut self,
        stage: &mut impl Stage,
    ) -> Result<(Writes, Result<(), Violation>), Violation>;
    fn come_to_rest(&mut self);
    fn has_lost_ledger(&self) -> bool;
}

/// Ends the faults, and waits until the world is as it should be and nothing is written.
pub async fn settle<S: Stage>(stage: &mut S, judge: &mut impl Judge) -> Result<(), Violation> {
    stage.clear_faults().await;
    let mut verdict = Ok(());
    for _ in 0..S::PATIENCE {
        verdict = silent_round(stage, judge).await?;
        if verdict.is_ok() {
            judge.come_to_rest();
            break;
        }
    }
    verdict
}

/// Settles, and then has a new process write nothing.
pub async fn finish(stage: &mut impl Stage, judge: &mut impl Judge) -> Result<(), Violation> {
    settle(stage, judge).await?;
    // A round may be over before the leader has noticed the loss.
    if judge.has_lost_ledger() {
        stage.outlast_ledger_poll().await;
        settle(stage, judge).await?;
    }
    stage.start().await;
    silent_round(stage, judge).await?
}

/// The outer error is for good. The inner one may pass with time.
async fn silent_round<S: Stage>(
    stage: &mut S,
    judge: &mut impl Judge,
) -> Result<Result<(), Violation>, Violation> {
    stage.pass(S::ROUND).await;
    let (writes, convergence) = judge.look(stage).await?;
    Ok(writes.check_silence().and(convergence))
}
