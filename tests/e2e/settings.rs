//! The configuration, through the command line.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn a_bad_configuration_names_place_and_fix_hides_secrets_and_exits_2() {
    let cluster = Cluster::empty().await;
    let token = cluster.hetzner.token();
    let file = |toml: &str| cluster.hccmd().config(toml);
    let cases = [
        (
            file("\n[hetzner]\nnetwrok = 'a'"),
            ".toml:3: unknown key \"hetzner.netwrok\"; did you mean hetzner.network?",
        ),
        (
            file("cluster_cidr = '10.0.0.0/16'"),
            "did you mean routes.cluster_cidr?",
        ),
        (
            file("HCLOUD_NETWORK = 'a'"),
            "did you mean hetzner.network?",
        ),
        (
            file("[nodes]\r\nmax_deletions = -1\r\nzone_label = 3"),
            ".toml:3: \"3\" is not valid for nodes.zone_label: expected true or false",
        ),
        (
            file("[nodes]\nzone_label = true\nzone-label = false"),
            "already set at",
        ),
        (
            file(&format!("[hetzner]\ntoken = {token}")),
            ".toml:2: not valid TOML",
        ),
        (
            file(&format!("[hetzner]\ntoken = \"{token}")),
            ".toml:2: not valid TOML",
        ),
        (
            file(&format!("[hetzner]\ntokne = '{token}'")),
            "did you mean hetzner.token?",
        ),
        (
            file(&format!("[hetzner]\nnetwork = '{token}'")),
            "looks like a token",
        ),
        (
            file(&format!("[hetzner]\ntoken_file = '{token}'")).without_env("HCLOUD_TOKEN"),
            ".toml:2: cannot read <hidden>",
        ),
        (
            file(&format!("a = {}", "[".repeat(100_000))),
            "not valid TOML",
        ),
        (file(&"# padding\n".repeat(200_000)), "limit of 1 MiB"),
        (
            file(
                &(0..50_000)
                    .map(|n| format!("key{n} = 1\n"))
                    .collect::<String>(),
            ),
            "limit of 500 keys",
        ),
        (
            file("").env("HCLOUD_TOKEN", format!("Bearer {token}")),
            "HCLOUD_TOKEN: the token holds spaces",
        ),
        (
            file("").env("HCLOUD_INSTANCES_ADDRESS_FAMILY", "both"),
            "expected one of ipv4, ipv6, dualstack",
        ),
        (
            file("")
                .env("HCLOUD_LOAD_BALANCERS_LOCATION", "a")
                .env("HCLOUD_LOAD_BALANCERS_NETWORK_ZONE", "b"),
            "not both",
        ),
        (
            file("").robot().without_env("ROBOT_PASSWORD"),
            "both a user and a password",
        ),
        (
            file("").arg("--cluster-cidr=10.244.0.0"),
            "--cluster-cidr: \"10.244.0.0\" is not valid",
        ),
        (
            file("").arg("--leader-elect-renew-deadline=20s"),
            "renew_deadline < lease_duration",
        ),
        (file("").arg("--cluster-cdir=x"), "--cluster-cidr"),
    ];
    for (launch, expected) in cases {
        let finished = launch.output().await;
        assert!(
            finished.code == Some(2) && finished.stderr.contains(expected),
            "{expected}: {finished:?}"
        );
        assert!(!finished.stderr.contains(&token), "{expected}");
    }
    assert_eq!(cluster.hetzner.requests().len(), 0);
}

#[tokio::test]
async fn files_work_as_people_save_them_and_each_layer_beats_the_last() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let token = cluster.dir().join("token");
    fs::write(
        &token,
        format!("\u{feff}{}\r\n\r\n", cluster.hetzner.token()),
    )
    .unwrap();
    let config = format!(
        "\u{feff}[hetzner]\r\ntoken-file = {token:?}\r\nnetwork = {}\r\n[Routes]\r\nenabled = \
         'yes'\r\ncluster_cidr = ['10.1.0.0/16']\r\n",
        cluster.network
    );
    let plan = || {
        cluster
            .hccmd()
            .without_env("HCLOUD_TOKEN")
            .config(&config)
            .arg("plan")
    };
    let variable = || plan().env("HCCMD_ROUTES_CLUSTER_CIDR", "10.2.0.0/16");
    for (launch, range) in [
        (plan(), "10.1.0.0"),
        (variable(), "10.2.0.0"),
        (
            variable().arg("--cluster-cidr").arg("10.3.0.0/16"),
            "10.3.0.0",
        ),
    ] {
        let finished = launch.output().await;
        let is_right = finished.stdout.contains("+ add route 10.244.1.0/24")
            && finished.stdout.contains(&format!("outside {range}"));
        assert!(is_right, "{finished:?}");
    }
}

#[tokio::test]
async fn hccms_own_flags_and_variables_are_enough() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let flags = [
        "--allow-untagged-cloud",
        "--cloud-provider=hcloud",
        "--feature-gates=CloudControllerManagerWatchBasedRoutesReconciliation=true",
        "--route-reconciliation-period=30s",
        "--webhook-secure-port=0",
        "--allocate-node-cidrs=true",
        "--leader-elect=false",
        "-v=2",
    ];
    let variables = [
        ("HCLOUD_SERVER_CACHE_MODE", "one"),
        ("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_INTERVAL", "0"),
        ("HCLOUD_LOAD_BALANCERS_LOCATION", "hel1"),
        ("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", ""),
        ("HCLOUD_LOAD_BALANCER_TYPE", "lb21"),
        ("HCLOUD_DEBUG", "true"),
    ];
    let launch = flags.into_iter().fold(cluster.routed(), Launch::arg);
    let daemon = variables
        .into_iter()
        .fold(launch, |launch, (key, value)| launch.env(key, value))
        .spawn();

    assert_eq!(cluster.serve(web()).await["location"]["name"], "hel1");
    assert_eq!(
        cluster
            .serve(ServiceSpec::new("cancels").annotation("location", ""))
            .await["location"]["name"],
        "fsn1"
    );
    cluster
        .until_routes(&[("10.244.1.0/24", "10.0.0.11")])
        .await;
    assert_eq!(cluster.kube.get(LEASE).await, None);
    let log = daemon.log();
    assert!(
        log.contains("did you mean HCLOUD_LOAD_BALANCERS_TYPE?") && log.contains("Hetzner request")
    );
    assert!(!log.contains(&cluster.hetzner.token()));
}

#[tokio::test]
async fn sighup_takes_up_a_good_configuration_and_keeps_the_old_for_a_bad_one() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster
        .hccmd()
        .config("load_balancers.type = 'lb21'")
        .arg("--log-format=json")
        .spawn();
    let balancer = cluster.serve(web()).await;

    fs::write(daemon.config_path(), "load_balancers.tpye = 'lb31'").unwrap();
    daemon.signal(Signal::SIGHUP);
    daemon.logged("keeping the configuration in force").await;
    assert_eq!(
        cluster.serve(ServiceSpec::new("second")).await["load_balancer_type"]["name"],
        "lb21"
    );

    fs::write(daemon.config_path(), "load_balancers.type = 'lb31'").unwrap();
    daemon.signal(Signal::SIGHUP);
    cluster
        .until(&balancer, "the new type", |now| {
            now["load_balancer_type"]["name"] == "lb31"
        })
        .await;
    daemon.logged("web: change type").await;
    assert_eq!(daemon.stop().await, Some(0));
    let lines: Vec<Value> = daemon
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["object"] == "service/default/web"
                && line["message"] == "service/default/web: change type to lb31")
    );
}
