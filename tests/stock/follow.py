"""Follows a growing folder with one stock reader.

Each line of input holds the numbers of executions and traces to wait for. The answer is how many
were read, once every frame of theirs resolves.
"""

import json
import sys
import time

from tensorflow.python.debug.lib.debug_events_reader import DebugDataReader

reader = None
for line in sys.stdin:
    reader = reader or DebugDataReader(sys.argv[1])
    deadline = time.monotonic() + 30
    while True:
        reader.update()
        counts = [reader.num_executions(), reader.num_graph_execution_traces()]
        if counts == json.loads(line) or time.monotonic() > deadline:
            break
        time.sleep(0.05)
    reader.update()  # A pass can read an op, and miss the frames that were written just before it.
    for execution in reader.executions():
        assert reader.read_execution_stack_trace(execution)[1]
    print(json.dumps(counts), flush=True)
