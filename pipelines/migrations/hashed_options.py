"""Formats 1 and 2 recorded the reading options only within a hash. They are found by trying a run's own."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import Any

from tagmill.model.base.digests import digest
from tagmill.pipelines.ingest.options import UNKNOWN
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.tables.snapshot import Snapshot


def hashed_options(settings: str, stamp: Mapping[str, Any]) -> dict[str, Any]:
    """Return an input's options as that hash, with its other parts."""
    if not (settings and stamp["tokenizer_version"]):
        return {}
    models = sorted((model["hash"], model["tasks"]) for model in stamp["models"])
    stages = [(stage["name"], stage["identity"]) for stage in stamp["stages"]]
    return {UNKNOWN: json.dumps([settings, stamp["tokenizer_version"], models, stamp["language"], stages])}


def with_known_options(snapshot: Snapshot, reading: ReadOptions) -> Snapshot:
    """Recognise the options of inputs that were read with some of this run's."""

    @cache
    def recognised(hashed: str) -> dict[str, Any]:
        settings, tokenizer, models, language, stages = json.loads(hashed)
        given, filtered = reading.given.items(), {"language": language} if language else {}
        for options in (dict(some) for size in range(len(given) + 1) for some in combinations(given, size)):
            if digest((1, 1, tokenizer), models, options | filtered, *stages) == settings:
                return options
        return {UNKNOWN: hashed}

    inputs = {
        number: replace(each, options=recognised(each.options[UNKNOWN])) if UNKNOWN in each.options else each
        for number, each in snapshot.inputs.items()
    }
    return replace(snapshot, inputs=inputs)
