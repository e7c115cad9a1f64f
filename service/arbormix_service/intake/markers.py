"""Genetic files with a marker or gene in each row: VCF, HapMap, PLINK's .traw, counts of reads."""

import numpy as np

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix_service.intake.labels import level
from arbormix_service.intake.sheet import Sheet
from arbormix_service.intake.spellings import matches

_MOST_ANNOTATIONS = 12
_CHROMOSOME = r"(?i)^#?(chr|chrom|chromosome)$"
_POSITION = r"(?i)^(pos|position|bp|start)$"
_NAME = r"(?i)^(id|snp|rs#|rsid|marker|name|(snp|gene)[ _]?id|gene)$"
_OTHERS = (
    r"(?i)^(ref|alt|counted|a[12]|alleles?|allele[ _]?[12ab]|qual|filter|info|format|strand"
    r"|\(c\)m|cm|end|length|qccode)$"
)


def annotations(sheet: Sheet) -> list[str]:
    """The leading columns that describe each row's marker, if they place it on a chromosome."""
    names = [] if sheet.names is None else sheet.names[:_MOST_ANNOTATIONS].tolist()
    if not (matches(names, _CHROMOSOME).any() and matches(names, _POSITION).any()):
        return []
    known = matches(names, "|".join([_CHROMOSOME, _POSITION, _NAME, _OTHERS]))
    return names[: known.nonzero()[0][-1] + 1]


def marker_names(sheet: Sheet, described: list[str]) -> list[str]:
    """The annotation that names every marker, or else its chromosome and position."""
    if "FORMAT" in described and (level(sheet, described.index("FORMAT")) != "GT").any():
        raise InvalidInputError(
            "the VCF's cells hold more than genotypes; keep only GT, as with "
            "bcftools annotate -x ^FORMAT/GT"
        )
    for column in matches(described, _NAME).nonzero()[0].tolist():
        if not np.isnan(sheet.column(column)).any():
            return [described[column]]
    return [described[matches(described, pattern).argmax()] for pattern in (_CHROMOSOME, _POSITION)]


def refuse_markers(sheet: Sheet) -> None:
    if described := annotations(sheet):
        raise InvalidInputError(
            f"the columns {listed(described)} describe a marker in each row: pass transpose=True "
            "to make the markers the variables, or index=False to keep the rows as they are"
        )
