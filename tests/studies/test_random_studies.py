"""Any artery and any edit that fits give valid topology, a valid mesh and a deck that passes."""

import pytest

from benchmarks.random_studies import faults_of, run_case


@pytest.mark.parametrize("seed", [0, 1, 4_000_063])  # the last has a branch wider than its stenosis
def test_a_random_study_reaches_a_checked_deck(seed, tmp_path):
    case = run_case(seed, tmp_path)
    assert faults_of(case) == [], case.reason
