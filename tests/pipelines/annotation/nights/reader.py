"""Read a folder in a loop until a file appears, and then print the distinct answers and errors."""

import json
import sys
from collections import Counter
from pathlib import Path

import duckdb

import tagmill

LOT = r"sum(try_cast(regexp_extract({}text, 'lot(\d+)x', 1) AS INTEGER))"


def by_glob(folder, table):
    try:
        return duckdb.sql(f"SELECT count(*), {LOT.format('')} FROM '{folder}/{table}/*.parquet'").fetchall()[
            0
        ]
    except duckdb.IOException as error:
        if "No such file" not in str(error):
            raise
        return None


def by_query(folder):
    """An outer join, so that a row with no partner changes the count."""
    sql = f"SELECT count(*), {LOT.format('d.')} FROM documents d FULL JOIN sentences s USING (doc_key)"
    return [int(column[0].as_py()) for column in tagmill.query(folder, sql).columns]


def by_read(folder):
    texts = tagmill.read(folder, "documents", columns="text")["text"].to_pylist()
    return len(texts), sum(int(text.rpartition("lot")[2].rstrip("x.")) for text in texts)


def main(folder, stop):
    readers = {
        "documents": lambda: by_glob(folder, "documents"),
        "sentences": lambda: by_glob(folder, "sentences"),
        "query": lambda: by_query(folder),
        "read": lambda: by_read(folder),
    }
    answers = Counter()
    while not Path(stop).exists():
        for name in ["documents", "sentences"] * 3 + ["query", "read"]:
            if answer := readers[name]():
                answers[name, *answer] += 1
        if answers.total() <= 8:
            print("reading", flush=True)
    print(json.dumps(list(answers)))


if __name__ == "__main__":
    main(*sys.argv[1:])
