//! Serves `/metrics`, `/healthz` and `/readyz`.

use std::{
    collections::VecDeque,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    net::{TcpListener, TcpStream},
    task::{AbortHandle, JoinSet, yield_now},
    time::{sleep, timeout},
};
use tracing::warn;

use super::{
    health::{HEALTH, Liveness, Readiness},
    metrics::METRICS,
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const MOST_CONNECTIONS: usize = 64;
/// For a connection's one request and its answer.
const CONNECTION_TIME: Duration = Duration::from_secs(10);
const LONGEST_HEAD: usize = 32 * 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// During a switch HCCM may still hold the port, so a taken address is waited for.
pub async fn serve(address: SocketAddr) {
    let routes = Router::new()
        .route(
            "/metrics",
            get(async || ([(CONTENT_TYPE, OPEN_METRICS)], METRICS.render())),
        )
        .route("/healthz", get(healthz))
        .route("/readyz", get(readyz));
    let mut reported = false;
    loop {
        match bind(address).await {
            Ok(listener) => return accept_forever(listener, routes).await,
            Err(error) if !reported => {
                reported = true;
                warn!(
                    "cannot serve metrics on {address} yet: {error}; metrics.address chooses \
                     another"
                );
            }
            Err(_) => {}
        }
        sleep(Duration::from_secs(2)).await;
    }
}

/// The oldest connection makes way for a new one, so that idle ones cannot lock a probe out.
async fn accept_forever(listener: TcpListener, routes: Router) {
    let mut tasks = JoinSet::new();
    let mut open = VecDeque::<AbortHandle>::new();
    loop {
        let Ok((connection, _)) = listener.accept().await else {
            sleep(ACCEPT_RETRY).await;
            continue;
        };
        while tasks.try_join_next().is_some() {}
        open.retain(|task| !task.is_finished());
        if open.len() >= MOST_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        open.push_back(tasks.spawn(answer(connection, routes.clone())));
        // A request that has arrived is answered before a flood behind it can push it out.
        yield_now().await;
    }
}

async fn answer(connection: TcpStream, routes: Router) {
    let exchange = http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(LONGEST_HEAD)
        .serve_connection(TokioIo::new(connection), TowerToHyperService::new(routes));
    // Whatever goes wrong is the client's affair.
    let _ = timeout(CONNECTION_TIME, exchange).await;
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

async fn healthz() -> (StatusCode, String) {
    let liveness = HEALTH.liveness();
    let status = match liveness {
        Liveness::Turning => StatusCode::OK,
        Liveness::Stuck { .. } => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, format!("{liveness}\n"))
}

async fn readyz() -> (StatusCode, String) {
    let readiness = HEALTH.readiness();
    let status = match readiness {
        Readiness::Ready { .. } => StatusCode::OK,
        Readiness::Starting | Readiness::Waiting { .. } => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, format!("{readiness}\n"))
}
