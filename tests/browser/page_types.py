"""Writes the reading room's `types.d.ts` from the models that the node sends. Run it after changing one of them."""

import json
from pathlib import Path

from pydantic.json_schema import models_json_schema

import node.web
from node.exams.gestures import Answer, Gesture
from node.exams.tracking import Tracking
from node.reading.earlier import EarlierStudy
from node.reading.messages import Changes, Opening, Preview

TYPES_FILE = Path(node.web.__file__).parent / "static" / "reading" / "types.d.ts"
HEADER = """\
// Generated from node/reading/messages.py by `python -m tests.browser.page_types`. The models say what each key means.

/** Millimetres from the top left corner of the image. */
export type Point = [x: number, y: number];
"""
SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def type_of(schema):
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"anyOf": options}:
            return " | ".join(dict.fromkeys(map(type_of, options)))
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"prefixItems": items}:
            return f"[{', '.join(map(type_of, items))}]"
        case {"items": item}:
            return f"({type_of(item)})[]" if " | " in type_of(item) else f"{type_of(item)}[]"
        case {"additionalProperties": value}:
            return f"Record<string, {'unknown' if value is True else type_of(value)}>"
    return SCALARS[schema["type"]]


def declaration(name, schema):
    if "properties" not in schema:
        return f"export type {name} = {type_of(schema)};\n"
    required = schema.get("required", ())
    keys = (
        f"  {key}{'' if key in required else '?'}: {type_of(each)};\n" for key, each in schema["properties"].items()
    )
    return f"export type {name} = {{\n{''.join(keys)}}};\n"


def generated():
    models = Opening, Preview, Changes, EarlierStudy, Tracking, Gesture, Answer
    _, schema = models_json_schema([(model, "serialization") for model in models])
    return "\n".join([HEADER, *(declaration(*each) for each in schema["$defs"].items())])


if __name__ == "__main__":
    TYPES_FILE.write_text(generated())
