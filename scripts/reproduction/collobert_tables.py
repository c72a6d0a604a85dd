"""The systems of Collobert et al. 2011: their recipes and the paper's test scores."""

from cells import cell, table
from runs import RECIPES, Run, Scores

from tagmill.model.evaluation.metrics import headline

TASKS = {"pos": "POS", "chunk": "chunk F1", "ner": "NER F1", "srl": "SRL F1"}
ROWS = [
    ("WLL", ["window-wll", "srl-wll"], (96.31, 89.13, 79.53, 55.40)),
    ("SLL", ["window-sll", "srl-sll"], (96.37, 90.33, 81.47, 70.99)),
    ("WLL, LM1", ["window-wll-lm1", "srl-wll-lm1"], (97.05, 91.91, 85.68, 58.18)),
    ("SLL, LM1", ["window-sll-lm1", "srl-sll-lm1"], (97.10, 93.65, 87.58, 73.84)),
    ("WLL, LM2", ["window-wll-lm2", "srl-wll-lm2"], (97.14, 92.04, 86.96, 58.34)),
    ("**SLL, LM2**", ["window-sll-lm2", "srl-sll-lm2"], (97.20, 93.63, 88.67, 74.15)),
    ("SLL, LM2, the paper's sizes", ["srl-paper-sizes"], (None, None, None, 74.15)),
    ("Multitask, window network", ["window-multitask"], (97.22, 94.10, 88.62, None)),
    ("Sentence network", ["sentence"], (97.12, 93.37, 88.78, None)),
    ("Multitask, sentence network", ["sentence-multitask"], (97.22, 93.75, 88.27, 74.29)),
    ("Joint decoding", ["joint-decoding"], (None, None, None, None)),
    ("Suffix", ["suffix"], (97.29, None, None, None)),
    ("Gazetteers", ["gazetteer"], (None, None, 89.59, None)),
    ("Cascade from POS", ["cascade-pos"], (None, 94.32, 88.67, None)),
    ("Cascade from chunks", ["srl-chunk"], (None, None, None, 74.72)),
    ("Voting ensemble", ["voting"], (97.37, 94.34, 89.70, None)),
    ("Joined ensemble", ["joined"], (97.30, 94.35, 89.67, None)),
    ("Parse level 0", ["srl-parse0"], (None, None, None, 75.65)),
    ("Parse levels 0 to 1", ["srl-parse1"], (None, None, None, 75.81)),
    ("Parse levels 0 to 2", ["srl-parse2"], (None, None, None, 76.05)),
    ("Parse levels 0 to 3", ["srl-parse3"], (None, None, None, 75.89)),
    ("Parse levels 0 to 4", ["srl-parse4"], (None, None, None, 76.06)),
    ("Predicted level 0 (PT0)", ["srl-pt0"], (None, None, None, 75.49)),
]
OTHER_SEEDS = {"window-sll-lm2": ["window-seed1", "window-seed2"]}


def runs() -> list[Run]:
    names = [name for _, recipes, _ in ROWS for name in _with_other_seeds(recipes)]
    return [Run(name, [RECIPES / f"collobert/{name}.toml"]) for name in names]


def _with_other_seeds(recipes: list[str]) -> list[str]:
    return [name for recipe in recipes for name in (recipe, *OTHER_SEEDS.get(recipe, []))]


def tables(scores: dict[str, Scores]) -> dict[str, str]:
    rows = []
    for system, recipes, paper in ROWS:
        tests = [scores[name].sets["test"] for name in _with_other_seeds(recipes)]
        cells = []
        for task, theirs in zip(TASKS, paper, strict=True):
            by_seed = [headline(test[task]) for test in tests if task in test]
            cells.append(cell(by_seed, theirs) if by_seed else "")
        rows.append([system, *cells, ", ".join(f"`{recipe}`" for recipe in recipes)])
    return {"collobert": table(["system", *TASKS.values(), "recipes"], rows)}
