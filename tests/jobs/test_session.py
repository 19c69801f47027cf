import psutil
import pyarrow as pa


def test_a_worker_has_no_tcp_connection_that_could_stall(spark):
    def connections(batches):
        for _ in batches:
            yield pa.record_batch({kind: [len(psutil.Process().net_connections(kind))] for kind in ("tcp", "unix")})

    [found] = spark.range(1).mapInArrow(connections, "tcp long, unix long").collect()
    assert found.tcp == 0 < found.unix
