"""Start Spark with Sedona and Delta, whether `roadwright` launches it or spark-submit already has."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from conf import spark as profile
from conf.errors import InputError
from conf.settings import Spark
from jobs.class_archive import archive_path
from jobs.jars import load_jars

LOG_PROFILE = Path(str(files("conf") / "log4j2.properties"))
BRIEF_BYTES = 5_000_000  # below this much input, the JVM's optimising compiler costs more than it gains


def start_spark(
    settings: Spark, log: Path, locations: Iterable[str] = (), input_bytes: int = 0, archive_option: str | None = None
) -> SparkSession:
    """The session. Spark's messages go to `log`. `locations` show which file systems' jars are needed."""
    if session := SparkSession.getActiveSession():
        return session
    log.parent.mkdir(parents=True, exist_ok=True)
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    options = [
        *(profile.BRIEF_JVM if input_bytes < BRIEF_BYTES else profile.LONG_JVM),
        archive_option or f'"-XX:SharedArchiveFile={archive_path()}"' * archive_path().exists(),
    ]
    gateway = launch_gateway() if submitted else _launch(settings, log, options)
    SparkContext._ensure_initialized(gateway=gateway)  # noqa: SLF001
    conf = SparkConf()
    if submitted and conf.get("spark.submit.deployMode") != "cluster":  # a cluster keeps its driver's log itself
        _send_log_to(gateway.jvm, log)
    wanted = profile.JARS | (profile.S3_JARS if any(place.startswith("s3a://") for place in locations) else {})
    jars = load_jars(gateway.jvm, wanted, settings)

    is_local = runs_locally(conf)
    if is_local:
        os.environ["PYSPARK_PYTHON"] = sys.executable
    else:
        _append(conf, "spark.jars", [jar.as_uri() for jar in jars])
    _append(conf, "spark.sql.extensions", profile.EXTENSIONS)
    for key, value in (profile.DEFAULTS | (profile.LOCAL if is_local else {})).items():
        conf.setIfMissing(key, value)
    conf.setAll(list(profile.REQUIRED.items()))
    session = SparkSession.builder.config(conf=conf).getOrCreate()
    if not conf.contains("spark.sql.shuffle.partitions"):
        session.conf.set(profile.SIZES_SHUFFLES, "true")
        session.conf.set("spark.sql.shuffle.partitions", session.sparkContext.defaultParallelism)
    return session


def runs_locally(conf: SparkConf) -> bool:
    """Whether the executors are threads of the driver."""
    return str(conf.get("spark.master", "local")).partition("[")[0] == "local"


def _launch(settings: Spark, log: Path, options: list[str]) -> Any:
    find_java()
    if settings.master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ["ROADWRIGHT_LOG"] = str(log)
    options = [f"-Dlog4j2.configurationFile={LOG_PROFILE.as_uri()}", *profile.JVM, *options]
    conf = SparkConf(loadDefaults=False).setMaster(settings.master).setAppName("roadwright")
    conf.set("spark.driver.memory", settings.memory).set("spark.driver.defaultJavaOptions", " ".join(options))
    with log.open("ab") as noise:
        return launch_gateway(conf, {"stdout": noise, "stderr": noise})


def can_archive_classes() -> bool:
    """Whether we are yet to launch the JVM ourselves, and it has the base archive that ours builds on."""
    is_up = "PYSPARK_GATEWAY_PORT" in os.environ or SparkSession.getActiveSession()
    return not is_up and "sharing" in _java()[1]


def find_java() -> str:
    """Check that Spark runs on the Java that it would get, and name that."""
    java, banner = _java()
    version = re.search(r'version "(\d+)', banner)
    if not version or not 17 <= int(version[1]) <= 23:
        raise InputError(f"Spark needs Java 17 or 21, and {java} says: {banner.partition(chr(10))[0]}")
    return f"{java} is version {version[1]}."


def _java() -> tuple[str, str]:
    """The Java that `make install` put beside Python, else the user's; and what it says of itself."""
    for own in (Path(sys.prefix, "jdk/lib/jvm"), Path(sys.prefix, "jdk")):
        if (own / "bin/java").exists():
            os.environ["JAVA_HOME"] = str(own)
            break
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    if not java:
        where = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on the PATH"
        raise InputError(f"Java is missing: {where}. Install Java 17 or 21, or run `make install`.")
    return java, subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr  # noqa: S603


def _send_log_to(jvm: Any, log: Path) -> None:
    jvm.java.lang.System.setProperty("roadwright.log", str(log))
    jvm.org.apache.logging.log4j.core.config.Configurator.reconfigure(jvm.java.net.URI(LOG_PROFILE.as_uri()))


def _append(conf: SparkConf, key: str, values: Iterable[str]) -> None:
    conf.set(key, ",".join(dict.fromkeys(filter(None, [*(conf.get(key) or "").split(","), *values]))))
