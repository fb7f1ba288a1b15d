"""What stock TensorFlow and TensorBoard make of a folder. Tests get this by the `stock` fixture."""

import json
import select
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

from tests.support import python, start

Frame = namedtuple("Frame", "host path line function")


class StockView:
    """`counts` is the result of stock_reader.py; the rest is as TensorBoard serves it."""

    def __init__(self, counts, blobs):
        self.counts = counts
        self.blobs = {key.rpartition(".")[0]: blob for key, blob in blobs.items()}
        self.executions = self._joined("execution_data_", "executions")
        self.traces = self._joined("graphexec_data_", "graph_executions")
        self.alerts = self.blobs["alerts_0_-1"]["alerts"]
        self.graphs = {graph["name"]: graph for graph in self._all("graph_info_")}
        self.graph_ops = {op["op_name"]: op for op in self._all("graph_op_info_")}
        files = range(len(self.blobs["source_file_list"]))
        sources = (self.blobs[f"source_file_{index}"] for index in files)
        self.sources = {source["file_path"]: source["lines"] for source in sources}

    def stack(self, event):
        """The frames of an execution or a graph's op, outermost first."""
        blobs = (self.blobs[f"stack_frames_{frame_id}"] for frame_id in event["stack_frame_ids"])
        return [Frame(*blob["stack_frames"][0]) for blob in blobs]

    def _all(self, prefix):
        return [blob for key, blob in self.blobs.items() if key.startswith(prefix)]

    def _joined(self, prefix, field):
        return [item for page in self._all(prefix) for item in page[field]]


@contextmanager
def stock_reader():
    server = Path(__file__).with_name("stock_server.py")
    with start(python("tensorflow"), server, stderr=None) as process:

        def read(folder, allow_tail=False):
            request = {"folder": str(folder), "allow_tail": allow_tail}
            print(json.dumps(request), file=process.stdin, flush=True)
            if not select.select([process.stdout], [], [], 300)[0]:
                process.kill()
                raise AssertionError(f"the stock reader hangs on {folder}")
            answer = json.loads(process.stdout.readline())
            assert "error" not in answer, f"{folder}: {answer['error']}"
            return StockView(**answer)

        yield read
