"""Prints what caliper-reader and Thicket find in a file, as JSON."""

import json
import sys

import caliperreader
import thicket

records, metadata = caliperreader.read_caliper_contents(sys.argv[1])
ensemble = thicket.Thicket.from_caliperreader(sys.argv[1], disable_tqdm=True)
found = {
    "records": records,
    "metadata": metadata,
    "thicket": json.loads(ensemble.dataframe.set_index("name").to_json(orient="index")),
    "thicket_metadata": json.loads(ensemble.metadata.to_json(orient="records"))[0],
    "thicket_edges": [
        [node.frame["name"], child.frame["name"]]
        for node in ensemble.graph.traverse()
        for child in node.children
    ],
}
print(json.dumps(found))
