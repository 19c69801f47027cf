"""Put Sedona's and Delta's jars on a running JVM's class path, so that spark-submit needs no `--packages`."""

import hashlib
import json
import tempfile
import zipfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET

from py4j.protocol import Py4JJavaError

from conf.cache import cache_folder
from conf.errors import InputError
from conf.settings import Spark
from conf.spark import SPARK_HAS

Jvm = Any


def load_jars(jvm: Jvm, wanted: Mapping[str, str], settings: Spark) -> list[Path]:
    """Load the jars whose classes the JVM lacks, from `spark.jars_folder` or from Maven; returns those it loaded."""
    loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()

    def missing() -> list[str]:
        return [jar for name, jar in wanted.items() if loader.getResource(name.replace(".", "/") + ".class") is None]

    if not (packages := missing()):
        return []
    folder = settings.jars_folder
    jars = sorted(Path(folder).absolute().glob("*.jar")) if folder else _resolve(jvm, packages, settings.maven_mirror)
    for jar in jars:
        loader.addURL(jvm.java.io.File(str(jar)).toURI().toURL())
    if packages := missing():
        raise InputError(f"{folder or cache_folder() / 'jars'}: the jar {packages[0]} is missing or damaged.")
    return jars


def missing_jars(folder: Path, wanted: Mapping[str, str]) -> list[str]:
    """The jars whose classes no whole file in a folder holds, told with no JVM."""
    held = set()
    for jar in filter(zipfile.is_zipfile, folder.glob("*.jar")):
        with zipfile.ZipFile(jar) as archive:
            held |= {name for name in wanted if zipfile.Path(archive, name.replace(".", "/") + ".class").exists()}
    return [jar for name, jar in wanted.items() if name not in held]


def _resolve(jvm: Jvm, packages: list[str], mirror: str | None) -> list[Path]:
    """Fetch packages and what they need. The answer is kept, because even a warm Ivy takes seconds."""
    home = cache_folder() / "jars"
    listing = home / f"{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:16]}.json"
    if listing.exists():
        jars = [home / name for name in json.loads(listing.read_text())]
        if all(jar.exists() for jar in jars):
            return jars
    ivy = ET.fromstring((files("conf") / "ivy.xml").read_text())  # noqa: S314
    if mirror:
        next(ivy.iter("ibiblio")).set("root", mirror)
    with tempfile.NamedTemporaryFile(suffix=".xml") as ivy_settings:
        ET.ElementTree(ivy).write(ivy_settings.name)
        try:
            found = jvm.org.apache.spark.util.DependencyUtils.resolveMavenDependencies(
                True, ",".join(SPARK_HAS), ",".join(packages), None, str(home), jvm.scala.Some(ivy_settings.name)
            )
        except Py4JJavaError as error:
            raise InputError(
                f"The jars {', '.join(packages)} cannot be fetched from {mirror or 'Maven Central'}. "
                "Set spark.maven_mirror, or put them in a folder and set spark.jars_folder."
            ) from error
    jars = [Path(jar) for jar in found.mkString("\n").split("\n")]
    draft = listing.with_suffix(f".{Path(ivy_settings.name).stem}")
    draft.write_text(json.dumps([str(jar.relative_to(home)) for jar in jars]))
    draft.replace(listing)
    return jars
