"""The entry point to a service: upload tables, learn models, and find them again."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from arbormix.dataset import Dataset
from arbormix.errors import InvalidInputError, NotFoundError
from arbormix.folder import PathLike
from arbormix.job import Job
from arbormix.model import Model, import_model
from arbormix.progress import with_progress
from arbormix.reading import UploadOptions
from arbormix.schemas import DatasetRecord, JobRecord, ModelRecord, parse_method, validated
from arbormix.sending import table_body
from arbormix.transport import Transport
from arbormix.wire import PACKED, pack


class Client:
    """A connection to the service at `url`, by default ARBORMIX_URL with ARBORMIX_TOKEN.

    Threads may share it. Calls are retried if the connection breaks, and take effect only once.
    """

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        if not (url := url or os.environ.get("ARBORMIX_URL")):
            raise InvalidInputError("give a URL, set ARBORMIX_URL, or use arbormix.local()")
        self.token = token or os.environ.get("ARBORMIX_TOKEN")
        self._transport = Transport(url, self.token)
        self.url = self._transport.url
        self._closing = ExitStack()

    def __repr__(self) -> str:
        return f"<Client of {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()
        self._closing.close()

    def on_close(self, callback: Callable[[], None]) -> None:
        self._closing.callback(callback)

    def upload(
        self,
        data: Any,
        *,
        name: str | None = None,
        kind: Literal["auto", "discrete", "continuous"] = "auto",
        states: Sequence[Any] | Mapping[Any, Sequence[Any]] | None = None,
        bins: int | None = None,
        weights: Any = None,
        **reader: Any,
    ) -> Dataset:
        """Store a file, DataFrame, 2-D array or sparse matrix whose rows are samples.

        `states` declares states, as one list or by variable. `bins` is the number of quantile bins
        for numbers in a discrete table. `weights` is a column's name, or a weight for each row.
        `reader` takes the fields of `arbormix.reading.ReaderOptions`.
        """
        name = _file_name(data) if name is None else name
        given = {"name": name, "kind": kind, "states": states, "bins": bins, "weights": weights}
        options = validated(UploadOptions, given | reader)
        body = table_body(data, options)
        record = self._transport.record(
            DatasetRecord,
            "POST",
            "/v1/datasets",
            params=options.to_query(),
            headers={"Content-Length": str(body.size)},
            content=lambda: with_progress(body, "upload", body.size),
        )
        return Dataset(self._transport, record)

    def upload_gaussian(
        self, precision: Any, potential: Any = None, *, names: Iterable[Any] | None = None
    ) -> Model:
        """Store the Gaussian whose density is proportional to exp(h'x - x'Jx / 2).

        `precision`, J, is a scipy sparse matrix, an array or a Matrix Market file. `potential`, h,
        is a vector, a mapping by name or such a file, and by default zero.
        """
        from arbormix.gaussians import gaussian_message  # Only this call needs scipy.

        message = gaussian_message(precision, potential, names)
        record = self._transport.record(
            ModelRecord,
            "POST",
            "/v1/models/gaussian",
            params={"name": _file_name(precision)},
            headers={"Content-Type": PACKED},
            content=lambda: pack(message),
        )
        return Model(self._transport, record)

    def submit(self, dataset: Any, method: str = "auto", *, seed: int = 0, **options: Any) -> Job:
        """Queue a job. `dataset` is a `Dataset`, or anything that `upload` takes."""
        given = {"method": method, "seed": seed, **options}
        chosen = parse_method({name: _python(value) for name, value in given.items()})
        if not isinstance(dataset, Dataset):
            dataset = self.upload(dataset)
        body = {"dataset": dataset.id, **chosen.model_dump(mode="json", exclude_unset=True)}
        record = self._transport.record(JobRecord, "POST", "/v1/jobs", json=body)
        return Job(self._transport, record)

    def learn(self, dataset: Any, method: str = "auto", *, seed: int = 0, **options: Any) -> Model:
        """Submit a job and wait for its model. Ctrl-C cancels the job."""
        job = self.submit(dataset, method, seed=seed, **options)
        try:
            return job.result()
        except KeyboardInterrupt:
            job.cancel()
            raise

    def import_model(self, path: PathLike) -> Model:
        """Store the model in a .zip that `Model.export` wrote."""
        return import_model(self._transport, path)

    def datasets(self) -> list[Dataset]:
        records = self._transport.pages(DatasetRecord, "/v1/datasets")
        return [Dataset(self._transport, record) for record in records]

    def jobs(self) -> list[Job]:
        records = self._transport.pages(JobRecord, "/v1/jobs")
        return [Job(self._transport, record) for record in records]

    def models(self) -> list[Model]:
        records = self._transport.pages(ModelRecord, "/v1/models")
        return [Model(self._transport, record) for record in records]

    def dataset(self, id: str) -> Dataset:
        record = self._transport.record(DatasetRecord, "GET", _path("datasets", id))
        return Dataset(self._transport, record)

    def job(self, id: str) -> Job:
        return Job(self._transport, self._transport.record(JobRecord, "GET", _path("jobs", id)))

    def model(self, id: str) -> Model:
        record = self._transport.record(ModelRecord, "GET", _path("models", id))
        return Model(self._transport, record)


def _path(collection: str, id: str) -> str:
    """Only a plain word goes into a path, where a slash or dots would reach another route."""
    if not str(id).isalnum():
        raise NotFoundError(f"no {collection[:-1]} has the id {id!r}")
    return f"/v1/{collection}/{id}"


def _file_name(data: Any) -> str | None:
    if not isinstance(data, str | os.PathLike):
        return None
    return Path(data).name.encode(errors="replace").decode()[:200]


def _python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
