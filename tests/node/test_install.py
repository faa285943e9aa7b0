"""An installed copy runs the demo away from the checkout, and without PyTorch."""

import json
import subprocess
import sys

import pytest

from tests.support import needs

pytestmark = pytest.mark.slow


def test_a_wheel_and_a_git_install_each_run_the_demo(tmp_path, request):
    checkout, scripts = request.config.rootpath, tmp_path / "venv" / "bin"
    if not (checkout / ".git").exists():
        needs.missing("a git checkout")

    def run(*command):
        done = subprocess.run([str(part) for part in command], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, checkout)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    for turn, source in enumerate((next(tmp_path.glob("*.whl")), f"git+file://{checkout}")):
        run(scripts / "pip", "install", "--quiet", "--no-compile", source)
        printed = run(scripts / "cinenode", "demo", "--out", out := tmp_path / f"demo{turn}")
        assert "SYNTHETIC" in printed
        assert json.loads((out / "result.json").read_text())["status"] == "ok"
        assert {"cinenode-seg-ed.dcm", "cinenode-sr.dcm", "report.pdf"} <= {path.name for path in out.iterdir()}
        run(scripts / "pip", "uninstall", "--yes", "cinenode")
    assert not {"torch", "catboost", "pandas", "plotly", "matplotlib"} & {*run(scripts / "pip", "list").split()}
