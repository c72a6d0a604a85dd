import pytest

import tagmill
from tests.corpora import dump, jsonl, page, write

TEXTS = [
    "🦊 Acme Corp may buy Widget Inc for $3 million on Monday. It is a wonderful deal!",
    "",
    "No",
    "Stop. Profit fell 5% in May 2021, Jane Doe said, and rice could be scarce.",
]
OTTER = "🦊 Otters eat [[Fish|small fish]].\n== Range ==\nRivers.\n[[Category:Mammals]]"


@pytest.fixture(scope="session")
def every_layer(tmp_path_factory):
    """A folder of several shards, with rows in every view but `spans`."""
    folder = tmp_path_factory.mktemp("query")
    records = [{"id": n, "text": text, "day": "2021-06-04", "desk": "a"} for n, text in enumerate(TEXTS)]
    write(folder / "corpus/news", jsonl(*records) + "{broken\n")
    write(folder / "corpus/wiki", dump(page(7, "Otter", OTTER)))
    options = {"tasks": "all", "terms": write(folder / "terms", "rice"), "date_field": "day"}
    tagmill.annotate(folder / "corpus", folder / "out", shard_bytes=200, workers=1, **options)
    return folder / "out"
