"""Writes small Caliper files."""

from itertools import count

METRICS = ("min", "max", "avg", "sum")
_ALIASES = ("Min time/rank", "Max time/rank", "Avg time/rank", "Total time")
_TYPES = {bool: (6, "bool"), int: (1, "int"), float: (5, "double"), str: (3, "string")}


def _escaped(value):
    text = str(value).lower() if isinstance(value, bool) else str(value)
    for sign in "\\,=":
        text = text.replace(sign, "\\" + sign)
    return text.replace("\n", "\\n")


def cali_text(regions, timer="time.duration", **metadata):
    """`regions` maps "a/b" or a tuple of names to seconds: a number, or a list over ranks."""
    lines, known, ids = [], {}, count(12)

    def node(attribute, value, parent=None):
        key = attribute, _escaped(value), parent
        if key not in known:
            known[key] = next(ids)
            tail = "" if parent is None else f",parent={parent}"
            lines.append(f"__rec=node,id={known[key]},attr={attribute},data={key[1]}{tail}")
        return known[key]

    def declare(name, above, properties):
        return node(8, name, node(10, properties, above))

    alias = declare("attribute.alias", 3, 64)
    metrics = [
        str(declare(f"{metric}#inclusive#sum#{timer}", node(alias, label, 5), 2113))
        for metric, label in zip(METRICS, _ALIASES, strict=True)
    ]
    for path, seconds in regions.items():
        leaf = None
        for name in path.split("/") if isinstance(path, str) else path:
            leaf = node(declare("region", 3, 276), name, leaf)
        times = seconds if isinstance(seconds, list) else [seconds]
        figures = min(times), max(times), sum(times) / len(times), sum(times)
        data = "=".join(repr(float(figure)) for figure in figures)
        lines.append(f"__rec=ctx,ref={leaf},attr={'='.join(metrics)},data={data}")

    chain = node(declare("cali.channel", 3, 512), "spot")
    for key, value in metadata.items():
        base, kind = (2, "date") if key == "launchdate" else _TYPES[type(value)]
        base, kind = (2, "unsigned long") if kind == "int" and value >= 2**63 else (base, kind)
        chain = node(
            declare(key, node(declare("adiak.type", 3, 64), kind, base), 512), value, chain
        )
    return "\n".join([*lines, f"__rec=globals,ref={chain}", ""])


def write_cali(path, regions, **keywords):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(cali_text(regions, **keywords), encoding="utf-8")
    return path


DAY = 86400
START = 1709294400  # 2024-03-01 12:00 UTC.


def write_history(folder, rng, days=12, slow_from=None, factor=1.3, noise=0.02, **metadata):
    """A run a day, in which main/solve/flux gets slower with a new compiler."""
    for day in range(days):
        slow = slow_from is not None and day >= slow_from
        flux, update, io = (base * rng.lognormvariate(0, noise) for base in (4, 2, 1))
        flux *= factor if slow else 1
        regions = {
            "main": flux + update + io + 0.5,
            "main/solve": flux + update,
            "main/solve/flux": flux,
            "main/solve/update": update,
            "main/io": io,
        }
        facts = {"launchdate": START + day * DAY, "compiler": "gcc 13" if slow else "gcc 12"}
        write_cali(folder / f"day{day}.cali", regions, **facts | metadata)
    return folder
