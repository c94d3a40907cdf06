//! Fetching, against a loopback server laid out like the official ones.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Body;
use axum::http::{StatusCode, Uri};
use futures::{StreamExt, stream};
use tempfile::TempDir;
use tokio::net::TcpListener;

use super::choice::DEFAULT_KUBERNETES;
use super::releases::ETCD_VERSION;
use super::*;
use crate::http;

/// A served file with this content is cut off before its end.
const BREAK_OFF: &str = "break off";

struct Mirror {
    dir: TempDir,
    url: String,
    requests: Arc<AtomicUsize>,
}

impl Mirror {
    async fn start() -> Self {
        let dir = TempDir::new().unwrap();
        // Each stand-in program holds its own name and architecture.
        let publish = format!(
            r#"mkdir -p bin v{ETCD_VERSION}
            for arch in amd64 arm64; do
                dir=v{DEFAULT_KUBERNETES}/bin/linux/$arch release=etcd-v{ETCD_VERSION}-linux-$arch
                mkdir -p $dir $release
                for name in kube-apiserver kubectl; do
                    printf "$name $arch" >$dir/$name
                    sha256sum $dir/$name | head -c 64 >$dir/$name.sha256
                done
                printf "etcd $arch" >$release/etcd
                tar -czf v{ETCD_VERSION}/$release.tar.gz $release
            done
            cd v{ETCD_VERSION} && sha256sum *.tar.gz >SHA256SUMS"#
        );
        assert!(
            Command::new("sh")
                .args(["-ec", &publish])
                .current_dir(&dir)
                .status()
                .unwrap()
                .success()
        );

        let requests = Arc::new(AtomicUsize::new(0));
        let root = dir.path().to_owned();
        let counter = requests.clone();
        let serve = async move |uri: Uri| {
            counter.fetch_add(1, Ordering::Relaxed);
            let content =
                fs::read(root.join(&uri.path()[1..])).map_err(|_| StatusCode::NOT_FOUND)?;
            Ok::<_, StatusCode>(if content == BREAK_OFF.as_bytes() {
                broken_body()
            } else {
                content.into()
            })
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        Self { dir, url, requests }
    }

    fn sources(&self, architecture: &'static str) -> Sources {
        Sources {
            choice: Choice::default(),
            search_path: vec![self.dir.path().join("bin")],
            cache_root: self.dir.path().join("cache"),
            releases: Releases {
                client: http::loopback_client().build().unwrap(),
                kubernetes_url: self.url.clone(),
                etcd_url: self.url.clone(),
                architecture,
            },
        }
    }

    fn kubectl(&self) -> PathBuf {
        self.dir
            .path()
            .join(format!("v{DEFAULT_KUBERNETES}/bin/linux/amd64/kubectl"))
    }

    /// Written by a child, as a file that this process had open for writing may not be runnable
    /// yet.
    fn put_on_path(&self, name: &str, script: &str) -> PathBuf {
        let path = self.dir.path().join("bin").join(name);
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
        assert!(
            Command::new("sh")
                .args(["-c", write])
                .arg(&path)
                .arg(script)
                .status()
                .unwrap()
                .success()
        );
        path
    }

    fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }
}

fn broken_body() -> Body {
    Body::from_stream(
        stream::iter([Ok("kube"), Err(io::Error::other(BREAK_OFF))]).then(async |chunk| {
            // Lets the server send what it has, so that the break comes in the middle of the body.
            tokio::time::sleep(POLL_INTERVAL).await;
            chunk
        }),
    )
}

fn contents(tools: &Tools) -> [String; 3] {
    [&tools.etcd, &tools.kube_apiserver, &tools.kubectl]
        .map(|path| fs::read_to_string(path).unwrap())
}

fn cached(sources: &Sources) -> Vec<String> {
    let entries = fs::read_dir(sources.cache()).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.retain(|name| name != ".lock");
    names.sort();
    names
}

async fn failure(sources: &Sources) -> String {
    format!("{:#}", sources.locate().await.unwrap_err())
}

#[tokio::test]
async fn each_architecture_gets_its_own_builds() {
    let mirror = Mirror::start().await;
    for (architecture, published) in [("x86_64", "amd64"), ("aarch64", "arm64")] {
        let tools = mirror.sources(architecture).locate().await.unwrap();
        assert_eq!(
            contents(&tools),
            Tool::CLUSTER.map(|tool| format!("{} {published}", tool.name()))
        );
    }
    assert!(
        failure(&mirror.sources("riscv64"))
            .await
            .contains("put it on PATH")
    );
}

#[tokio::test]
async fn concurrent_and_later_runs_share_one_download() {
    let mirror = Mirror::start().await;
    let sources = mirror.sources("x86_64");
    let (first, second) = tokio::try_join!(sources.locate(), sources.locate()).unwrap();
    assert_eq!(first, second);
    assert_eq!(first, sources.locate().await.unwrap());
    assert_eq!(
        mirror.requests(),
        6,
        "a file and a checksum for each program"
    );
}

#[tokio::test]
async fn a_bad_download_is_not_kept_and_the_next_run_recovers() {
    for (served, complaint) in [
        ("kubectl amd65", "kubectl is corrupt"),
        (BREAK_OFF, "broke off"),
    ] {
        let mirror = Mirror::start().await;
        let sources = mirror.sources("x86_64");
        fs::write(mirror.kubectl(), served).unwrap();
        let error = failure(&sources).await;
        assert!(error.contains(complaint), "{error}");
        assert_eq!(cached(&sources), ["etcd", "kube-apiserver"]);

        fs::write(mirror.kubectl(), "kubectl amd64").unwrap();
        assert_eq!(
            contents(&sources.locate().await.unwrap())[2],
            "kubectl amd64"
        );
    }
}

#[tokio::test]
async fn nothing_is_accepted_without_a_checksum() {
    let mirror = Mirror::start().await;
    let sources = mirror.sources("x86_64");
    let checksums = mirror
        .dir
        .path()
        .join(format!("v{ETCD_VERSION}/SHA256SUMS"));
    fs::write(
        &checksums,
        fs::read_to_string(&checksums)
            .unwrap()
            .replace("amd64", "s390x"),
    )
    .unwrap();
    assert!(failure(&sources).await.contains("has no checksum for etcd"));
    fs::remove_file(&checksums).unwrap();
    assert!(failure(&sources).await.contains("404"));
    assert!(cached(&sources).is_empty());
}

#[tokio::test]
async fn the_path_comes_before_micromamba_and_micromamba_before_downloads() {
    let mirror = Mirror::start().await;
    let etcd = mirror.put_on_path("etcd", "");
    mirror.put_on_path(
        "micromamba",
        r#"while [ "$1" != --prefix ]; do shift; done
        mkdir -p "$2/bin" && cd "$2/bin" && printf conda | tee etcd kube-apiserver kubectl"#,
    );
    let tools = mirror.sources("x86_64").locate().await.unwrap();
    assert_eq!(tools.etcd, etcd);
    assert_eq!(contents(&tools)[1..], ["conda", "conda"]);
    assert_eq!(mirror.requests(), 0);
}

#[tokio::test]
async fn downloads_stand_in_for_a_failing_micromamba() {
    let mirror = Mirror::start().await;
    mirror.put_on_path("micromamba", "exit 1");
    assert_eq!(
        contents(&mirror.sources("x86_64").locate().await.unwrap())[0],
        "etcd amd64"
    );
}

#[tokio::test]
async fn a_chosen_version_is_fetched_whatever_is_on_the_path_or_cached() {
    let mirror = Mirror::start().await;
    let mut sources = mirror.sources("x86_64");
    sources.locate().await.unwrap();
    mirror.put_on_path("kube-apiserver", "");
    sources.choice = Choice::parse(Some("v1.30.3"), None).unwrap();
    let error = failure(&sources).await;
    assert!(
        error.contains("/v1.30.3/") && error.contains("put it in "),
        "{error}"
    );

    mirror.put_on_path(
        "micromamba",
        r#"while [ "$1" != --prefix ]; do shift; done
        PATH=/usr/bin:/bin && mkdir -p "$2/bin" && cd "$2/bin" && printf %s "$*" | tee kube-apiserver kubectl"#,
    );
    let [_, api_server, _] = contents(&sources.locate().await.unwrap());
    assert!(
        api_server.ends_with("kubernetes-server=1.30.3 kubernetes-client=1.30.3"),
        "{api_server}"
    );
}

#[tokio::test]
async fn kine_is_built_once_and_etcd_is_then_not_fetched() {
    let mirror = Mirror::start().await;
    let mut sources = mirror.sources("x86_64");
    sources.choice = Choice::parse(None, Some("kine")).unwrap();
    assert!(failure(&sources).await.contains("install Go"));
    mirror.put_on_path("go", "echo no C compiler; exit 1");
    assert!(failure(&sources).await.contains("no C compiler"));

    mirror.put_on_path("go", r#"printf %s "$*" >"$GOBIN/kine""#);
    let tools = sources.locate().await.unwrap();
    assert_eq!(
        contents(&tools)[0],
        format!("install github.com/k3s-io/kine@v{}", go::KINE_VERSION)
    );
    assert_eq!(cached(&sources), ["kube-apiserver", "kubectl"]);
    mirror.put_on_path("go", "exit 1");
    assert_eq!(sources.locate().await.unwrap(), tools);
}

#[test]
fn a_choice_that_cannot_be_honoured_is_refused() {
    for version in ["1.30", "latest", "1.30.", "../1.30.3"] {
        let error = Choice::parse(Some(version), None).unwrap_err().to_string();
        assert!(
            error.contains("RIG_KUBERNETES") && error.contains("such as 1.30.3"),
            "{error}"
        );
    }
    assert!(
        Choice::parse(None, Some("sqlite"))
            .unwrap_err()
            .to_string()
            .contains("etcd or kine")
    );
}
