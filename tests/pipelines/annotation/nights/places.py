"""Where the nights' files lie."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from tests.clouds import downloaded
from tests.corpora import write


class Disk:
    def __init__(self, folder):
        self.root = str(folder)

    def put(self, name, file):
        os.utime(write(Path(self.root, name), file.content), ns=(0, file.time))

    def delete(self, name):
        Path(self.root, name).unlink()
        with suppress(OSError):  # An empty folder would look like a disk that is not mounted.
            os.removedirs(Path(self.root, name).parent)

    def output(self):
        return Path(self.root, "out")


class Bucket:
    def __init__(self, cloud, folder):
        self.root, self.cloud, self.folder = cloud.url, cloud, folder

    def put(self, name, file):
        self.cloud.put(name, file.content)

    def delete(self, name):
        self.cloud.bucket.Object(name).delete()

    def output(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        return downloaded(self.cloud, "out", self.folder)
