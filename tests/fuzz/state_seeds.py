"""Writes the states of stored results, whose queries are those of fuzz_state.c, for it to start from."""

import base64
import json
import sys
from pathlib import Path

STORED = Path(__file__).parents[1] / "stored" / "results-v2"

for setting, folder in (0xFF, "."), (0xFB, "."), (12, "insights"):
    document = json.loads((STORED / folder / "mergeable.json").read_bytes())
    state = base64.b64decode(document["state"].split(".")[1] + "==")
    Path(sys.argv[1], f"seed-{setting}").write_bytes(bytes([setting]) + state)
