import shutil
import subprocess
from pathlib import Path

import pytest

DEV = Path(__file__).resolve().parents[2] / "dev"


def dev(*args, **options):
    return subprocess.run([DEV, *args], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    "args",
    [[], ["tset"], ["install"], ["example"], ["test", "-x"], ["sanitize", "--fuzz-seconds", "0"]],
)
def test_wrong_usage_prints_the_verbs(args):
    result = dev(*args)
    assert result.returncode == 2
    assert "Usage: ./dev" in result.stderr


def test_exec_keeps_the_folder_arguments_and_exit_status(tmp_path):
    result = dev("exec", "bash", "-c", 'echo "$PWD|$0"; exit 7', "a b", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (7, f"{tmp_path}|a b\n")


def test_a_machine_with_no_installer_is_told_to_get_micromamba(tmp_path):
    for program in ["bash", "cat", "cut", "dirname", "readlink", "sha256sum"]:
        (tmp_path / program).symlink_to(shutil.which(program))
    result = dev("test", env={"PATH": str(tmp_path), "HOME": str(tmp_path)})
    assert result.returncode == 1
    assert "needs micromamba, mamba or conda" in result.stderr
