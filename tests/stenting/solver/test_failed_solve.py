"""What a solve leaves beside its deck when the run must not be believed."""

import pytest
import xarray as xr

from abaqus_templates.notes import notes_digest
from abaqus_templates.writer import write_deck
from arteries.errors import CfstudyError
from stenting.outcomes import outcomes
from stenting.views import to_pyvista
from studies.stages.solution import read_solution, solve_deck
from studies.store.formats import load, save
from studies.store.jobs import Job, deck_digest
from tests.deployments import deployment
from tests.stenting.test_outcomes import results_of


@pytest.fixture
def deck(tmp_path):
    for suffix in ("nc", "vtu"):
        (tmp_path / f"job.{suffix}").write_text("earlier")
    return write_deck(deployment("wide"), tmp_path / "job.inp")


def test_a_failed_solve_sets_earlier_results_aside(deck, tmp_path, monkeypatch):
    failed = results_of(deployment("wide"), {}, status="diverged")
    monkeypatch.setattr("stenting.solver.solve.solve", lambda *_, **__: failed)
    with pytest.raises(CfstudyError, match="diverged"):
        solve_deck(deck)
    assert (tmp_path / "job.earlier.nc").read_text() == "earlier"
    assert (tmp_path / "job.failed.nc").exists() and not (tmp_path / "job.nc").exists()


def test_a_run_that_is_not_quasi_static_leaves_its_status_and_no_fields(
    deck, tmp_path, monkeypatch
):
    model = deployment("wide")
    hurried = results_of(model, {}, kinetic_energy=0.2)
    monkeypatch.setattr("stenting.solver.solve.solve", lambda *_, **__: hurried)
    _, returned = solve_deck(deck)
    stored, frames = load(tmp_path / "job.nc"), load(tmp_path / "job.failed.nc")
    for results in (returned, stored):
        assert results.attrs["status"].startswith("not quasi-static")
        assert results.displacement.isnull().all() and results.stress.isnull().all()
        assert outcomes(model, results).kinetic_energy_ratio == pytest.approx(20)
    assert frames.attrs["status"] == stored.attrs["status"] and frames.stress.notnull().all()
    assert (tmp_path / "job.earlier.vtu").exists() and not (tmp_path / "job.vtu").exists()
    solve_deck(deck)
    assert (tmp_path / "job.earlier.nc").read_text() == "earlier"


def test_stored_results_are_judged_when_they_are_read(deck, tmp_path):
    """As those of Abaqus are, which always arrive marked ok."""
    job = Job(tmp_path, deck_digest(deck))
    job.folder.mkdir(parents=True)
    deck.rename(job.deck)
    sound = results_of(deployment("wide"), {})
    save(sound, job.folder / "job.nc")
    xr.testing.assert_equal(read_solution(job, "job.nc")[1].stress, sound.stress)
    save(results_of(deployment("wide"), {}, energy_balance=[0, 0.1]), job.folder / "job.nc")
    with pytest.raises(CfstudyError, match="energy is not conserved"):
        to_pyvista(*read_solution(job, "job.nc"))


def test_the_notes_have_a_digest_of_their_own(deck):
    before, text = (deck_digest(deck), notes_digest(deck)), deck.read_text()
    deck.write_text(text + "** a remark\n", newline="\r\n")
    assert (deck_digest(deck), notes_digest(deck)) == before
    deck.write_text(text.replace('"reference_area_mm2":', '"reference_area_mm2":1'))
    assert deck_digest(deck) == before[0] and notes_digest(deck) != before[1]
