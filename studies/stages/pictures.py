"""A case's pictures for the report."""

from collections.abc import Callable

from studies.analysis.cuts import plot_cuts
from studies.analysis.figure import Picture
from studies.analysis.solids import plot_deployed, plot_mesh
from studies.running.tasks import Product, Workplace
from studies.store.manifest import Result
from studies.store.stored_case import StoredCase


def pictures(place: Workplace, entries: dict[str, str], solver: str, edited: bool) -> Product:
    case = StoredCase(place.run, "", Result("", solver, 0, {}, entries), {"edits": edited})
    drawings: dict[str, Callable[[StoredCase], Picture]] = {"cuts": plot_cuts}
    if "mesh" in entries:
        drawings["mesh"] = plot_mesh
    if "outcomes" in entries and case.results.attrs["status"] == "ok":
        drawings["deployed stent"] = plot_deployed
    for name, draw in drawings.items():
        (place.entry / f"{name}.webp").write_bytes(draw(case).encoded("webp"))
    return Product(facts={"names": list(drawings)})
