import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from tagmill import __version__, _cli
from tests.corpora import jsonl, news, rows, tagmill, write
from tests.labelled import write_recipe

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("annotate absent.jsonl --output out", "absent.jsonl: no such file"),
        ("annotate *.xml --output out", "*.xml: nothing matches"),
        ("annotate image --output out", "image: unknown format"),
        ("annotate body --output out", 'no field "text" (found: body). Name yours with --text-field.'),
        ("annotate news --output out --model damaged", "damaged: damaged model"),
        ("annotate news --output out --model absent", "absent: no manifest.json"),
        ("annotate news --output out --tasks pos,nre", 'No model offers the task "nre"'),
        ("annotate news --output body", "body: cannot write there"),
        ("annotate news --output out --taks pos", "No such option: --taks"),
        ("annotate news --output out --taks pos --engine beam", "No such option in tagmill or Beam: --taks"),
        ("annotate news --no_auth body --output out --engine beam", "If body is an input, put it first"),
        ("annotate hfds://name/a --output out", "Cannot use hfds://"),
        ("annotate news --output hfds:/out", "Cannot use hfds:/out"),
        ("annotate news --output out --device cuda", "--device cuda needs a GPU, but torch sees 0"),
        ("train absent.toml --output out --device cuda", "--device cuda needs a GPU"),
        ("train absent.toml --output hdfs:/x", "--output takes a local path, not a hdfs:// URL"),
        ("tokenize news --output out --encoding latin-99", 'unknown encoding "latin-99"'),
        ("tokenize news --output out\udcff", "the name is not UTF-8"),
        ("tokenize a\x1b[2Jb --output out", "a\\x1b[2Jb: "),
        ("evaluate absent --task ner", "absent: No such file"),
        ("evaluate chunks --task ner", "none of its labels (NP)"),
        ("train absent.toml --output out", "absent.toml: No such file"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(tmp_path, small_model, command, message):
    for name, content in {
        "news": news(1),
        "body": jsonl({"body": "a"}),
        "image": bytes(99),
        "chunks": "a B-NP",
    }.items():
        write(tmp_path / name, content)
    write(shutil.copytree(small_model, tmp_path / "damaged") / "weights.safetensors", "x")
    done = tagmill(*command.split(), cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1), done.stderr
    assert message in done.stderr


def test_escape_sequences_in_names_are_shown_escaped(tmp_path):
    write(tmp_path / "in/a\x1b[31m.jsonl", news(1))
    write(tmp_path / "in/b\x1b[31m.bin", bytes(99))
    write(tmp_path / "in/c.jsonl", jsonl({"\x9b2J": "a"}))
    runs = [
        tagmill("tokenize", "in", "--skip", "c.jsonl", "--output", "out", "--dry-run", cwd=tmp_path),
        tagmill("tokenize", "in/c.jsonl", "--output", "out", cwd=tmp_path),
    ]
    shown = "".join(done.stdout + done.stderr for done in runs)
    assert "a\\x1b[31m.jsonl" in shown
    assert "b\\x1b[31m.bin" in shown
    assert "\\x9b2J" in shown
    assert not {"\x1b", "\x9b"} & set(shown)


def test_train_then_evaluate_then_annotate(tmp_path):
    write_recipe(tmp_path)
    write(tmp_path / "news", jsonl("Mia ate plums."))
    assert "food dev: precision" in tagmill("train", "small.toml", "--output", "m", cwd=tmp_path).stdout
    scored = tagmill("evaluate", "corpus.txt", "--task", "food", "--model", "m", "--json", cwd=tmp_path)
    assert json.loads(scored.stdout) == {"precision": 100, "recall": 100, "f1": 100}
    done = tagmill("annotate", "news", "--output", "out", "--model", "m", "--tasks", "food", cwd=tmp_path)
    assert done.stdout.startswith("1 records read: 1 written")
    assert dict(rows(tmp_path / "out", "sentences")[0]["spans"])["food"][0]["text"] == "plums"


def test_help_loads_no_heavy_library():
    code = "import sys, tagmill._cli; print({'torch', 'numba', 'pyarrow', 'pyspark'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_version_is_that_of_the_installed_package():
    assert tagmill("--version").stdout == f"tagmill {__version__}\n"
    assert __version__ == version("tagmill")


def test_every_help_ends_with_examples_that_parse(monkeypatch):
    apps = []
    monkeypatch.setattr(_cli, "run_app", apps.append)
    _cli.main()
    commands = get_command(apps[0]).commands
    for asked in [[], *([name] for name in commands)]:
        shown = CliRunner().invoke(apps[0], [*asked, "--help"]).stdout
        heading, *examples = shown.rpartition("\n\n")[2].splitlines()
        assert heading in ("Example:", "Examples:")
        for _, name, *arguments in map(shlex.split, examples):
            given = commands[name].make_context(name, arguments).params
            assert not [text for text in given.get("inputs", []) if text.startswith("-")]


def test_help_groups_the_options():
    sections = {part.partition(":")[0]: part for part in tagmill("annotate", "--help").stdout.split("\n\n")}
    assert "--text-field" in sections["Reading the inputs"]
    assert "--limit" in sections["Previews and reruns"]
    assert "lemma" in sections["What to annotate"]


@pytest.mark.slow
def test_the_demo_answers_its_question(tmp_path):
    shown = subprocess.check_output(
        [sys.executable, ROOT / "docs/demo.py", "build/demo"], cwd=tmp_path, text=True
    )
    assert "106 written" in shown
    answers = [re.split(" {2,}", line) for line in shown.splitlines()]
    assert ["1967", "Kenji Tomiki", "Shodokan Aikido"] in answers


# A child's peak memory counts that of the process that forked it, so a small one must start it.
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "tagmill", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""
HARD_CORPORA = {
    "distinct words": lambda: jsonl(*(" ".join(f"w{n}x{k}" for k in range(1000)) for n in range(2000))),
    "one text of one-letter tokens": lambda: jsonl("a," * 8_000_000),
    "one text of one-token sentences": lambda: jsonl({"id": "i" * 2000, "text": "a\n\n" * 3_000_000}),
    "one token": lambda: jsonl("a" * 16_000_000),
    "empty texts": lambda: jsonl("") * 1_000_000,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", HARD_CORPORA)
def test_a_worker_stays_under_one_and_a_half_gigabytes(tmp_path, kind):
    arguments = [
        "annotate",
        write(tmp_path / "a", HARD_CORPORA[kind]()),
        "--output",
        tmp_path / "out",
        "--workers",
        "1",
    ]
    assert int(subprocess.check_output([sys.executable, "-c", PEAK, *arguments]).split()[-1]) < 1.5e9
