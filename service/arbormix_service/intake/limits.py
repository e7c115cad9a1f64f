"""The largest table that the service takes."""

from pydantic import BaseModel, ConfigDict, PositiveInt

from arbormix.errors import LimitError


class Limits(BaseModel):
    """Each limit is checked before the memory or disk that it guards is used."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    unpacked_bytes: PositiveInt = 32 << 30
    fold_expansion: PositiveInt = 500
    variables: PositiveInt = 4_000_000
    rows: PositiveInt = 20_000_000
    cells: PositiveInt = 1 << 32
    line_bytes: PositiveInt = 128 << 20
    text_bytes: PositiveInt = 1 << 30
    piece_bytes: PositiveInt = 1 << 30

    def check(self, limit: str, amount: int, what: str | None = None) -> None:
        if amount > (most := getattr(self, limit)):
            raise LimitError(
                f"{what or 'the table'} passes the limit of {most:,} {limit.replace('_', ' ')}; "
                f"the service's setting ARBORMIX_LIMITS__{limit.upper()} raises it"
            )

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        self.check("variables", n_columns)
        self.check("rows", n_rows)
        self.check("cells", n_rows * n_columns)
