import pytest

from conf.errors import InputError
from jobs import lock
from jobs.storage import Storage


def test_a_lease_refuses_a_second_writer_and_outlasts_a_dead_one(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_S", 0.2)
    monkeypatch.setattr(lock, "SILENCE_S", 2)
    storage, lake = Storage(spark), f"file:{tmp_path}"
    storage.write_text(f"{lake}/_leases/dead", "")
    with lock.lease(storage, lake) as check:
        with pytest.raises(InputError, match="another run is writing"), lock.lease(storage, lake):
            pass
        check()
        [own] = storage.files(f"{lake}/_leases")
        monkeypatch.setattr(storage, "write_text", lambda *_: None)
        storage.delete(own.location)
        with pytest.raises(InputError, match="taken the lake over"):
            check()
