from typing import Annotated, Any, Literal

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from tests.support.providers.chat import GEMINI_KEYWORDS
from tests.support.providers.wire import schema_nodes
from yologate.models.wire.tool_schemas import portable


class Step(msgspec.Struct):
    state: Literal["done", "open"]
    steps: "list[Step]" = []


def schema_of(kind):
    definitions = msgspec.json.schema(msgspec.defstruct("Tool", [("x", kind)]))["$defs"]
    return definitions.pop("Tool") | {"$defs": definitions}


def test_what_a_model_needs_to_know_is_kept():
    state = {"type": "string", "enum": ["done", "open"]}
    steps = {"type": "array", "items": {"type": "object"}, "default": []}
    assert portable(schema_of(Step | None))["properties"]["x"] == {
        "type": "object",
        "properties": {"state": state, "steps": steps},
        "required": ["state"],
    }
    assert portable(schema_of(Annotated[int, msgspec.Meta(gt=0)]))["properties"]["x"] == {
        "type": "integer",
        "minimum": 1,
    }
    assert portable({}) == {"type": "object", "properties": {}}


LEAVES = [str, int | str | None, Literal[1, 2], Literal["a"], Step, Any, Annotated[float, msgspec.Meta(gt=0, lt=9)]]


@given(
    st.recursive(
        st.sampled_from(LEAVES),
        lambda inner: inner.flatmap(lambda it: st.sampled_from([list[it], dict[str, it] | None, tuple[it, int]])),
        max_leaves=4,
    )
)
def test_any_parameter_suits_gemini_and_kimi(kind):
    for node in schema_nodes(portable(schema_of(kind), with_maps=False)):
        assert node.keys() <= GEMINI_KEYWORDS and ("type" in node) != ("anyOf" in node)
        assert all(isinstance(value, str) for value in node.get("enum", ()))
        assert node.get("type") != "array" or "items" in node
