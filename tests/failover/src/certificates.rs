//! Real kubelets, which serve nothing until their certificates are approved.

use anyhow::{Result, bail, ensure};
use rollout::commands::kubectl;
use rollout::wait::until;

use crate::trial::Stage;

/// There is a pod on each Node.
const LOGS: &str = "logs --selector app=echo";

pub async fn approve(stage: &mut Stage) -> Result<()> {
    match kubectl(LOGS).await {
        Ok(_) => bail!("logs can be read with no approver, so the rig proves nothing"),
        Err(error) => ensure!(format!("{error:#}").contains("tls: internal error"), error),
    }
    let setting = ("HCCMD_KUBELET_CERTIFICATES_APPROVE", "true");
    stage.cluster.restart_daemons(&[setting]).await?;
    until("each pod's log can be read", async || {
        let logs = kubectl(LOGS).await;
        logs.is_ok_and(|logs| logs.matches("listening on").count() == stage.cluster.hosts.len())
    })
    .await
}
