"""Writes the state of a stored result, whose query has all the options of fuzz_state.c, for it to start
from."""

import base64
import json
import sys
from pathlib import Path

document = json.loads((Path(__file__).parents[1] / "stored" / "results-v2" / "mergeable.json").read_bytes())
state = base64.b64decode(document["state"].split(".")[1] + "==")
for setting in (0xFF, 0xFB):
    Path(sys.argv[1], f"seed-{setting}").write_bytes(bytes([setting]) + state)
