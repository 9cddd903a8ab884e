"""Each bundled recipe on the LIDC cubes, on the same splits.

python -m benchmarks.study_recipes DATA_DIR [--features TABLE] [--recipe NAME ...]
"""

from __future__ import annotations

import numpy as np

from benchmarks import study_data
from spicula.workflows.study import study

RECIPES = ["default", "shape", "ipris", "perinodular", "vessels", "histogram", "classic"]


def main() -> None:
    parser = study_data.parser(__doc__)
    parser.add_argument("--recipe", action="append")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    table, recipes = study_data.cubes(options), options.recipe or RECIPES
    locked = table.copy().assign(split=np.where(table["fold"] == 0, "test", "train"))
    crossed, tested = (
        study(rows, recipe=recipes, jobs=options.jobs).models.set_index("name")
        for rows in (table, locked)
    )
    print("| Recipe | Cross-validated AUC | Less size's | Size-matched | AUC on fold 0 |")
    print("|---|---|---|---|---|")
    for name, row in crossed.query("kind != 'classifier'").iterrows():
        gain = "" if name == "size" else shown(row, "less_size", "+")
        cells = [shown(row, "auc"), gain, f"{row['size_matched_auc']:.3f}"]
        print(f"| `{name}` | {' | '.join(cells)} | {shown(tested.loc[name], 'auc')} |")
    print(f"\n{crossed['size_matched_pairs'].iloc[0]:,} size-matched pairs")


def shown(row, key: str, sign: str = "") -> str:
    return f"{row[key]:{sign}.3f} ({row[f'{key}_low']:.3f}, {row[f'{key}_high']:.3f})"


if __name__ == "__main__":
    main()
