import pytest

from tests.files.minio import ENVIRONMENT, Minio


@pytest.mark.full
def test_products_on_s3_come_back_as_they_were(pipeline, tmp_path_factory, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    server = Minio(tmp_path_factory.mktemp("minio"))
    try:
        server.wait()
        server.files.create_dir("models")
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://{server.address}")
        products = {"model": "s3://models/m.pkl", "rows": "s3://models/r.csv"}
        pipeline.add_step(lambda: {"model": {1}, "rows": [{"n": 2}]}, "train", product=products)
        assert pipeline.run().ran == ["train"]
        again = pipeline.run()
        assert again.ran == []
        assert again.get_output("train.model") == {1}
        assert again.get_output("train.rows")["n"].tolist() == [2]
    finally:
        server.stop()
