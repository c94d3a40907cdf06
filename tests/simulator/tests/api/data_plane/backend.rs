//! A server behind the load balancer.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

pub const FIRST: &str = "127.0.0.1";
pub const SECOND: &str = "127.0.0.2";

/// Answers each request with its own address, and keeps the requests. It never answers `/hang`.
pub struct Backend {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
    task: JoinHandle<()>,
}

impl Backend {
    pub async fn start(ip: &str, port: u16) -> std::io::Result<Self> {
        let socket = TcpListener::bind((ip, port)).await?;
        let port = socket.local_addr()?.port();
        let requests = Arc::default();
        let log = Arc::clone(&requests);
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = socket.accept().await {
                tokio::spawn(Self::answer(stream, Arc::clone(&log)));
            }
        });
        Ok(Self {
            port,
            requests,
            task,
        })
    }

    /// Two on the same port, as a listener needs them.
    pub async fn pair() -> (Self, Self) {
        loop {
            let first = Self::start(FIRST, 0).await.unwrap();
            match Self::start(SECOND, first.port).await {
                Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {}
                second => return (first, second.unwrap()),
            }
        }
    }

    async fn answer(stream: TcpStream, log: Arc<Mutex<Vec<String>>>) -> std::io::Result<()> {
        let reply = format!("HTTP/1.0 200 OK\r\n\r\n{}", stream.local_addr()?.ip());
        let mut stream = BufReader::new(stream);
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).await? > 0 {}
        let hangs = request.contains("/hang");
        log.lock().unwrap().push(request);
        if hangs {
            return stream.read_u8().await.map(drop);
        }
        stream.write_all(reply.as_bytes()).await
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.task.abort();
    }
}
