"""The figures of clustering."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from scipy.cluster.hierarchy import dendrogram, leaves_list

from spicula.core.geometry import Array
from spicula.reports.study.blocks import GREY, NEGATIVE, POSITIVE, Picture, drawing, picture
from spicula.reports.study.curves import shortened, without_family
from spicula.studies.sections.clustering import Clustering

_EXAMPLES = 4


def heat_map(found: Clustering, classes: tuple[str, str], name: str) -> Picture:
    nodules = leaves_list(found.nodule_tree)
    features = [0] if found.feature_tree is None else leaves_list(found.feature_tree)
    with drawing(9, 4.6) as figure:
        parts = figure.subplot_mosaic(".t\n.c\nfm", width_ratios=[1, 12], height_ratios=[5, 1, 18])
        _tree(parts["t"], found.nodule_tree, "top")
        _tree(parts["f"], found.feature_tree, "left")
        parts["f"].invert_yaxis()
        _class_strip(parts["c"], found.y[nodules])
        image = parts["m"].imshow(
            found.values[nodules][:, features].T,
            aspect="auto",
            vmin=0,
            vmax=1,
            interpolation="none",
        )
        parts["m"].yaxis.tick_right()
        labels = [shortened(name) for name in without_family([found.features[n] for n in features])]
        parts["m"].set_yticks(range(len(labels)), labels, fontsize=8)
        parts["m"].set(xticks=[])
        figure.colorbar(image, ax=parts["m"], location="bottom", shrink=0.3, pad=0.02, label="Rank")
        _legend(figure, classes)
        caption = "Nodules (columns) and features (rows), each clustered by Ward's method."
        return picture(figure, name, caption)


def consensus(found: Clustering, classes: tuple[str, str], name: str) -> Picture:
    order = leaves_list(found.consensus_tree)
    with drawing(4.4, 4.2) as figure:
        strip, axes = figure.subplots(2, height_ratios=[1, 24])
        _class_strip(strip, found.y[order])
        matrix = found.consensus[order][:, order]
        image = axes.imshow(
            matrix, cmap="Greys", aspect="auto", vmin=0, vmax=1, interpolation="none"
        )
        axes.set(xticks=[], yticks=[])
        figure.colorbar(image, ax=axes, shrink=0.6)
        _legend(figure, classes)
        caption = (
            "Consensus: how often two nodules share a cluster, over samples of 80%, two to four "
            "clusters and two distances."
        )
        return picture(figure, name, caption)


def scatter(found: Clustering, classes: tuple[str, str], name: str) -> Picture:
    best = without_family(found.features)[:3]
    with drawing(4.4, 4.2) as figure:
        axes: Any = figure.add_subplot(projection="3d")
        points = np.pad(found.values[:, :3], ((0, 0), (0, 3 - len(best))))
        axes.scatter(*points.T, c=np.where(found.y, POSITIVE, NEGATIVE), s=10, lw=0)
        ticks = [0, 0.5, 1]
        axes.set(
            xlabel="first",
            ylabel="second",
            zlabel="third",
            xticks=ticks,
            yticks=ticks,
            zticks=ticks,
        )
        axes.set_box_aspect(None, zoom=0.88)
        _legend(figure, classes)
        return picture(figure, name, f"Ranks in the best features: {', '.join(best)}.")


def bars(found: Clustering, classes: tuple[str, str], name: str) -> Picture:
    places = np.arange(1, len(found.features) + 1)
    with drawing(9, 3) as figure:
        grid = figure.subplots(2, _EXAMPLES, sharex=True, sharey=True)
        for row, side, colour in zip(grid, (~found.y, found.y), (NEGATIVE, POSITIVE), strict=True):
            for axes in row[side.sum() :]:
                axes.set_axis_off()
            for axes, nodule in zip(row, np.flatnonzero(side), strict=False):
                axes.bar(places, found.values[nodule], color=colour)
                axes.set_title(shortened(found.ids[nodule], 24), fontsize=8)
                axes.set(xticks=places, ylim=(0, 1))
                axes.tick_params(labelsize=7)
        _legend(figure, classes)
        key = "; ".join(f"{n}\N{NBSP}{f}" for n, f in enumerate(without_family(found.features), 1))
        caption = f"Each feature's rank in the first {_EXAMPLES} nodules of each class. {key}."
        return picture(figure, name, caption)


def _tree(axes: Any, tree: Array | None, side: str) -> None:
    if tree is not None:
        dendrogram(tree, ax=axes, orientation=side, no_labels=True, link_color_func=lambda _: GREY)
        for lines in axes.collections:
            lines.set_linewidth(0.6)
    axes.set_axis_off()


def _class_strip(axes: Any, y: Array) -> None:
    colours = ListedColormap([NEGATIVE, POSITIVE])
    axes.imshow(y[None], cmap=colours, aspect="auto", vmin=0, vmax=1, interpolation="none")
    axes.set_axis_off()


def _legend(figure: Any, classes: tuple[str, str]) -> None:
    patches = [Patch(color=NEGATIVE), Patch(color=POSITIVE)]
    figure.legend(patches, classes, loc="outside upper right", ncols=2)
