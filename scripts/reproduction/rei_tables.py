"""The experiments of Rei and Søgaard 2019: each is a data set's recipe, with a system's laid over it."""

from dataclasses import replace
from itertools import product
from pathlib import Path

from cells import cell, table
from matplotlib.figure import Figure
from runs import RECIPES, OtherTest, Run, Scores

DATA_SETS = {"conll2010": "CoNLL-2010", "fce": "FCE", "sst-neg": "SST-neg", "sst-pos": "SST-pos"}
MEASURES = {
    "dev F1": ("dev", "f1"),
    "accuracy": ("test", "accuracy"),
    "precision": ("test", "precision"),
    "recall": ("test", "recall"),
    "F1": ("test", "f1"),
}
# Tables 1 and 2: the MEASURES on each data set.
SYSTEMS = {
    "last": [(90.17, 94.95, 85.66, 81.87, 83.67), (84.69, 77.75, 78.55, 92.55, 84.95),
             (88.27, 84.19, 87.59, 90.37, 88.95), (93.82, 88.76, 90.72, 96.85, 93.67)],
    "attn": [(89.88, 94.98, 85.34, 82.68, 83.87), (84.96, 78.12, 78.75, 92.87, 85.21),
             (88.99, 85.32, 88.18, 91.43, 89.77), (93.95, 89.33, 91.47, 96.59, 93.96)],
    "joint": [(91.30, 95.97, 87.63, 86.76, 87.17), (86.14, 80.08, 82.27, 90.14, 86.01),
              (91.62, 88.42, 92.45, 90.98, 91.71), (96.37, 93.30, 96.22, 95.97, 96.09)],
}  # fmt: skip
AT_PAPER_SIZES = ("conll2010", "sst-neg")  # where JOINT is also trained with parts/paper.toml
# Table 3: F1 on CoNLL-2010.
OBJECTIVES = {
    "attn-token": ("+ token", 85.90),
    "attn-word-lm": ("+ word LM", 85.70),
    "attn-character-lm": ("+ character LM", 85.08),
    "attn-attention-range": ("+ attention range", 83.95),
}
# Table 4: precision, recall and F0.5 on each test set, for tokens alone and for the joint model.
ERRORS = {
    "FCE": ((60.73, 22.33, 45.07), (65.53, 28.61, 52.07)),
    "CoNLL-2014, 1": ((21.69, 11.42, 18.16), (25.14, 15.22, 22.14)),
    "CoNLL-2014, 2": ((34.13, 12.76, 25.22), (37.72, 16.19, 29.65)),
    "JFLEG": ((69.86, 19.32, 45.74), (72.53, 25.04, 52.52)),
}
OTHER_TESTS = {
    "CoNLL-2014, 1": OtherTest("error", "joint/conll2014/nucle14-2a.m2.gz", annotator=0),
    "CoNLL-2014, 2": OtherTest("error", "joint/conll2014/nucle14-2a.m2.gz", annotator=1),
    "JFLEG": OtherTest("error", "joint/jfleg/test.ref.m2.gz", annotator=0),
}
ERROR_DETECTORS = ("errors-wide", "errors")  # of 200 units and of 128
TOKEN_SYSTEMS = {"tokens-only": "Tokens alone", "joint": "JOINT"}
# Figure 2: the percentages of CoNLL-2010's sentences that keep their token labels.
SHARES = {"tokens-only": (20, 100), "joint": (0, 20, 100)}
SEEDS = range(3)
REPEATED = ("attn", "joint")  # The other sentence classifiers are trained once.


def runs() -> list[Run]:
    return [
        *(run for data_set in AT_PAPER_SIZES for run in _sentence_runs(data_set, "paper")),
        *(run for pair in product(ERROR_DETECTORS, TOKEN_SYSTEMS) for run in _error_runs(*pair)),
        *(run for data_set in DATA_SETS for system in SYSTEMS for run in _sentence_runs(data_set, system)),
        *(run for system in OBJECTIVES for run in _sentence_runs("conll2010", system)),
        *(_share_run(system, share) for system, shares in SHARES.items() for share in shares),
    ]


def _sentence_runs(data_set: str, system: str) -> list[Run]:
    return [_run(data_set, system, seed) for seed in (SEEDS if system in REPEATED else SEEDS[:1])]


def _error_runs(recipe: str, system: str) -> list[Run]:
    return [replace(_run(recipe, system, seed), other_tests=OTHER_TESTS) for seed in SEEDS]


def _share_run(system: str, share: int) -> Run:
    settings = f'objectives.select = "token_f1"\ntasks.hedge.token_share = {share / 100}\n'
    return Run(f"conll2010-{system}-share{share}", _recipes("conll2010", system), settings)


def _run(recipe: str, system: str, seed: int) -> Run:
    return Run(f"{recipe}-{system}-seed{seed}", _recipes(recipe, system), f"training.seed = {seed}\n")


def _recipes(recipe: str, system: str) -> list[Path]:
    names = [recipe] if system == "joint" else [recipe, f"parts/{system}"]
    return [RECIPES / f"rei/{name}.toml" for name in names]


def _by_seed(scores: dict[str, Scores], of_seeds: list[Run], split: str, measure: str) -> list[float]:
    return [metrics[measure] for run in of_seeds for metrics in scores[run.name].sets[split].values()]


def tables(scores: dict[str, Scores]) -> dict[str, str]:
    return {
        "rei-sentences": _sentences(scores),
        "rei-objectives": _objectives(scores),
        "rei-errors": _errors(scores),
    }


def _sentences(scores: dict[str, Scores]) -> str:
    rows = []
    for number, (data_set, title) in enumerate(DATA_SETS.items()):
        systems = [(system, system.upper(), paper) for system, paper in SYSTEMS.items()]
        if data_set in AT_PAPER_SIZES:
            systems.append(("paper", "JOINT, the paper's sizes", SYSTEMS["joint"]))
        for system, name, paper in systems:
            of_seeds = _sentence_runs(data_set, system)
            ours = [_by_seed(scores, of_seeds, *measure) for measure in MEASURES.values()]
            floor = _by_seed(scores, of_seeds[:1], "test", "always_yes_f1")
            rows.append([title, name, *map(cell, ours, paper[number]), cell(floor)])
    return table(["data", "BiLSTM", *MEASURES, "always-yes F1"], rows)


def _objectives(scores: dict[str, Scores]) -> str:
    systems = {
        "attn": ("ATTN", SYSTEMS["attn"][0][-1]),
        **OBJECTIVES,
        "joint": ("+ all four (JOINT)", SYSTEMS["joint"][0][-1]),
    }
    rows = [
        [title, cell(_by_seed(scores, _sentence_runs("conll2010", system), "test", "f1"), paper)]
        for system, (title, paper) in systems.items()
    ]
    return table(["objectives", "sentence F1 on CoNLL-2010"], rows)


def _errors(scores: dict[str, Scores]) -> str:
    rows = []
    for test_set, papers in ERRORS.items():
        split = test_set if test_set in OTHER_TESTS else "test"
        for (system, title), paper in zip(TOKEN_SYSTEMS.items(), papers, strict=True):
            wide, narrow = (_error_runs(recipe, system) for recipe in ERROR_DETECTORS)
            ours = [_by_seed(scores, wide, split, f"token_{m}") for m in ("precision", "recall", "f05")]
            of_narrow = cell(_by_seed(scores, narrow, split, "token_f05"))
            rows.append([test_set, title, *map(cell, ours, paper), of_narrow])
    return table(["test set", "trained on FCE", "precision", "recall", "F0.5", "F0.5 at 128 units"], rows)


def curves(scores: dict[str, Scores]) -> Figure:
    figure = Figure(figsize=(5, 3), layout="constrained")
    axes = figure.subplots()
    for system, shares in SHARES.items():
        ours = [scores[_share_run(system, share).name].sets["test"]["hedge"]["token_f1"] for share in shares]
        axes.plot(shares, ours, "o-", label=TOKEN_SYSTEMS[system])
    axes.set(title="CoNLL-2010", xlabel="sentences with token labels, %", ylabel="token F1")
    axes.legend()
    return figure
