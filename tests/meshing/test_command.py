import subprocess
import sys

import meshio
import numpy as np
import pytest
import SimpleITK
from typer.testing import CliRunner

from arteries.artery import CALCIUM, WALL
from cfstudy.cli import app
from meshing.quality import element_quality
from tests.manual import commands


def test_cfstudy_mesh_keeps_the_volumes_of_a_label_map(tube, arc, tmp_path):
    artery = tube(6.0, calcium=arc(180, (1.9, 4.1), inner_mm=1.2))
    image = SimpleITK.GetImageFromArray(artery.labels)
    image.SetSpacing(artery.spacing_mm[::-1])
    SimpleITK.WriteImage(image, tmp_path / "artery.nii.gz")
    (words,) = commands("meshing.md")
    subprocess.run([sys.executable, "-m", "cfstudy", *words], cwd=tmp_path, check=True)

    mesh = meshio.read(tmp_path / "artery.vtu")
    volumes_mm3 = element_quality(mesh.points, mesh.cells_dict["tetra10"]).volume_mm3
    material = mesh.cell_data["material"][0]
    assert set(material) == {WALL, CALCIUM}
    assert volumes_mm3.min() > 0
    assert volumes_mm3.sum() == pytest.approx(np.pi * (1.9**2 - 1) * 6, rel=0.02)
    calcium_mm3 = np.pi * (1.55**2 - 1.2**2) * 2.2 / 2
    assert volumes_mm3[material == CALCIUM].sum() == pytest.approx(calcium_mm3, rel=0.03)


@pytest.mark.parametrize(
    "course", ["--centerline path.csv --between 3 9", "--start -9.55 0 2.96 --end -6.22 0 7.83"]
)
def test_a_curved_lumen_is_meshed_where_it_lies_in_a_mirrored_scan(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    z, y, x = 0.25 * np.mgrid[:52, -12:13, :52]
    image = SimpleITK.GetImageFromArray((np.hypot(np.hypot(x, z) - 10, y) < 1.2).astype(np.uint8))
    image.SetSpacing([0.25] * 3)
    image.SetOrigin((0, -3, 0))
    image.SetDirection(np.diag([-1.0, 1, 1]).ravel())
    SimpleITK.WriteImage(image, "scan.nii.gz")
    angle = np.linspace(0, 1.5, 30)
    path_mm = 10 * np.column_stack([-np.cos(angle), 0 * angle, np.sin(angle)])
    np.savetxt("path.csv", path_mm, header="x_mm y_mm z_mm")
    command = f"mesh scan.nii.gz --out a.vtu --size 0.3 --wall-thickness 0.7 {course}"
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 0, result.output

    mesh = meshio.read("a.vtu")
    assert element_quality(mesh.points, mesh.cells_dict["tetra"]).volume_mm3.min() > 0
    x, y, z = mesh.points[mesh.point_data["lumen"] > 0].T
    assert np.hypot(np.hypot(x, z) - 10, y) == pytest.approx(1.2, abs=0.15)
    angle = np.arctan2(z, -x)
    assert (angle.min(), angle.max()) == pytest.approx((0.3, 0.9), abs=0.04)
