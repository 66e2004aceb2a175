"""The straight mesh, which similar stents and every path share."""

from meshing.mesher import check_meshable, mesh_artery
from meshing.sections import profiles
from meshing.settings import MeshSettings
from studies.running.tasks import Product, Workplace, asking_this_machine
from studies.store.cache import Record
from studies.store.formats import load_artery, save
from studies.store.variables import on_frames


def meshable(place: Workplace, base: Record, settings: MeshSettings) -> Product:
    check_meshable(load_artery(base), settings.size_mm)
    return Product()


def mesh(
    place: Workplace, anatomy: Record, settings: MeshSettings, spans: dict[str, list[float]]
) -> Product:
    with asking_this_machine():
        settings.require_method()
    artery = load_artery(anatomy)
    extended = artery.extended_to(*spans["vessel_mm"])
    start_mm, end_mm = spans["fine_mm"]
    made = mesh_artery(extended, settings, (start_mm, end_mm))
    save(made.to_xarray(), place.entry / "mesh.nc")
    measured = {name: on_frames(artery.z_mm, each) for name, each in profiles(made, artery).items()}
    return Product({name: float(value) for name, value in made.figures.items()} | measured)
