"""The page's brush against the node's own outlines."""

import json
import subprocess

import numpy as np
from scipy import ndimage

from pipeline.imaging.outlines import outlines_of, redrawn
from tests.browser.page_types import TYPES_FILE
from tests.support import needs

PIXEL_MM, SHAPE = (1.4, 1.8), (40, 56)
DAB = f"""
import {{ readFileSync }} from "node:fs";
import {{ rounded }} from "{TYPES_FILE.with_name("geometry.js").as_uri()}";
import {{ Region }} from "{TYPES_FILE.with_name("regions.js").as_uri()}";
const {{ grid, cases }} = JSON.parse(readFileSync(0));
console.log(JSON.stringify(cases.map(([rings, at, radius, adds]) => {{
  const region = new Region(grid, rings);
  region.brush(at, at, radius, adds);
  return region.rings.map(rounded);
}})));
"""


def test_the_brush_traces_its_pixels_as_the_node_would_and_changes_no_others():
    random = np.random.default_rng(0)
    rows, columns = (np.indices(SHAPE) + 0.5) * np.reshape(PIXEL_MM, (2, 1, 1))
    regions = [ndimage.gaussian_filter(random.normal(size=SHAPE), 1.5) > 0.1 for _ in range(20)]
    dabs = [(random.uniform(0, 56, 2).tolist(), 5, adds) for adds in (True, False) * 10]
    cases = [(outlines_of(region, PIXEL_MM), *dab) for region, dab in zip(regions, dabs, strict=True)]
    asked = json.dumps({"grid": {"rows": SHAPE[0], "columns": SHAPE[1], "pixel_mm": PIXEL_MM}, "cases": cases})
    command = [needs.tool("node"), "--input-type=module", "--eval", DAB]
    answers = json.loads(subprocess.run(command, input=asked, capture_output=True, text=True, check=True).stdout)

    for region, ((x, y), radius, adds), rings in zip(regions, dabs, answers, strict=True):
        gaps = np.hypot(columns - x, rows - y)
        wanted, is_far = np.where(gaps <= radius, adds, region), gaps > radius + 3 * max(PIXEL_MM)
        assert points_of(rings) == points_of(outlines_of(wanted, PIXEL_MM))
        assert np.array_equal(redrawn(region, rings, PIXEL_MM)[is_far], region[is_far])


def points_of(rings):
    """Each with the next, so that the rings' direction counts too."""
    return {(*ring[index - 1], *point) for ring in rings for index, point in enumerate(ring)}
