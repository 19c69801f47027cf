"""Commands in processes of their own, as users start them."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
TOOLS = Path(sys.prefix, "tools/bin")


def start(folder, *command, output=subprocess.PIPE, **environment):
    """From a folder that has its own `models.py` and `conf/`."""
    (folder / "models.py").write_text("raise SystemExit('the wrong models.py')")
    (folder / "conf").mkdir(exist_ok=True)
    (folder / "conf/__init__.py").write_text("raise SystemExit('the wrong conf')")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYSPARK", "PYTHONPATH", "ROADWRIGHT_LOG"))}
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    return subprocess.Popen(
        list(map(str, command)), cwd=folder, env=inherited | path | environment, stdout=output, stderr=output, text=True
    )


def kill(process):
    """End a process and all that it started, with no warning."""
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for each in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
    process.communicate()


def wait_until(holds, seconds=400):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
