"""The benchmark's comparisons, report and measuring, which need only the standard library."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

import results
import targets
from measure import BenchError, measure
from targets import Point


def point(cpu, hota, idf1=70.0, ids=19):
    return Point(f"{cpu} s", cpu, hota, idf1, ids)


STRIDES = [point(30, 57), point(12, 58), point(7, 55), point(4, 50)]


@pytest.mark.parametrize(("hota", "cpu"), [(45, 4), (50.1, 7), (55, 7), (56, 12), (60, 12)])
def test_the_rival_is_the_cheapest_as_good_or_else_the_best(hota, cpu):
    assert targets.rival_at_same_hota(point(1, hota), STRIDES).cpu_seconds == cpu


def test_lower_accuracy_meets_a_cheaper_rival():
    assert targets.fast_against_best_stride(point(3, 55), STRIDES).met
    assert not targets.fast_against_best_stride(point(3, 49), STRIDES).met


@pytest.mark.parametrize(
    ("fast", "met"),
    [
        (point(4, 55, 70), True),
        (point(4.1, 60, 80), False),
        (point(1, 54.9, 80), False),
        (point(1, 60, 69.9), False),
    ],
)
def test_fast_needs_cost_and_both_scores(fast, met):
    assert targets.fast_against_every_frame(fast, point(32, 55, 70)).met == met


@pytest.mark.parametrize(("cpu", "hota", "met"), [(20, 60, True), (24, 60, False), (20, 59, False)])
def test_exact_needs_cost_and_five_points(cpu, hota, met):
    assert targets.exact_against_every_frame(point(cpu, hota), point(30, 55)).met == met


@pytest.mark.parametrize(("ids", "met"), [(24, True), (25, False), (14, True), (13, False)])
def test_counting_too_few_people_is_an_error_too(ids, met):
    assert targets.distinct_people(point(1, 50, ids=ids), point(1, 50, ids=29), 19).met == met


def test_the_other_limits():
    assert targets.still_camera("", 1.5, 7, 7).met
    assert not targets.still_camera("", 1.6, 7, 7).met
    assert not targets.still_camera("", 0.5, 6, 7).met
    assert targets.sparse_looks("", 45, 50).met
    assert not targets.sparse_looks("", 44, 50).met
    assert not targets.sparse_looks("", 0, 0).met
    assert targets.flat_memory(200, 219).met
    assert not targets.flat_memory(200, 221).met
    assert not targets.flat_memory(390, 401).met


def test_publishing_replaces_only_the_old_results():
    page = f"above\n{results.BEGIN_MARKER}\nold\n{results.END_MARKER}\nbelow\n"
    assert results.with_results(page, "new") == page.replace("old", "\nnew\n")
    with pytest.raises(BenchError, match="has no"):
        results.with_results(f"{results.END_MARKER}\n{results.BEGIN_MARKER}", "new")


def test_saved_results_come_back_the_same():
    table = results.Table("title", [{"CPU s": 0.1, "Rows": 3, "Work": "a"}])
    parts = {"memory": results.Findings([table], [targets.flat_memory(200, 221)])}
    assert results.from_json(results.to_json(parts, "setup")) == parts


def test_peak_memory_is_the_child_s_own():
    ballast = b"x" * 200_000_000
    run = measure([sys.executable, "-c", "print(len(b'x' * 50_000_000))"])
    assert run.stdout == "50000000\n"
    assert 50 < run.peak_mb < len(ballast) / 1e6


def test_cpu_time_is_no_less_than_the_child_saw():
    program = "import time; sum(range(10**7)); print(time.process_time())"
    run = measure([sys.executable, "-c", program])
    assert run.cpu_seconds >= float(run.stdout)


def test_a_failed_command_is_not_a_measurement():
    with pytest.raises(BenchError, match="failed:\nno good"):
        measure([sys.executable, "-c", "raise SystemExit('no ' + 'good')"])
