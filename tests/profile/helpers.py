from collections import Counter

from tests.support import report


def measured(output):
    """The seconds that a host printed, added up by name."""
    seconds = Counter()
    for line in output.splitlines():
        name, value = line.split()
        seconds[name] += float(value)
    return seconds


def tree(folder):
    return {"/".join(row["path"]): row for row in report("profile", folder)["rows"]}
