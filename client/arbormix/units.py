"""Sizes in bytes, as people write and read them."""

from typing import Annotated

from pydantic import BeforeValidator, ByteSize, Field, TypeAdapter

parse_bytes = TypeAdapter(ByteSize).validate_python

Bytes = Annotated[int, BeforeValidator(lambda size: int(parse_bytes(size))), Field(gt=0)]
"""A number of bytes, or text such as "8GB" or "512MiB"."""


def format_bytes(size: int) -> str:
    return ByteSize(size).human_readable(separator=" ")
