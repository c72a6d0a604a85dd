"""Annotate the Wikipedia sample that ships with gensim, and ask it a question."""

import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
# In a frame of the verb "found", ARG0 is the founder and ARG1 the thing founded, in the passive too.
FOUNDERS = """
    WITH foundings AS (
        SELECT dates, [e FOR e IN entities IF e.label = 'PER'] AS people,
            [a FOR a IN f.arguments IF a.label = 'ARG0'][1] AS agent,
            [a FOR a IN f.arguments IF a.label = 'ARG1'][1] AS thing,
            [a FOR a IN f.arguments IF a.label = 'ARGM-TMP'][1] AS time
        FROM (SELECT *, unnest(frames) AS f FROM sentences WHERE kind = 'prose')
        WHERE tokens[f.predicate.token_start + 1].lemma = 'found')
    SELECT DISTINCT [d.value FOR d IN dates IF d.start >= time.start AND d.stop <= time.stop][1] AS founded,
        [e.name FOR e IN people IF e.start >= agent.start AND e.stop <= agent.stop][1] AS who,
        split_part(thing.text, ',', 1) AS what
    FROM foundings WHERE founded NOTNULL AND who NOTNULL AND lower(what) NOT IN ('it', 'they', 'which')
    ORDER BY ALL"""


def main(output: str) -> None:
    dump = next(file.locate() for file in files("gensim") or () if file.name == DUMP)
    print("Annotating gensim's sample of English Wikipedia.", flush=True)
    tagmill = Path(sys.executable).with_name("tagmill")
    tasks = "pos,chunk,ner,lemma,srl,link,date"
    subprocess.run([tagmill, "annotate", str(dump), "--output", output, "--tasks", tasks], check=True)
    print(f"The Parquet is in {Path(output).resolve()}. `tagmill report {output}` draws a page about it.")

    print("\nWho founded what, and when? The query is in docs/demo.py.", flush=True)
    subprocess.run([tagmill, "query", output, FOUNDERS], check=True)


if __name__ == "__main__":
    main(sys.argv[1])
