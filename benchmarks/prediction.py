"""How well real people's next click, stop and choice are predicted, beside the ceiling of boosted trees.

    uv run --with scikit-learn python benchmarks/prediction.py

It needs the published data in ../shared/data, and the ceiling's scripts in ../shared/baseline.
"""

import sys
from pathlib import Path

import pandas as pd

import cuesearch

SHARED = Path(__file__).resolve().parents[2] / "shared"
sys.path.insert(0, str(SHARED / "baseline"))

import ceiling  # noqa: E402
import ceiling_cells  # noqa: E402

PARTS = ["search", "stop", "choice"]


def on_rows(trials):
    total = ceiling.losses([str(trials)]).sum()
    return total[["order", "stop", "choice"]].to_numpy() / total["trials"]


def on_cells(trials):
    return ceiling_cells.losses(trials)["ceiling"][PARTS].to_numpy()


CEILINGS = {
    "newell_shanks_2003": on_rows,
    "hilbig_moshagen_2014": None,
    "callaway_2023_highlighting": on_cells,
}

if __name__ == "__main__":
    for study, of_ceiling in CEILINGS.items():
        people = cuesearch.classify(SHARED / "data" / study)
        rows = {"cuesearch": people[[f"surprise_{part}" for part in PARTS]].fillna(0).mean().to_numpy()}
        if of_ceiling:
            rows["ceiling"] = of_ceiling(SHARED / "data" / study / "trials.csv")
        table = pd.DataFrame(rows, index=PARTS).T.assign(all=lambda parts: parts.sum(axis=1))
        print(
            f"\n## {study}\n{table.round(3).to_string()}\n{people['strategy'].value_counts().to_string()}",
            flush=True,
        )
