"""The service's settings. Each is read from the environment variable ARBORMIX_ + its name."""

import re
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from arbormix.folder import DataFolder
from arbormix.transport import is_loopback
from arbormix.units import Bytes
from arbormix_service.intake import Limits


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ARBORMIX_", env_nested_delimiter="__", env_ignore_empty=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8750, ge=0, le=65535)
    data_dir: Path | None = None
    store: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    token: SecretStr | None = None
    require_token: bool = True
    allowed_hosts: Annotated[list[str], NoDecode] = []

    scheduler: str | None = Field(None, pattern="^(tls|tcp)://")
    cluster_key: Path | None = None
    workers: int | None = Field(None, ge=1)
    worker_memory: Bytes | None = None

    concurrent_jobs: int = Field(2, ge=1)
    max_queued_jobs: int = Field(100, ge=1)
    max_upload_bytes: Bytes = 16 << 30
    max_json_bytes: Bytes = 64 << 20
    model_cache_bytes: Bytes = 2 << 30
    limits: Limits = Field(default_factory=Limits)

    @cached_property
    def folder(self) -> DataFolder:
        return DataFolder(self.data_dir)

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, hosts: str | list[str]) -> list[str]:
        return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        if not re.fullmatch("[!-~]+", text := token.get_secret_value().strip()):
            raise ValueError("a token is printable ASCII, with no spaces")
        return SecretStr(text)

    @field_validator("store")
    @classmethod
    def _check_store(cls, store: str | None) -> str | None:
        if store is None or "://" not in store:
            return store and str(Path(store).expanduser().resolve())
        if not store.startswith("s3://") or "@" in store or "?" in store:
            raise ValueError("give a folder or s3://bucket/prefix, with no credentials in it")
        if find_spec("s3fs") is None:
            raise ValueError("an S3 store needs Arbormix's extra [s3]")
        return store.rstrip("/")

    @model_validator(mode="after")
    def _check_exposure(self) -> Self:
        if not self.require_token and (self.allowed_hosts or not is_loopback(self.host)):
            raise ValueError("the token can be switched off only for a service on loopback")
        return self
