//! Serves `/metrics`, `/healthz` and `/readyz`.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use axum::{Router, http::StatusCode, http::header::CONTENT_TYPE, routing::get};
use tokio::{net::TcpListener, time::sleep};
use tracing::warn;

use super::{health::HEALTH, metrics::METRICS};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// During a switch HCCM may still hold the port, so a taken address is waited for.
pub async fn serve(address: SocketAddr) {
    let routes = Router::new()
        .route("/metrics", get(async || ([(CONTENT_TYPE, OPEN_METRICS)], METRICS.render())))
        .route("/healthz", get(async || probe(HEALTH.liveness())))
        .route("/readyz", get(async || probe(HEALTH.readiness())));
    let mut reported = false;
    loop {
        let served = async { axum::serve(bind(address).await?, routes.clone()).await };
        if let Err(error) = served.await
            && !std::mem::replace(&mut reported, true)
        {
            warn!("cannot serve metrics on {address} yet: {error}; metrics.address chooses another");
        }
        sleep(Duration::from_secs(2)).await;
    }
}

async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        // "Every interface" must also work on a host with IPv6 turned off.
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        bound => bound,
    }
}

fn probe(state: Result<String, String>) -> (StatusCode, String) {
    match state {
        Ok(line) => (StatusCode::OK, line + "\n"),
        Err(line) => (StatusCode::SERVICE_UNAVAILABLE, line + "\n"),
    }
}
