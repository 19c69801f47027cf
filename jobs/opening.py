"""Start Spark for a lake, as its only writer."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from conf.errors import InputError
from conf.settings import Settings
from jobs.locations import check_lake, local_path, log_file, make_folder, qualified
from jobs.lock import lease, local_lock

if TYPE_CHECKING:
    from jobs.lake import Lake


@contextmanager
def writing_to(
    location: str, settings: Settings, inputs: Iterable[str], input_bytes: int, must_exist: bool = False
) -> Iterator["Lake"]:
    """The lake, tidied before and after. A local one is locked before Spark starts, so a second writer ends at once."""
    with ExitStack() as stack:
        if must_exist:
            check_lake(location)
        if path := local_path(location):
            stack.enter_context(local_lock(make_folder(path)))

        from jobs.lake import Lake
        from jobs.session import start_spark
        from jobs.storage import Storage

        spark = start_spark(settings.spark, log_file(location), [location, *inputs, *settings.locations()], input_bytes)
        check_lock = (lambda: None) if path else stack.enter_context(lease(Storage(spark), qualified(location)))
        lake = Lake(spark, location, check_lock)
        if must_exist and not lake.ledger.latest:
            raise InputError(f"{location}: it is not a lake, or no run has finished there.")
        lake.tidy()
        try:
            yield lake
        except BaseException:
            with suppress(Exception):  # the first fault is the one to report, and the next run tidies too
                spark.sparkContext.cancelAllJobs()
                lake.tidy()
            raise
        lake.tidy()
