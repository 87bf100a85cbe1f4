"""Install kasdg outside the checkout, from a wheel and then from a git URL, and use it each time.

    python scripts/check_install.py

The git install takes the last commit. Everything runs in an ASCII locale, with an empty KASDG_HOME.
"""

import os
import socket
import subprocess
import tempfile
import time
import urllib.request
import venv
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
START_SECONDS = 180


def use(program: Path, scratch: Path) -> None:
    env = os.environ | {
        "KASDG_HOME": str(scratch / "home"),
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    env.pop("PYTHONPATH", None)
    (scratch / "messages.txt").write_text("Un café, s'il vous plaît 😀\n", encoding="utf-8")
    for arguments in ("--version", "reply --style pirate --json --input messages.txt", "fit --style pirate --steps 1"):
        subprocess.run([program, *arguments.split()], cwd=scratch, env=env, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([program, "app", "--port", str(port)], cwd=scratch, env=env) as app:
        try:
            wait_for_page(f"http://127.0.0.1:{port}", app)
        finally:
            app.terminate()


def wait_for_page(url: str, app: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while app.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            if b"kasdg" in page.read():
                return
        time.sleep(1)
    raise SystemExit("The page did not come up.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        venv.create(scratch / "venv", with_pip=True)
        programs = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")

        def pip(*arguments: str | Path) -> None:
            subprocess.run([programs / "python", "-m", "pip", "--quiet", *arguments], cwd=scratch, check=True)

        pip("wheel", "--no-deps", ROOT)
        torch = next(
            line for line in (ROOT / "requirements.txt").read_text("utf-8").split() if line.startswith("torch==")
        )
        for source in (next(scratch.glob("kasdg-*.whl")), f"git+{ROOT.as_uri()}"):
            pip("install", "--no-compile", torch, source)
            use(programs / "kasdg", scratch)
            pip("uninstall", "--yes", "kasdg")
            print(f"Works when installed from {source}")


if __name__ == "__main__":
    main()
