"""The one way that numeric kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compiled[Kernel: Callable[..., Any]](kernel: Kernel) -> Kernel:
    """Compile `kernel` on first use, keep the machine code on disk, and keep its type.

    Sums may be reordered so that they vectorise; infinities and NaN keep their meaning.
    """
    return cast(Kernel, numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})(kernel))
