"""make_dumps.py FOLDER: has TensorFlow write the dumps that the provider's tests read."""

import shutil
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf.debug_event_pb2 import DebugEvent

from tests.support import make_dump

folder = Path(sys.argv[1])
debugging = tf.debugging.experimental
for mode in ("FULL_HEALTH", "FULL_TENSOR"):
    debugging.enable_dump_debug_info(str(folder / mode), mode, circular_buffer_size=-1)
    make_dump.eager_part()
    # Traced anew, for this dump.
    make_dump.halve = tf.function(make_dump.halve.python_function, autograph=False)
    function = tf.function(make_dump.graph_part.python_function, autograph=False)
    for first in (8.0, -8.0):
        function(tf.constant([first, 0.0, -4.0]))
    debugging.disable_dump_debug_info()

# As a job on two hosts leaves it: a later set with the same run id.
hosts = shutil.copytree(folder / "FULL_HEALTH", folder / "two_hosts")
for path in list(hosts.iterdir()):
    copy = shutil.copy(path, hosts / f"a{path.suffix}")
    if path.suffix == ".metadata":
        event = DebugEvent.FromString(next(iter(tf.data.TFRecordDataset(str(path)))).numpy())
        event.wall_time += 1
        with tf.io.TFRecordWriter(str(copy)) as writer:
            writer.write(event.SerializeToString())
