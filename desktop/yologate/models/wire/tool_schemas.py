"""A tool's parameters, in the part of JSON Schema that every provider takes."""

from typing import Any

_KEPT = frozenset(
    ("description", "default", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern")
)
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number"}


def portable(schema: dict[str, Any], with_maps: bool = True) -> dict[str, Any]:
    """It may allow a little more than `schema`, or no null; a call is checked against the tool itself anyway.

    Kimi wants a type everywhere, but none beside `anyOf`, and no `$ref`. Gemini refuses keywords that it does not
    know, and enums of anything but strings. LM Studio wants `properties` at the top.
    """
    definitions = schema.get("$defs", {})

    def convert(node: dict[str, Any], inside: tuple[str, ...]) -> dict[str, Any]:
        if name := node.get("$ref", "").rpartition("/")[2]:
            beside = {key: value for key, value in node.items() if key != "$ref"}
            return {"type": "object"} if name in inside else convert(definitions[name] | beside, (*inside, name))
        kept = {key: value for key, value in node.items() if key in _KEPT and value is not None}
        if forms := _alternatives(node):
            converted = [convert(form, inside) for form in forms]
            return (converted[0] if len(converted) == 1 else {"anyOf": converted}) | kept
        result = _type_and_bounds(node) | kept
        if "properties" in node:
            result["properties"] = {key: convert(value, inside) for key, value in node["properties"].items()}
        if node.get("required"):
            result["required"] = node["required"]
        if with_maps and isinstance(values := node.get("additionalProperties"), dict):
            result["additionalProperties"] = convert(values, inside)
        if result["type"] == "array":
            result["items"] = convert(node.get("items") or {"anyOf": node.get("prefixItems")}, inside)
        return result

    return {"type": "object", "properties": {}} | convert({"type": "object"} | schema, ())


def _alternatives(node: dict[str, Any]) -> list[dict[str, Any]]:
    forms = node.get("anyOf") or node.get("oneOf") or []
    if isinstance(node.get("type"), list):
        shared = {key: value for key, value in node.items() if key not in _KEPT}
        forms = [shared | {"type": name} for name in node["type"]]
    return [form for form in forms if form.get("type") != "null"] or forms


def _type_and_bounds(node: dict[str, Any]) -> dict[str, Any]:
    values = [value for value in node.get("enum", [node.get("const")]) if value is not None]
    implied = "object" if "properties" in node else _TYPE_NAMES.get(type(values[0]) if values else str, "string")
    result = {"type": node.get("type", implied)}
    if values and all(isinstance(value, str) for value in values):
        result["enum"] = values
    for exclusive, inclusive, step in (("exclusiveMinimum", "minimum", 1), ("exclusiveMaximum", "maximum", -1)):
        if exclusive in node:
            result[inclusive] = node[exclusive] + (step if result["type"] == "integer" else 0)
    return result
