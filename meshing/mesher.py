"""From an artery to a validated mesh."""

from dataclasses import replace

from arteries.artery import CALCIUM, LUMEN, WALL, Artery
from arteries.bending import Bend
from arteries.errors import CfstudyError, InputError
from meshing.box import volume_mm3
from meshing.faults import MeshFault
from meshing.fields.interpolation import interpolate
from meshing.lattice.building import CELL_PER_SIZE
from meshing.mesh import TetMesh
from meshing.methods import tetrahedra
from meshing.naming import named_mesh
from meshing.settings import MeshSettings
from meshing.specks import Deposits
from meshing.validation import validate, validate_shape

MOST_ELEMENTS = 6_000_000
RETRY_SCALES = (1.0, 0.8, 0.6)


def mesh_artery(
    artery: Artery,
    settings: MeshSettings | None = None,
    fine_between_mm: tuple[float, float] | None = None,
) -> TetMesh:
    """Mesh the wall and its calcium, straight, from the first frame to the last.

    The lumen is finely meshed over `fine_between_mm`, or everywhere if that is None. A mesh that
    fails validation is made again finer, twice at most.
    """
    settings = settings or MeshSettings()
    settings.require_method()
    check_meshable(artery, settings.size_mm)
    deposits = Deposits.of(artery)
    mesh = _first_valid_mesh(
        deposits.without_specks(settings.smallest_deposit_mm), settings, fine_between_mm
    )
    dropped_mm3 = deposits.missing_from(mesh)
    figures = {name: float(value) for name, value in mesh.figures.items()}
    figures["mesh_dropped_specks"] = float(len(dropped_mm3))
    figures["mesh_dropped_volume"] = float(dropped_mm3.sum())
    mesh = replace(mesh, figures=figures)
    return mesh.quadratic() if settings.order == 2 else mesh


def bend_mesh(mesh: TetMesh, bend: Bend) -> TetMesh:
    """Lay a straight mesh along a path, unless that folds it or runs it into itself."""
    bent = mesh.moved(bend.apply(mesh.points_mm))
    try:
        validate_shape(bent)
    except MeshFault as fault:
        raise CfstudyError(f"the path bends too tightly for this artery: {fault}") from None
    return bent


def _first_valid_mesh(
    artery: Artery, settings: MeshSettings, fine_between_mm: tuple[float, float] | None
) -> TetMesh:
    fields = interpolate(artery)
    for size_mm in (scale * settings.size_mm for scale in RETRY_SCALES):
        if _element_estimate(artery, size_mm) > MOST_ELEMENTS:
            break
        attempt = settings.model_copy(update={"size_mm": size_mm})
        try:
            mesh = named_mesh(tetrahedra(artery, fields, attempt, fine_between_mm), artery, fields)
            return replace(mesh, figures=validate(mesh, artery, fields, size_mm))
        except MeshFault as fault:
            failure = f"no valid {settings.method} mesh at sizes down to {size_mm:.3g} mm: {fault}"
    raise CfstudyError(failure)


def _element_estimate(artery: Artery, size_mm: float) -> float:
    """Twelve to a fine cell: grading makes it fewer."""
    tissue_mm3 = volume_mm3(artery, WALL) + volume_mm3(artery, CALCIUM)
    return 12 * tissue_mm3 / (CELL_PER_SIZE * size_mm) ** 3


def check_meshable(artery: Artery, size_mm: float) -> None:
    """Raises InputError, at once, for an artery that lacks a tissue or needs too many elements."""
    if min(artery.labels.shape) < 2:
        raise InputError("an artery needs at least two frames to be meshed")
    for label, name in ((LUMEN, "lumen"), (WALL, "wall")):
        if not (artery.labels == label).any():
            raise InputError(f"the artery has no {name} to mesh")
    estimate = _element_estimate(artery, size_mm)
    if estimate > MOST_ELEMENTS:
        raise InputError(
            f"a mesh size of {size_mm:g} mm would give up to {estimate / 1e6:.1f} million "
            f"elements, and the limit is {MOST_ELEMENTS / 1e6:g} million; choose a larger size"
        )
