"""A cluster whose store is a real S3 server on loopback: SeaweedFS, where it is installed."""

import json
import shutil
from contextlib import ExitStack, suppress

import pytest
import s3fs

import arbormix
from tests.service.processes import Cluster, Node, free_port, wait_until
from tests.service.tables import chain, is_chain

KEY, SECRET = "a-key-for-tests", "a-secret-for-tests"


def start_s3(folder, port):
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer")
    ports = [f"-{part}.port{kind}={free_port()}" for part in parts for kind in ("", ".grpc")]
    return Node(
        folder / "s3.log",
        *("weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-master.telemetry=false", *ports),
        *("-s3", f"-s3.config={folder}/s3.json", f"-s3.port={port}", "-s3.port.iceberg=0"),
        *(f"-s3.port.grpc={free_port()}", "-master.volumeSizeLimitMB=64", "-volume.max=20"),
    )


@pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS")
def test_a_cluster_works_on_s3_and_keeps_its_credentials(tmp_path, monkeypatch):
    port = free_port()
    environment = {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    files = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)

    def has_bucket():
        with suppress(Exception):
            files.mkdir("bucket")
            files.pipe("bucket/ready", b"yes")
        with suppress(Exception):
            return files.exists("bucket/ready")

    with ExitStack() as stack:
        stack.enter_context(start_s3(tmp_path, port))
        wait_until(lambda: "Start Seaweed S3" in (tmp_path / "s3.log").read_text())
        wait_until(has_bucket, step=0.5)
        cluster = Cluster(tmp_path, stack, "s3://bucket/team")
        stranger = cluster.add_workers("stranger", 1, AWS_SECRET_ACCESS_KEY="a-wrong-one")
        assert stranger.process.wait(180) == 1
        assert stranger.says("cannot read the store s3://bucket/team")
        cluster.add_workers("workers", 2)

        dataset, damaged = (cluster.client.upload(chain(400, 40)) for _ in range(2))
        model = cluster.client.learn(dataset, "chow_liu")
        assert is_chain(model)
        files.rm(f"bucket/team/datasets/{damaged.id}/values/c/0/0")
        with pytest.raises(arbormix.StorageError, match="damaged"):
            cluster.client.learn(damaged, "chow_liu")
        for stored in (dataset, damaged, model):
            stored.delete()
        assert files.find("bucket/team") == ["bucket/team/mark/zarr.json"]
    assert not any(SECRET in log.read_text() for log in tmp_path.glob("*.log"))
