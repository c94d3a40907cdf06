"""What a user of Hetzner's Python client would do. The scenarios run in order, on `seed.json`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hcloud import APIException, Client
from hcloud.actions import ActionFailedException, BoundAction
from hcloud.firewalls import FirewallResource, FirewallRule
from hcloud.images import Image
from hcloud.load_balancer_types import LoadBalancerType
from hcloud.load_balancers import (
    BoundLoadBalancer,
    LoadBalancerAlgorithm,
    LoadBalancerHealthCheck,
    LoadBalancerHealthCheckHttp,
    LoadBalancerService,
    LoadBalancerServiceHttp,
    LoadBalancerTarget,
    LoadBalancerTargetIP,
    LoadBalancerTargetLabelSelector,
)
from hcloud.locations import Location
from hcloud.networks import NetworkRoute, NetworkSubnet
from hcloud.server_types import ServerType

T = TypeVar("T")


def present(value: T | None) -> T:
    assert value is not None
    return value


def finish(action: BoundAction | None) -> None:
    present(action).wait_until_finished()


def failure_code(action: BoundAction) -> str | None:
    try:
        finish(action)
    except ActionFailedException as failure:
        return present(failure.action.error)["code"]
    return None


@contextmanager
def refused(*codes: str) -> Iterator[None]:
    try:
        yield
    except APIException as error:
        assert error.code in codes, f"expected {codes}, got {error.code}"
        assert error.correlation_id
    else:
        raise AssertionError(f"expected {codes}, got no error")


def catalogue(client: Client) -> None:
    zones = {location.name: location.network_zone for location in client.locations.get_all()}
    assert zones["hel1"] == "eu-central" and zones["sin"] == "ap-southeast"
    assert client.locations.get_by_id(1).name == "fsn1"
    assert present(client.load_balancer_types.get_by_name("lb11")).max_targets == 25
    assert client.load_balancer_types.get_by_id(2).name == "lb21"
    arm = present(client.server_types.get_by_name("cax11"))
    assert client.server_types.get_by_id(present(arm.id)).architecture == "arm"


def servers(client: Client) -> None:
    network = present(client.networks.get_by_name("cluster"))
    created = client.servers.create("extra", ServerType(name="cx23"), Image(name="debian-13"))
    finish(created.action)
    server = created.server
    assert server.update(name="renamed", labels={"a": "b"}).name == "renamed"
    finish(server.attach_to_network(network, ip="10.0.0.50"))
    finish(server.change_alias_ips(network, ["10.0.0.51"]))
    finish(server.power_off())
    finish(server.change_type(ServerType(name="cx33"), upgrade_disk=False))
    finish(server.power_on())
    server.reload()
    assert (server.status, present(server.server_type).name) == ("running", "cx33")
    assert present(server.private_net)[0].alias_ips == ["10.0.0.51"]
    finish(server.detach_from_network(network))
    finish(server.delete())
    with refused("not_found"):
        server.reload()
    assert present(present(client.servers.get_by_name("node-2")).public_net).ipv4 is None


def networks(client: Client) -> None:
    created = [client.networks.create(f"net-{n}", "10.0.0.0/16", labels={"many": ""}) for n in range(60)]
    assert len({network.id for network in client.networks.get_all(label_selector="many")}) == 60
    network = created[0]
    route = NetworkRoute("10.244.0.0/24", "10.0.0.2")
    finish(network.add_subnet(NetworkSubnet("10.0.0.0/24", "cloud", "eu-central")))
    finish(network.add_route(route))
    with refused("invalid_input"):
        network.add_route(route)
    updated = network.update(expose_routes_to_vswitch=True)
    assert updated.expose_routes_to_vswitch and present(updated.routes)[0].gateway == "10.0.0.2"
    finish(network.delete_route(route))
    assert [action.command for action in network.get_actions(sort=["id:desc"])][:2] == [
        "delete_route",
        "add_route",
    ]
    with refused("uniqueness_error"):
        client.networks.create("net-0", "10.0.0.0/16")
    assert network.delete()
    members = present(client.networks.get_by_name("cluster")).get_member_all()
    assert {member.ip for member in members} == {"10.0.0.2", "10.0.0.3"}


def certificates(client: Client) -> None:
    issued = client.certificates.create_managed("issued", ["example.com"])
    finish(issued.action)
    issued.certificate.reload()
    assert present(issued.certificate.status).issuance == "completed"
    assert issued.certificate.update(labels={"a": "b"}).labels == {"a": "b"}

    broken = client.certificates.create_managed("broken", ["broken.example.com"])
    assert failure_code(broken.action) == "dns_zone_not_found"
    assert failure_code(broken.certificate.retry_issuance()) == "dns_zone_not_found"
    assert len(client.certificates.get_all()) == 3

    def pem(label: str) -> str:
        return f"-----BEGIN {label}-----\n-----END {label}-----\n"

    uploaded = client.certificates.create("uploaded", pem("CERTIFICATE"), pem("PRIVATE KEY"))
    assert uploaded.status is None
    assert uploaded.delete()


def new_load_balancer(client: Client, name: str) -> BoundLoadBalancer:
    created = client.load_balancers.create(
        name,
        LoadBalancerType(name="lb11"),
        location=Location(name="fsn1"),
        services=[LoadBalancerService("tcp", 22, 30022)],
    )
    finish(created.action)
    return client.load_balancers.get_by_id(present(created.load_balancer.id))


def load_balancer_settings(client: Client) -> None:
    balancer = new_load_balancer(client, "settings")
    finish(balancer.change_algorithm(LoadBalancerAlgorithm("least_connections")))
    finish(balancer.change_type(LoadBalancerType(name="lb21")))
    finish(balancer.change_dns_ptr(present(balancer.public_net).ipv4.ip, "lb.example.com"))
    finish(balancer.change_protection(delete=True))
    balancer = balancer.update(labels={"a": "b"})
    assert present(balancer.algorithm).type == "least_connections"
    assert present(balancer.public_net).ipv4.dns_ptr == "lb.example.com"
    with refused("protected"):
        balancer.delete()
    finish(balancer.change_protection(delete=False))
    assert len(client.load_balancers.actions.get_all(status=["success"])) == 6
    finish(balancer.delete().action)
    assert client.load_balancers.get_by_name("settings") is None


def load_balancer_services(client: Client) -> None:
    balancer = new_load_balancer(client, "services")
    certificate = present(client.certificates.get_by_name("seeded"))
    check = LoadBalancerHealthCheck("http", 30443, 5, 3, 2, LoadBalancerHealthCheckHttp(path="/up"))
    http = LoadBalancerServiceHttp(certificates=[certificate], redirect_http=True, timeout_idle=60)
    finish(balancer.add_service(LoadBalancerService("https", 443, 30443, health_check=check, http=http)))
    with refused("source_port_already_used"):
        balancer.add_service(LoadBalancerService("http"))
    with refused("service_error", "resource_in_use"):
        certificate.delete()
    finish(balancer.update_service(LoadBalancerService(listen_port=443, proxyprotocol=True)))
    balancer.reload()
    https = present(balancer.services)[1]
    assert https.proxyprotocol and present(https.http).timeout_idle == 60
    assert present(present(https.health_check).http).path == "/up"
    certificate.reload()
    finish(balancer.delete_service(https))
    assert certificate.delete()


def load_balancer_targets(client: Client) -> None:
    balancer = new_load_balancer(client, "targets")
    network = present(client.networks.get_by_name("cluster"))
    server = present(client.servers.get_by_name("node-1"))
    public = [
        LoadBalancerTarget("server", server=server, use_private_ip=False),
        LoadBalancerTarget("ip", ip=LoadBalancerTargetIP("203.0.113.10")),
    ]
    private = [
        LoadBalancerTarget(
            "label_selector", None, LoadBalancerTargetLabelSelector("pool"), use_private_ip=True
        ),
        LoadBalancerTarget("ip", ip=LoadBalancerTargetIP("10.0.1.2")),
    ]
    with refused("load_balancer_not_attached_to_network"):
        balancer.add_target(private[0])
    finish(balancer.attach_to_network(network, ip="10.0.0.100"))
    for target in public + private:
        finish(balancer.add_target(target))
    finish(server.power_off())
    balancer.reload()
    selected = present(present(balancer.targets)[2].targets)
    assert [present(target.health_status)[0].status for target in selected] == ["unhealthy", "healthy"]
    with refused("targets_without_use_private_ip"):
        balancer.disable_public_interface()
    for target in public:
        finish(balancer.remove_target(target))
    finish(balancer.disable_public_interface())
    finish(balancer.enable_public_interface())
    for target in private:
        finish(balancer.remove_target(target))
    finish(balancer.detach_from_network(network))
    balancer.reload()
    assert not balancer.targets and not balancer.private_net


def floating_ips(client: Client) -> None:
    server = present(client.servers.get_by_name("node-1"))
    for family in ("ipv4", "ipv6"):
        made = client.floating_ips.create(family, name=family, home_location=Location(name="fsn1"))
        address = made.floating_ip
        assert made.action is None and address.server is None
        finish(address.assign(server))
        first = present(address.ip).replace("::/64", "::1")
        finish(address.change_dns_ptr(first, "front.example.com"))
        address.reload()
        assert present(address.server).id == server.id
        assert address.dns_ptr == [{"ip": first, "dns_ptr": "front.example.com"}]
        with refused("must_be_unassigned"):
            address.delete()
        finish(address.unassign())
        assert address.delete()


def firewalls(client: Client) -> None:
    server = present(client.servers.get_by_name("node-1"))
    place = [FirewallResource("server", server)]
    created = client.firewalls.create("edge")
    for action in created.actions or []:
        finish(action)
    firewall = created.firewall
    rule = FirewallRule("in", "tcp", ["192.0.2.0/24"], port="80-80", description="web")
    for action in firewall.apply_to_resources(place):
        finish(action)
    for action in firewall.set_rules([rule]):
        finish(action)
    firewall.reload()
    server.reload()
    assert present(firewall.rules)[0].port == "80"
    assert len(present(present(server.public_net).firewalls)) == 1
    with refused("resource_in_use"):
        firewall.delete()
    for action in firewall.remove_from_resources(place):
        finish(action)
    assert firewall.delete()


SCENARIOS: list[Callable[[Client], None]] = [
    catalogue,
    servers,
    networks,
    certificates,
    load_balancer_settings,
    load_balancer_services,
    load_balancer_targets,
    floating_ips,
    firewalls,
]
