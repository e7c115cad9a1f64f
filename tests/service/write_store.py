"""Write the fixture of the current format: `python -m tests.service.write_store`.

Run it once for each new format version, and keep the fixtures of the earlier ones.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import arbormix
from arbormix.schemas import METHODS
from arbormix_worker.storage.groups import FORMAT_VERSION
from tests.service.tables import chain

STORES = Path(__file__).parent / "stores"


def answers(client):
    """What a service says about all that it holds."""
    heads = {dataset.id: dataset.head(3) for dataset in client.datasets()}
    return {
        "heads": {id: head.to_csv() for id, head in heads.items()},
        "jobs": {job.id: job.state for job in client.jobs()},
        "scores": {
            model.id: model.log_likelihood(heads[model.record.dataset]).tolist()
            for model in client.models()
        },
    }


def learn_everything(client):
    times = pd.date_range("2020-01-01", periods=60, freq="h")
    tables = {
        "discrete": pd.DataFrame(np.array(["off", "on"])[chain(60, 5)]),
        "continuous": pd.DataFrame(np.random.default_rng(0).normal(size=(60, 5)).cumsum(1), times),
    }
    for kind, table in tables.items():
        dataset = client.upload(table)
        for schema in METHODS:
            if kind in schema.kinds:
                few = {"trees": 2} if "trees" in schema.model_fields else {}
                client.learn(dataset, schema.model_fields["method"].default, **few)


def write_store(archive):
    with tempfile.TemporaryDirectory() as temporary:
        data, kept = Path(temporary, "data"), Path(temporary, "kept")
        with arbormix.local(data) as client:
            learn_everything(client)
            expected = answers(client)
        shutil.copytree(data / "store", kept / "store")
        shutil.copy(data / "catalogue.sqlite", kept)
        (kept / "answers.json").write_text(json.dumps(expected))
        archive.parent.mkdir(exist_ok=True)
        return shutil.make_archive(archive, "xztar", kept, owner="root", group="root")


if __name__ == "__main__":
    print(write_store(Path(sys.argv[1]) if sys.argv[1:] else STORES / f"format-{FORMAT_VERSION}"))
