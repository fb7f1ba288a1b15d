"""What filter_traceback does, in the mode that the first argument names. Prints a JSON object with
the failure, or null, of each case."""

import json
import traceback

from filtering import errors, rules, wrappers

results = {}
for module in (errors, rules, wrappers):
    for name, case in vars(module).items():
        if name.startswith("case_"):
            try:
                results[name] = case()
            except Exception:
                results[name] = traceback.format_exc()
print(json.dumps(results))
