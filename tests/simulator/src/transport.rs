//! HTTP. The three APIs share one port, since their paths do not collide.

use std::io;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, header};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::exchange::{Api, Body, Delivery, Reply, Request};
use crate::world::SharedWorld;

const MAX_BODY_BYTES: usize = 1 << 20;

/// Dropping this future closes every connection too.
pub(crate) async fn serve(listener: TcpListener, world: SharedWorld) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; closing connections will free some.
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let world = world.clone();
        let service = service_fn(move |request| answer(world.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}

/// An error makes hyper drop the connection without a reply.
async fn answer(
    world: SharedWorld,
    request: hyper::Request<Incoming>,
) -> io::Result<Response<Full<Bytes>>> {
    let request = read(request).await?;
    let delivery = world.lock().handle(&request);
    match delivery {
        Delivery::Send { reply, after } => {
            pause(after).await;
            encode(reply)
        }
        Delivery::Cut { after } => {
            pause(after).await;
            Err(io::ErrorKind::ConnectionAborted.into())
        }
        Delivery::Hang => std::future::pending().await,
    }
}

/// Even an empty sleep would wait for the timer's next tick.
async fn pause(duration: Duration) {
    if !duration.is_zero() {
        tokio::time::sleep(duration).await;
    }
}

async fn read(request: hyper::Request<Incoming>) -> io::Result<Request> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, MAX_BODY_BYTES)
        .collect()
        .await
        .map_err(io::Error::other)?
        .to_bytes();
    let header = |name| {
        head.headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or("")
            .to_owned()
    };
    let path = head.uri.path();
    let (api, path) = match path
        .strip_prefix("/v1")
        .filter(|rest| rest.starts_with('/'))
    {
        Some(rest) => (Api::Cloud, rest),
        None if path.starts_with("/server") || path.starts_with("/reset") => (Api::Robot, path),
        None => (Api::Metadata, path),
    };
    Ok(Request {
        api,
        method: head.method.to_string(),
        path: path.to_owned(),
        query: head.uri.query().unwrap_or("").to_owned(),
        body: String::from_utf8_lossy(&body).into_owned(),
        authorization: header(header::AUTHORIZATION),
        user_agent: header(header::USER_AGENT),
    })
}

fn encode(reply: Reply) -> io::Result<Response<Full<Bytes>>> {
    let mut response = Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    match reply.body {
        Body::Empty => response.body(Full::default()),
        Body::Json(json) => response
            .header(header::CONTENT_TYPE, "application/json")
            .body(json.to_string().into()),
        Body::Text { content_type, text } => response
            .header(header::CONTENT_TYPE, content_type)
            .body(text.into()),
    }
    .map_err(io::Error::other)
}
