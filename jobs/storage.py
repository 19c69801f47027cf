"""Files on any Hadoop file system."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from conf.errors import InputError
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
        return self._below(system.listStatus(path) if system.exists(path) else ())

    def matching(self, location: str) -> list[File]:
        """The data files that a file, a folder or a glob names. A Delta table counts as one file."""
        system, path = self._open(location)
        if self.is_table(location):
            log = self.files(f"{location}/_delta_log")
            return [File(location, sum(file.size for file in log), max(file.modified_ms for file in log))]
        return self.files(location) if system.exists(path) else self._below(system.globStatus(path) or ())

    def is_table(self, location: str) -> bool:
        """Whether it is a Delta table."""
        system, log = self._open(f"{location}/_delta_log")
        return system.isDirectory(log.getParent()) and system.exists(log)

    def namesakes(self, location: str) -> list[File]:
        """A file, and those whose names differ from its own only in their ending."""
        system, pattern = self._open(literal(location.rpartition(".")[0]) + ".*")
        return self._below(system.globStatus(pattern))

    def _below(self, statuses: Iterable[Any]) -> list[File]:
        found = []
        for status in statuses:
            inner = status.getPath().toString()
            if is_data_file(inner.rpartition("/")[2]):
                is_file = status.isFile()
                found += [File(inner, status.getLen(), status.getModificationTime())] if is_file else self.files(inner)
        return sorted(found)

    def names(self, location: str) -> list[str]:
        """The names in a folder, if it exists."""
        system, path = self._open(location)
        return [status.getPath().getName() for status in system.listStatus(path)] if system.exists(path) else []

    def digests(self, files: Sequence[File]) -> dict[File, str]:
        """A hash of each file's bytes."""

        def digest(file: File) -> str:
            if self.is_table(file.location):
                return digest(max(f for f in self.files(f"{file.location}/_delta_log") if f.location.endswith(".json")))
            if path := local_path(file.location):
                with path.open("rb") as stream:
                    return hashlib.file_digest(stream, "sha256").hexdigest()
            with self._stream(file.location) as stream:
                return self._jvm.org.apache.commons.codec.digest.DigestUtils.sha256Hex(stream)

        with ThreadPoolExecutor() as pool:
            return dict(zip(files, pool.map(digest, files), strict=True))

    def read_text(self, location: str) -> str:
        """A small file."""
        with self._stream(location) as stream:
            return bytes(stream.readAllBytes()).decode()

    def write_text(self, location: str, text: str) -> None:
        """Write a small file."""
        system, path = self._open(location)
        with closing(system.create(path, True)) as stream:
            stream.write(bytearray(text.encode()))

    def _stream(self, location: str) -> AbstractContextManager[Any]:
        system, path = self._open(location)
        return closing(system.open(path))

    def delete(self, location: str) -> None:
        """Remove a folder and all that it holds."""
        system, path = self._open(location)
        system.delete(path, True)

    def make_folder(self, location: str) -> None:
        """Create a folder, unless it is there."""
        system, path = self._open(location)
        system.mkdirs(path)

    def move(self, source: str, target: str) -> None:
        """Give a file another place on its file system."""
        system, path = self._open(source)
        if not system.rename(path, self._open(target)[1]):
            raise OSError(f"{source} cannot be moved to {target}.")

    def upload(self, file: Path, location: str) -> None:
        """Copy a local file to where executors can read it."""
        system, path = self._open(location)
        system.copyFromLocalFile(False, True, self._open(f"file:{file}")[1], path)

    @contextmanager
    def uploading(self, location: str) -> Iterator[Path]:
        """A local file to write, of the same name, which is then uploaded."""
        with tempfile.TemporaryDirectory() as folder:
            yield (file := Path(folder, location.rpartition("/")[2]))
            self.upload(file, location)

    @contextmanager
    def local_copy(self, location: str) -> Iterator[Path]:
        """The file as a local one, for libraries that know no Hadoop. Its namesakes (.dbf, .prj) come along."""
        if path := local_path(location):
            yield path
            return
        with self._copied(self.namesakes(location), location) as folder:
            yield folder / location.rpartition("/")[2]

    def local_folder(self, location: str) -> AbstractContextManager[Path]:
        """A folder's files as local ones."""
        path = local_path(location)
        return nullcontext(path) if path else self._copied(self.files(location), location)

    @contextmanager
    def _copied(self, files: Sequence[File], source: str) -> Iterator[Path]:
        if not files:
            raise InputError(f"{source}: there is no such file or folder.")
        with tempfile.TemporaryDirectory() as folder:
            for file in files:
                system, path = self._open(file.location)
                system.copyToLocalFile(False, path, self._open(f"file:{folder}")[1], True)
            yield Path(folder)

    @contextmanager
    def reader(self, location: str) -> Iterator[Callable[[int, int], bytes]]:
        """A function that reads some bytes from some position of the file."""
        with self._stream(location) as stream:

            def read(position: int, size: int) -> bytes:
                stream.seek(position)
                return bytes(stream.readNBytes(size))

            yield read

    def parquet_footer(self, file: File) -> pq.FileMetaData:
        """What a Parquet file says of itself."""
        with self.reader(file.location) as read:
            size = 8 + int.from_bytes(read(file.size - 8, 4), "little")
            return pq.read_metadata(pa.BufferReader(read(file.size - size, size)))

    def parquet_type(self, location: str, column: str) -> str:
        """How a Parquet file declares a column, which says more than Spark's schema does."""
        schema = self._footer(location).getSchema()
        return (
            schema.getType(schema.getFieldIndex(column)).toString().partition("{")[0]
            if schema.containsField(column)
            else ""
        )

    def parquet_form(self, file: File) -> tuple[str, str | None]:
        """A Parquet file's schema; and, if it is GeoParquet, the coordinate system that it states."""
        try:
            footer = self._footer(file.location)
        except Py4JJavaError as error:
            raise InputError(
                f"{file.name}: cannot be read as Parquet: it is cut short, damaged or of another format."
            ) from error
        geo = json.loads(footer.getKeyValueMetaData().get("geo") or "null")
        crs = geo["columns"][geo["primary_column"]].get("crs") if geo else None
        return footer.getSchema().toString(), json.dumps(crs) if isinstance(crs, dict) else crs

    def _footer(self, location: str) -> Any:
        reader = self._jvm.org.apache.parquet.hadoop.ParquetFileReader
        return reader.readFooter(self._conf, self._open(location)[1]).getFileMetaData()
