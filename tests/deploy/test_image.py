import pytest

from tests.deploy.image import Image

pytestmark = pytest.mark.full

ON_A_WORKER = """
cd "$(mktemp -d)"
weir init demo >&2 && cd demo
coproc weir-worker --listen 127.0.0.1:0
trap 'kill -INT $COPROC_PID' EXIT
read -r _ _ _ address <&"${COPROC[0]}"
weir run --workers "$address" >&2
weir sql "SELECT count(*) > 0 AS found FROM 'out/totals.csv'"
"""


def test_the_image_runs_a_pipeline_and_python_as_an_ordinary_user(image):
    assert image.run("id -u; test ! -w /opt/weir/bin/weir") == "65532"
    assert image.run(ON_A_WORKER) == "found\ntrue"
    script = "import tqdm, weir; print(weir.sql('SELECT 6 * 7 AS n').n[0])"
    assert image.run(f'python -c "{script}"') == "42"
    print(f"{image.megabytes()} MiB")
    assert image.megabytes() < 500


def test_the_image_without_python_is_smaller_and_works(packages, tmp_path):
    image = Image(tmp_path, packages, "--no-python")
    assert image.run(ON_A_WORKER) == "found\ntrue"
    print(f"{image.megabytes()} MiB")
    assert image.megabytes() < 220
    image.remove()
