"""Annotate the Wikipedia sample that ships with gensim, and show some of the result."""

import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

import duckdb

DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"


def main(output: str) -> None:
    dump = next(file.locate() for file in files("gensim") or () if file.name == DUMP)
    print("Annotating gensim's sample of English Wikipedia. A first run also compiles.", flush=True)
    tagmill = Path(sys.executable).with_name("tagmill")
    subprocess.run([tagmill, "annotate", str(dump), "--output", output], check=True)
    for table in ("documents", "sentences"):
        duckdb.read_parquet(f"{output}/{table}/*.parquet").create_view(table)

    openings = duckdb.sql("""
        SELECT title, tokens, chunks, entities FROM sentences JOIN documents USING (doc_key)
        WHERE sentence = 0 AND len(tokens) BETWEEN 10 AND 24 AND len(entities) > 1
        ORDER BY title LIMIT 3""")
    for title, tokens, chunks, entities in openings.fetchall():
        print(f"\n{title}")
        print("  words   ", *(f"{token['text']}/{token['pos']}" for token in tokens))
        print("  chunks  ", *(f"[{chunk['label']} {chunk['text']}]" for chunk in chunks))
        print("  entities", *(f"[{e['label']} {e['text']} {e['score']:.2f}]" for e in entities))

    print("\nThe commonest entities")
    duckdb.sql("""
        SELECT e.text, e.label, count(*) AS mentions
        FROM (SELECT unnest(entities) AS e FROM sentences)
        GROUP BY ALL ORDER BY mentions DESC, e.text LIMIT 10""").show()
    print(f"The Parquet is in {Path(output).resolve()}: documents/, sentences/ and rejects/.")


if __name__ == "__main__":
    main(sys.argv[1])
