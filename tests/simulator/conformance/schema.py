"""Validates replies against the OpenAPI file of 2026-02-20, brought up to today's API."""

import json
import re
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

Schema = dict[str, Any]


class ReplyValidator:
    def __init__(self, path: Path) -> None:
        document = json.loads(path.read_text())
        _update_servers(document["components"]["schemas"])
        _update_load_balancers(document["components"]["schemas"])
        _update_floating_ips(document["components"]["schemas"])
        _update_paths(document["paths"])
        self._paths: Schema = document["paths"]
        self._components = {
            "schemas": {name: _strict(schema) for name, schema in document["components"]["schemas"].items()}
        }
        self.operations_seen: set[str] = set()

    def problems(self, method: str, path: str, status: int, body: bytes) -> list[str]:
        template = self._template(path)
        if template is None or method.lower() not in self._paths[template]:
            return ["the file has no such operation"]
        responses = self._paths[template][method.lower()]["responses"]
        response = responses.get(str(status)) or responses.get(f"{status // 100}xx")
        if response is None:
            return ["the file has no such status"]
        self.operations_seen.add(f"{method} {template}")
        if "content" not in response:
            return ["the body should be empty"] if body else []
        schema = _strict(response["content"]["application/json"]["schema"])
        validator = Draft202012Validator({**schema, "components": self._components})
        return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(json.loads(body))]

    def _template(self, path: str) -> str | None:
        return next(
            (known for known in self._paths if re.fullmatch(re.sub(r"{\w+}", r"\\d+", known), path)), None
        )


def _strict(schema: Schema) -> Schema:
    """Turns OpenAPI 3.0 into JSON Schema, and forbids unnamed fields so that removed ones are caught."""
    result = dict(schema)
    if "properties" in result:
        result["properties"] = {name: _strict(field) for name, field in result["properties"].items()}
        if result["properties"]:
            result.setdefault("additionalProperties", False)
    if "items" in result:
        result["items"] = _strict(result["items"])
    for combinator in ("allOf", "anyOf", "oneOf"):
        if combinator in result:
            result[combinator] = [_strict(branch) for branch in result[combinator]]
    if result.pop("nullable", False):
        return {"if": {"type": "null"}, "else": result}
    return result


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _object(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _add(schema: Schema, **fields: Schema) -> None:
    schema["properties"].update(fields)
    schema["required"] = sorted({*schema.get("required", []), *fields})


def _remove(schema: Schema, field: str) -> None:
    del schema["properties"][field]
    schema["required"].remove(field)


def _between(minimum: int, maximum: int) -> Schema:
    return {"type": "integer", "minimum": minimum, "maximum": maximum}


def _update_servers(schemas: Schema) -> None:
    _remove(schemas["server"], "datacenter")
    _remove(schemas["server_type"], "deprecated")
    _remove(schemas["image"], "deprecated")
    _add(schemas["server_type_location"], available={"type": "boolean"}, recommended={"type": "boolean"})
    _add(schemas["server_type"], cores={"type": "number"})
    _add(schemas["server"], primary_disk_size={"type": "number"})
    _add(schemas["network"], name={"type": "string", "minLength": 1, "maxLength": 128})


def _update_load_balancers(schemas: Schema) -> None:
    _remove(schemas["load_balancer_type"], "deprecated")
    _add(
        schemas["load_balancer_type"],
        deprecation={"allOf": [_reference("deprecation_info")], "nullable": True},
    )
    for family in ("ipv4", "ipv6"):
        address = schemas["load_balancer_public_net"]["properties"][family]
        _add(address, id={"type": "integer", "nullable": True}, blocked={"type": "boolean"})

    _add(schemas["http"], timeout_idle=_between(30, 300), cookie_lifetime=_between(30, 86400))
    schemas["http"]["required"] = list(schemas["http"]["properties"])
    service = schemas["load_balancer_service"]
    check = service["properties"]["health_check"]
    _add(check, interval=_between(3, 60), timeout=_between(1, 60), retries=_between(1, 5))
    for holder in (service, check):
        holder["properties"]["http"] = {"allOf": [holder["properties"]["http"]], "nullable": True}
        holder["if"] = {"properties": {"protocol": {"const": "tcp"}}}
        holder["then"] = {"properties": {"http": {"type": "null"}}}
        holder["else"] = {"properties": {"http": {"type": "object"}}, "required": ["http"]}

    server = {**_object(id={"type": "integer"}, ip={"type": "string"}), "required": ["id"]}
    schemas["load_balancer_selected_target"]["properties"]["server"] = server
    target = schemas["load_balancer_target"]
    target["properties"]["server"] = server
    target["anyOf"] = [
        {"required": ["server", "use_private_ip", "health_status"]},
        {"required": ["label_selector", "use_private_ip", "targets"]},
        {"required": ["ip", "health_status"]},
    ]
    health = schemas["load_balancer_target_health_status"]["properties"]
    health.update(detail={"type": "string"}, http_status_code={"type": "integer"})


def _update_floating_ips(schemas: Schema) -> None:
    """As the live API answers when no server is given."""
    schemas["create_floating_ip_response"]["properties"]["action"]["nullable"] = True


def _update_paths(paths: Schema) -> None:
    def reply(schema: Schema) -> Schema:
        return {"content": {"application/json": {"schema": schema}}}

    deletion = paths["/load_balancers/{id}"]["delete"]["responses"]
    del deletion["204"]
    deletion["201"] = reply(_object(action=_reference("action")))
    # The shape of a member is left to the Python client.
    members = _object(members={"type": "array"}, meta=_reference("meta"))
    paths["/networks/{id}/members"] = {"get": {"responses": {"200": reply(members)}}}
