import pytest

from bench.target import Row
from scripts.bench import format_row, rows_of_results


def results(target, *medians):
    runs = [{"aggregate_name": "median", "time_unit": "ns", **median} for median in medians]
    return {"context": {"date": "today", "target: Title": target}, "benchmarks": runs}


def test_times_in_different_units_and_rates_are_compared_per_item():
    ours = {"run_name": "Ours/8/real_time", "real_time": 9, "items_per_second": 2e6}
    baseline = {"run_name": "Peer", "real_time": 2, "time_unit": "us"}
    (row,) = rows_of_results(results("Ours/8\tPeer\tat_most\t0.2", ours, baseline))
    assert format_row(row) == "| Title | 500 ns | Peer: 2 µs | 0.25 x | at most 0.2 | **missed** |"


@pytest.mark.parametrize(
    ("limit", "cells"),
    [
        ({"at_most": 0.5}, "0.5 x | at most 0.5 | met"),
        ({"at_least": 2}, "2 x the speed | at least 2 | met"),
        ({"at_least": 3}, "2 x the speed | at least 3 | **missed**"),
        ({}, "0.5 x | none | "),
    ],
)
def test_a_ratio_is_judged_in_the_direction_of_its_target(limit, cells):
    row = Row("a|b", 1500, 3000, "Peer", "B", **limit)
    assert format_row(row) == f"| a\\|b | 1.5 kB | Peer: 3 kB | {cells} |"


def test_a_target_that_names_no_benchmark_is_an_error():
    with pytest.raises(ValueError, match="no benchmark is named Typo"):
        list(
            rows_of_results(results("Typo\tPeer\tat_most\t", {"run_name": "Peer", "real_time": 1}))
        )
