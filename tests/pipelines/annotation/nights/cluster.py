"""A few nights on Spark or Beam, in a process that takes their threads with it when it ends."""

import sys
from pathlib import Path

from tests.pipelines.annotation.nights.places import Disk
from tests.pipelines.annotation.nights.simulation import Nights


def main(folder, engine):
    if engine == "spark":
        from pyspark.sql import SparkSession

        SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    nights = Nights(Disk(folder), 103, Path(folder), engine=engine, workers=None if engine == "spark" else 1)
    for night in range(6):
        for _ in range(8):
            nights.change()
        if night == 3:
            nights.erase(may_be_killed=False)
            nights.choose_other_layers()
        nights.unique_ids = night == 5
        nights.run(prune=night == 4)
    nights.check_folder(nights.place.output())


if __name__ == "__main__":
    main(*sys.argv[1:])
