"""Upgrades the binary model that released bundles hold to CatBoost's JSON export. Nothing writes the binary any more.

A `.cbm` file is eight bytes and then a FlatBuffer. The numbers here are those of the fields in CatBoost's `model.fbs`.
"""

import json
import struct
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pipeline.formats.catboost_model import Export

HEAD_BYTES = 8
MODEL_TREES, MODEL_INFO = 1, 2
TREES_SPLITS, TREES_DEPTHS, TREES_FEATURES, TREES_VALUES, TREES_WEIGHTS = 1, 2, 5, 8, 9
FEATURE_BORDERS = 3
INFO_KEY, INFO_VALUE = 0, 1


def upgraded_cbm(content: bytes) -> Export:
    """As much of the export as `trees_of` reads."""
    model = _Table.pointed_at(content, HEAD_BYTES)
    info = {bytes(each.vector(INFO_KEY, "B")): bytes(each.vector(INFO_VALUE, "B")) for each in model.tables(MODEL_INFO)}
    params, stored = json.loads(info[b"class_params"]), model.child(MODEL_TREES)
    questions = [
        {"float_feature_index": index, "border": border}
        for index, feature in enumerate(stored.tables(TREES_FEATURES))
        for border in feature.vector(FEATURE_BORDERS, "f")
    ]
    splits = (questions[index] for index in stored.vector(TREES_SPLITS, "i"))
    weights, values = iter(stored.vector(TREES_WEIGHTS, "d")), iter(stored.vector(TREES_VALUES, "d"))
    trees = [
        {
            "splits": list(islice(splits, depth)),
            "leaf_weights": list(islice(weights, 2**depth)),
            "leaf_values": list(islice(values, 2**depth * len(params["class_names"]))),
        }
        for depth in stored.vector(TREES_DEPTHS, "i")
    ]
    return {"model_info": {"class_params": params}, "oblivious_trees": trees}


@dataclass(frozen=True)
class _Table:
    content: bytes
    start: int

    @classmethod
    def pointed_at(cls, content: bytes, pointer: int) -> "_Table":
        return cls(content, pointer + struct.unpack_from("<I", content, pointer)[0])

    def child(self, field: int) -> "_Table":
        return self.pointed_at(self.content, self.start + self._offset(field))

    def vector(self, field: int, kind: str) -> tuple[Any, ...]:
        if not self._offset(field):
            return ()
        start = self.child(field).start
        return struct.unpack_from(f"<{self._number('I', start)}{kind}", self.content, start + 4)

    def tables(self, field: int) -> list["_Table"]:
        start = self.child(field).start
        return [self.pointed_at(self.content, start + 4 + 4 * index) for index in range(self._number("I", start))]

    def _offset(self, field: int) -> int:
        """0 for a field that was left out."""
        listing, place = self.start - self._number("i", self.start), 4 + 2 * field
        return self._number("H", listing + place) if place < self._number("H", listing) else 0

    def _number(self, kind: str, place: int) -> int:
        return int(struct.unpack_from(f"<{kind}", self.content, place)[0])
