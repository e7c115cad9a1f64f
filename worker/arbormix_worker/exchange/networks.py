"""One component of a discrete mixture as a Bayesian network, in BIF or UAI."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count, product

import numpy as np

from arbormix.variables import Variables
from arbormix_worker.arrays import Floats
from arbormix_worker.models.discrete.mixture import Network

_FILLER = "_never"
"""Readers want two states or more, so a constant gets this second one, of probability zero."""

_KEYWORDS = frozenset(
    ["default", "discrete", "network", "probability", "property", "table", "type", "variable"]
)
_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_LABEL = re.compile(rf"{_NAME.pattern}|-?\d+", re.ASCII)


def bif(variables: Variables, network: Network, title: str) -> Iterator[str]:
    """BIF cannot quote, so an unfit name or state is respelled, and a comment has the original."""
    assert variables.domain_of is not None
    originals = variables.names.tolist()
    names = _words(originals, _NAME)
    states = [list(map(str, domain.states)) for domain in variables.domains]
    labels = [_words(each if each[1:] else [*each, _FILLER], _LABEL) for each in states]
    domain_of = variables.domain_of.tolist()

    yield f"// {title}\nnetwork arbormix {{\n}}\n"
    for name, original, domain in zip(names, originals, domain_of, strict=True):
        own = labels[domain]
        if name != original or own != states[domain]:
            yield f"// {name} is {json.dumps([original, variables.domains[domain].states])}\n"
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}\n"
    for name, (parents, table) in zip(names, _families(network), strict=True):
        given = ", ".join(names[parent] for parent in parents)
        yield (
            f"probability ( {name} | {given} ) {{\n" if parents else f"probability ( {name} ) {{\n"
        )
        cases = product(*(labels[domain_of[parent]] for parent in parents))
        for case, row in zip(cases, table.tolist(), strict=True):
            condition = f"({', '.join(case)})" if parents else "table"
            yield f"  {condition} {', '.join(map(repr, row))};\n"
        yield "}\n"


def uai(variables: Variables, network: Network, title: str) -> Iterator[str]:
    """UAI has neither names nor comments: variables and states are numbered in their order."""
    n_states = " ".join(map(str, np.maximum(network.n_states, 2).tolist()))
    yield f"BAYES\n{len(variables)}\n{n_states}\n{len(variables)}\n"
    for variable, parents in enumerate(_parents(network)):
        yield " ".join(map(str, [len(parents) + 1, *parents, variable])) + "\n"
    for _, table in _families(network):
        yield f"\n{table.size}\n{' '.join(map(repr, table.ravel().tolist()))}\n"


def _parents(network: Network) -> Iterator[list[int]]:
    return ([parent for parent in row if parent >= 0] for row in network.parents.tolist())


def _families(network: Network) -> Iterator[tuple[list[int], Floats]]:
    """Each variable's parents, and its table with a row for each case, the last parent fastest."""
    for variable, parents in enumerate(_parents(network)):
        table = network.table(variable)
        if 1 in table.shape:
            *above, own = [(0, int(length == 1)) for length in table.shape]
            table = np.pad(np.pad(table, [*above, (0, 0)], "edge"), [(0, 0)] * len(above) + [own])
        yield parents, table.reshape(-1, table.shape[-1])


def _words(texts: Sequence[str], fit: re.Pattern[str]) -> list[str]:
    """Distinct words that match `fit`. A text that does so already keeps its spelling."""
    free = {text for text in texts if fit.fullmatch(text)} - _KEYWORDS
    taken, words, numbers = free | _KEYWORDS, [], count(2)
    for text in texts:
        if text in free:
            free.remove(word := text)
        else:
            stem = re.sub(r"[^\w.-]", "_", text, flags=re.ASCII)
            word = stem = stem if _NAME.fullmatch(stem) and stem not in _KEYWORDS else f"_{stem}"
            while word in taken:
                word = f"{stem}_{next(numbers)}"
            taken.add(word)
        words.append(word)
    return words
