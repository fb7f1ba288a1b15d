"""Runs stock_reader.check() on each folder named on standard input, importing TensorFlow once."""

import json
import sys
from pathlib import Path

from stock_reader import CheckError, check

for line in sys.stdin:
    request = json.loads(line)
    try:
        counts, blobs = check(Path(request["folder"]), request["allow_tail"])
        answer = {"counts": counts, "blobs": blobs}
    except CheckError as error:
        answer = {"error": str(error)}
    print(json.dumps(answer), flush=True)
