"""The report's sections, in order."""

from __future__ import annotations

from spicula.reports.study.blocks import Section
from spicula.reports.study.checklist import checklist_section
from spicula.reports.study.cohort import cohort_section, controls_section, subgroups_section
from spicula.reports.study.methods import methods
from spicula.reports.study.performance import comparators_section, decisions_section, result_section
from spicula.reports.study.recipe import clustering_section, comparisons_section, features_section
from spicula.studies.results import Study


def sections(study: Study) -> list[Section]:
    found = [
        ("Result", result_section(study)),
        ("Decisions and calibration", decisions_section(study)),
        ("Readers and clinical formulas", comparators_section(study)),
    ]
    for n, result in enumerate(study.recipes, 1):
        name, suffix = result.recipe.name, f"-{n}" if n > 1 else ""
        found += [
            (f"Features and model: {name}", features_section(study, result, suffix)),
            (f"Comparisons: {name}", comparisons_section(result, suffix)),
            (f"Clustering: {name}", clustering_section(study, result, suffix)),
        ]
    found += [
        ("Subgroups and acquisition", subgroups_section(study)),
        ("Cohort", cohort_section(study)),
        ("Controls", controls_section(study)),
        ("Methods", iter(methods(study))),
        ("CLEAR checklist", checklist_section(study)),
    ]
    return [section for title, blocks in found if (section := Section(title, list(blocks))).blocks]
