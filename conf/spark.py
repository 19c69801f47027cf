"""The jars and the Spark options that the job needs."""

# Each jar's Maven coordinates, by a class that shows it to be present already.
JARS = {
    "org.apache.sedona.sql.SedonaSqlExtensions": "org.apache.sedona:sedona-spark-shaded-4.1_2.13:1.9.1",
    "io.delta.sql.DeltaSparkSessionExtension": "io.delta:delta-spark_4.1_2.13:4.4.1",
}
S3_JARS = {"org.apache.hadoop.fs.s3a.S3AFileSystem": "org.apache.hadoop:hadoop-aws:3.4.2"}
SPARK_HAS = ("org.apache.hadoop:hadoop-client-api", "org.apache.hadoop:hadoop-client-runtime",
             "org.apache.parquet:parquet-hadoop", "org.apache.logging.log4j:log4j-slf4j2-impl")  # fmt: skip
EXTENSIONS = tuple(JARS)
SPLIT_BYTES = "spark.sql.files.maxPartitionBytes"
SIZES_SHUFFLES = "spark.roadwright.sizesShuffles"  # set if the user has not chosen their number of partitions

# Results depend on these, so they override the cluster's.
REQUIRED = {
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # pandas writes nanoseconds
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.variable.substitute": "false",  # a path in a statement stays as it is
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # the folder trip_id=007 is not trip 7
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.csv.parser.columnPruning.enabled": "false",  # or a line with too many fields goes unnoticed
    "spark.executorEnv.PYTHONSAFEPATH": "1",  # a `models.py` in the working folder must not hide ours
}

DEFAULTS = {
    "spark.sql.codegen.cache.maxEntries": "5000",  # Delta runs the same plans for every table
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # it costs a call to the JVM for every column
    "spark.sql.classic.shuffleDependency.fileCleanup.enabled": "true",  # no query reads another's shuffle
    "spark.sql.maxConcurrentOutputFileWriters": "32",  # or a pass's files would be sorted by their table
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",  # a join that fits in memory is not sorted
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    # Over TCP, a worker that writes while its receive buffer is overfull can miss the JVM's window and wait for ever.
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.python.unix.domain.socket.dir": "/tmp",  # noqa: S108 - a container's own folder is too long for a socket
    "spark.databricks.delta.properties.defaults.dataSkippingNumIndexedCols": "2",
    "spark.databricks.delta.properties.defaults.logRetentionDuration": "interval 5000 weeks",  # `compact` expires
    "spark.databricks.delta.optimize.maxFileSize": str(128 << 20),  # replacing one trip rewrites its file
    # A worker keeps some of the memory that it frees, since fresh pages for each chunk's arrays are slow to get.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
    "spark.executorEnv.OMP_NUM_THREADS": "1",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
}

# One machine: nothing listens beyond loopback, and a small lake pays for no parallelism that it cannot use.
LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.databricks.delta.checksum.enabled": "false",
    "spark.databricks.delta.writeChecksumFile.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    "spark.shuffle.compress": "false",
    "spark.locality.wait": "0",
    "spark.python.daemon.module": "jobs.worker_daemon",
}

JVM = ("-XX:+UseParallelGC", "-XX:-UsePerfData", "-XX:MetaspaceSize=256m", "-XX:InitialRAMPercentage=8",
       "-XX:+UseTransparentHugePages", "-Darrow.enable_unsafe_memory_access=true")  # fmt: skip
# The optimising compiler gets only the loops over rows, and not Spark's planner, which would keep a core busy.
LONG_JVM = ("-XX:Tier4InvocationThreshold=60000", "-XX:Tier4MinInvocationThreshold=20000",
            "-XX:Tier4CompileThreshold=150000", "-XX:Tier4BackEdgeThreshold=200000")  # fmt: skip
BRIEF_JVM = ("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=512m")
