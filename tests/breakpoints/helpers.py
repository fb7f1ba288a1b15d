import json
import re
from pathlib import Path

from tests.support import report, run_python

HOST_SOURCE = Path(__file__).with_name("breaking_host.cc")

READ_TENSORS = """
import json, sys, opscope
recording = opscope.Recording(sys.argv[1])
def read(tensor):
    try:
        return str(recording.tensor(tensor).tolist())
    except LookupError:
        return None
print(json.dumps([[read(tensor) for tensor in side] for side in json.loads(sys.argv[2])]))
"""


def ops(runs, where=""):
    return report("ops", runs, "--where", where)["ops"]


def stopped_ids(output):
    return [int(number) for number in re.findall(r"the values of op (\d+):", output)]


def saved_values(runs, op):
    """[inputs, outputs] of one of ops(), each as the text of a list; None if it was not saved."""
    ids = json.dumps([op["inputs"], op["outputs"]])
    return json.loads(run_python("-c", READ_TENSORS, runs, ids).stdout)
