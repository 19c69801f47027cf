"""Turn Spark's failure to read a file into a message that names the file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from conf.errors import InputError
from conf.limits import RECORD_BYTES

READ_FAULTS = ("FAILED_READ_FILE", "CANNOT_READ_FILE_FOOTER", "is not a Parquet file", "PARQUET_TYPE_ILLEGAL",
               "UNABLE_TO_INFER_SCHEMA", "COLUMN_ALREADY_EXISTS",
               "datasources.osmpbf")  # fmt: skip


@contextmanager
def blaming(source: str, form: str) -> Iterator[None]:
    """Blame an input for a failure to read it, and for no other failure."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        text = str(error)
        if "Too many bytes before" in text:
            raise InputError(f"{source}: a record is longer than {RECORD_BYTES >> 20} MB.") from error
        if not any(fault in text for fault in READ_FAULTS) or "OutOfMemoryError" in text:
            raise
        file = re.search(r"(?:reading file|footer for file:?) (?:file:(?://)?)?(\S+?)\.?(?:\s|$)", text)
        if "MISMATCH" in text:
            cause = "a column's type differs from one file to another"
        elif "COLUMN_ALREADY_EXISTS" in text:
            cause = "two columns have the same name"
        else:
            cause = "it is cut short, damaged or of another format"
        raise InputError(f"{unquote(file[1]) if file else source}: cannot be read as {form}: {cause}.") from error
