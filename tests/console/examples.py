"""A table whose names and states would do harm if they were taken for anything but text."""

import numpy as np
import pandas as pd

MARKUP = "<img src=x onerror=alert(1)>"
MATHS = r"$\nothing{$"
NAMES = [MARKUP, MATHS, "__proto__", "a&b=c#d/e?%", "</text>\x01"]
STATES = ["</svg><hr>", "$a^$"]


def odd_table():
    rng = np.random.default_rng(0)
    flips = rng.random((200, len(NAMES))) < 0.1
    flips[::2, 0] ^= True
    return pd.DataFrame(np.where(np.bitwise_xor.accumulate(flips, axis=1), *STATES), columns=NAMES)
