"""Files on any Hadoop file system."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import SparkSession

from jobs.locations import is_data_file, local_path


class File(NamedTuple):
    """A file, and what shows that it has changed."""

    location: str
    size: int
    modified_ms: int

    @property
    def name(self) -> str:
        """The file as a message names it."""
        return self.location.removeprefix("file:")


def literal(location: str) -> str:
    """The location as a Spark reader must be given it, so that no character of it is taken for a wildcard."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", location)


class Storage:
    """Hadoop's file systems, with the session's credentials."""

    def __init__(self, spark: SparkSession) -> None:
        self._jvm: Any = spark.sparkContext._jvm  # noqa: SLF001
        self._conf = spark.sparkContext._jsc.hadoopConfiguration()  # noqa: SLF001

    def _open(self, location: str) -> tuple[Any, Any]:
        path = self._jvm.org.apache.hadoop.fs.Path(location)
        return path.getFileSystem(self._conf), path

    def files(self, location: str) -> list[File]:
        """The data files at or below a location, in order; none if it does not exist."""
        system, path = self._open(location)
        found = []
        for status in system.listStatus(path) if system.exists(path) else ():
            inner = status.getPath().toString()
            if is_data_file(inner.rpartition("/")[2]):
                is_file = status.isFile()
                found += [File(inner, status.getLen(), status.getModificationTime())] if is_file else self.files(inner)
        return sorted(found)

    def delete(self, location: str) -> None:
        """Remove a folder and all that it holds."""
        system, path = self._open(location)
        system.delete(path, True)

    def upload(self, file: Path, location: str) -> None:
        """Move a local file to where executors can read it."""
        system, path = self._open(location)
        system.moveFromLocalFile(self._open(f"file:{file}")[1], path)

    @contextmanager
    def local_copy(self, location: str) -> Iterator[Path]:
        """The file as a local one, for libraries that know no Hadoop. Its namesakes (.dbf, .prj) come along."""
        if path := local_path(location):
            yield path
            return
        system, namesakes = self._open(literal(location.rpartition(".")[0]) + ".*")
        with tempfile.TemporaryDirectory() as folder:
            for status in system.globStatus(namesakes):
                system.copyToLocalFile(False, status.getPath(), self._open(f"file:{folder}")[1], True)
            yield Path(folder, location.rpartition("/")[2])

    @contextmanager
    def reader(self, location: str) -> Iterator[Callable[[int, int], bytes]]:
        """A function that reads some bytes from some position of the file."""
        system, path = self._open(location)
        stream = system.open(path)

        def read(position: int, size: int) -> bytes:
            stream.seek(position)
            return bytes(stream.readNBytes(size))

        try:
            yield read
        finally:
            stream.close()

    def parquet_type(self, location: str, column: str) -> str:
        """How a Parquet file declares a column, which says more than Spark's schema does."""
        footer = self._jvm.org.apache.parquet.hadoop.ParquetFileReader.readFooter(self._conf, self._open(location)[1])
        schema = footer.getFileMetaData().getSchema()
        return schema.getType(schema.getFieldIndex(column)).toString()
