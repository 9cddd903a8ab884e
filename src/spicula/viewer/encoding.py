"""Grids, masks and pictures as the page reads them. There, every triple is in the order x, y, z."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
from skimage.measure import marching_cubes

from spicula.core.geometry import Array, Grid, Point, Volume
from spicula.features.context import Context
from spicula.features.vessels import vessels_of
from spicula.reports.nodule import solid
from spicula.reports.nodule.picture import png_uri
from spicula.reports.nodule.textures import Layer, layers_of
from spicula.reports.pages import render
from spicula.segmentation.parts import middle_of

Json = dict[str, Any]
_CLICK_RADIUS_MM = 10.0


def grid_json(grid: Grid) -> Json:
    return {"origin": grid.origin, "spacing": grid.spacing_zyx[::-1], "size": grid.shape[::-1]}


def mask_json(mask: Volume) -> Json:
    voxels = base64.b64encode(mask.values.astype(np.uint8).tobytes()).decode()
    return {"grid": grid_json(mask.grid), "voxels": voxels}


def focus_json(nodule: Volume | Point) -> Json:
    """Where to look: a click, or a mask's voxel nearest its centroid; and how far it reaches."""
    if not isinstance(nodule, Volume):
        return {"centre": nodule, "radius": _CLICK_RADIUS_MM}
    points, centre = nodule.grid.point_at(np.argwhere(nodule.values)), middle_of(nodule)
    return {"centre": centre, "radius": np.linalg.norm(points - centre, axis=1).max() + 1}


def pictures_json(context: Context) -> Json:
    """The overlays, and the surfaces of the 3D view."""
    vessels = vessels_of(context)
    attached = vessels.mask.values.any()
    overlay = {
        "name": "Vessels",
        "legend": "The vessels that join the nodule." if attached else "None joins the nodule.",
        "mask": mask_json(vessels.mask.trimmed() if attached else vessels.mask),
        "colour": f"rgb{solid.VESSEL_RGB}",
    }
    bodies = solid.bodies_of(context)
    centre = solid.corners_of(bodies).mean(0)
    surfaces = [_surface(body, centre) for body in bodies]
    reach_mm = max(np.linalg.norm(vertices, axis=1).max() for vertices, _ in surfaces)
    return {
        "layers": [*map(_layer_json, layers_of(context)), overlay],
        "solid": {
            "surfaces": [surface for _, surface in surfaces],
            "centrelines": [np.round(line - centre, 2).tolist() for line in vessels.branches],
            "radius": max(reach_mm, solid.LEAST_FIELD_MM / 2),
            "seeThrough": solid.SEE_THROUGH_MM,
        },
    }


def _layer_json(layer: Layer) -> Json:
    grid = layer.section.grid
    spacing = np.array(grid.spacing_zyx[:0:-1])
    return {
        "name": layer.name,
        "legend": render("nodule/legend.html", layer=layer),
        "uri": png_uri(layer.colours[0]),
        "box": [*(grid.origin[:2] - spacing / 2), *(spacing * grid.shape[:0:-1])],
        "z": grid.origin[2],
    }


def _surface(body: solid.Body, centre: Array) -> tuple[Array, Json]:
    indices, faces, normals, _ = marching_cubes(body.field.values, 0)
    vertices = body.field.grid.point_at(indices) - centre
    return vertices, {
        "vertices": vertices.round(2).ravel().tolist(),
        "normals": normals[:, ::-1].astype(float).round(2).ravel().tolist(),
        "faces": faces.ravel().tolist(),
        "colour": body.rgb,
    }
