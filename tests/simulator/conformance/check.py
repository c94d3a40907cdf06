"""Starts the simulator and runs the scenarios against it. `run` sets up what this needs."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from hcloud import Client
from requests import Response

from scenarios import SCENARIOS, present, refused
from schema import ReplyValidator

OPPOSITE_SWITCHES = """
    --inline-private-targets=refused --merge-nested-updates=false --busy-code=conflict
    --timeout-may-exceed-interval=true --https-health-check-accepted=true --read-only-error=token-readonly
    --effects-show=at-finish --stuck-action-holds-lock=false --newest-first=true
    --default-route-may-overlap=false --network-limit-error=invalid-input
    --load-balancers-count-as-members=true --certificate-in-use-error=resource-in-use
    --same-domains-are-duplicate=true --missing-target-is-404=true --missing-ipv4-is-invalid-input=true
    --new-target-health=unhealthy --selector-overflow-refused=true --selector-skips-unreachable=false
    --ipv6-targets-accepted=false --detach-drops-private-targets=false
    --load-balancer-ips-are-primary=true --usual-type-limits=false --unused-http-is-null=true
    --outside-network-is-service-error=true --route-changes-queue=false --unknown-action-fails-poll=true
    --assign-needs-unassign=true --missing-family-is-invalid-input=true
"""


@contextmanager
def simulator(program: Path, flags: list[str]) -> Iterator[dict[str, str]]:
    """Yields the settings that the program prints."""
    command = [str(program), "--seed", str(Path(__file__).with_name("seed.json")), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = iter(lambda: present(process.stdout).readline().strip(), "")
            yield dict(line.split("=", 1) for line in lines)
        finally:
            process.terminate()


def connect(endpoint: str, token: str, replies: list[Response]) -> Client:
    client = Client(
        token, api_endpoint=endpoint, api_endpoint_hetzner=endpoint, poll_interval=0.03, timeout=60
    )
    # The client has no public hook for replies.
    session = client._client._session
    session.hooks["response"].append(lambda reply, **_: replies.append(reply))
    session.trust_env = False  # A proxy setting must not take the traffic off loopback.
    return client


def exercise(settings: dict[str, str], replies: list[Response]) -> None:
    def client(token: str) -> Client:
        return connect(settings["HCLOUD_ENDPOINT"], token, replies)

    for scenario in SCENARIOS:
        scenario(client(settings["HCLOUD_TOKEN"]))
        print(f"  ok {scenario.__name__}")
    assert client(settings["HCLOUD_OTHER_PROJECT_TOKEN"]).servers.get_all() == []
    with refused("token_readonly", "forbidden"):
        client(settings["HCLOUD_READ_ONLY_TOKEN"]).networks.create("denied", "10.0.0.0/16")
    with refused("unauthorized"):
        client("wrong").servers.get_all()
    print("  ok tokens")


def validate(schema: Path, replies: list[Response]) -> bool:
    validator = ReplyValidator(schema)
    problems = set()
    for reply in replies:
        method, path = present(reply.request.method), urlsplit(reply.url).path.removeprefix("/v1")
        for problem in validator.problems(method, path, reply.status_code, reply.content):
            problems.add(f"{method} {path} {reply.status_code}: {problem}")
    for problem in sorted(problems):
        print(problem, file=sys.stderr)
    operations = len(validator.operations_seen)
    print(f"Schema: {len(replies)} replies to {operations} operations, {len(problems)} problems")
    return not problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulator", type=Path, required=True)
    parser.add_argument("--schema", type=Path, default=os.environ.get("HCLOUD_OPENAPI") or None)
    arguments = parser.parse_args()

    replies: list[Response] = []
    for title, flags in (("Default switches", []), ("Opposite switches", OPPOSITE_SWITCHES.split())):
        print(title)
        with simulator(arguments.simulator, flags) as settings:
            exercise(settings, replies)
    if arguments.schema is None:
        print(
            "\n*** SCHEMA VALIDATION DID NOT RUN: pass --schema PATH or set HCLOUD_OPENAPI ***\n",
            file=sys.stderr,
        )
        return 0
    return 0 if validate(arguments.schema, replies) else 1


if __name__ == "__main__":
    sys.exit(main())
