"""A large matrix with pending changes of rank one, which are cheap to make, to read and to take back."""

import numpy as np

from planner.arrays import Floats, Ints

_ROOM, _FOLDED_AT = 128, 48


class Revised:
    """`base` plus the first `count` outer products of `left` and `right`. Lower `count` to undo."""

    def __init__(self, base: Floats) -> None:
        self.base, self.count = np.ascontiguousarray(base), 0
        self.left, self.right = np.empty((_ROOM, base.shape[0])), np.empty((_ROOM, base.shape[1]))

    def add(self, left: Floats, right: Floats) -> None:
        if self.count == len(self.left):
            self.left, self.right = np.tile(self.left, (2, 1)), np.tile(self.right, (2, 1))
        self.left[self.count], self.right[self.count] = left, right
        self.count += 1

    def rows(self, rows: Ints) -> Floats:
        return np.asarray(self.base[rows] + self.left[: self.count, rows].T @ self.right[: self.count])

    def block(self, places: Ints) -> Floats:
        pending = self.left[: self.count, places].T @ self.right[: self.count, places]
        return np.asarray(self.base[places[:, None], places] + pending)

    def mixed_rows(self, rows: Ints, weights: Floats) -> Floats:
        return np.asarray(
            weights @ self.base[rows] + self.left[: self.count, rows] @ weights @ self.right[: self.count]
        )

    def mixed_columns(self, columns: Ints, weights: Floats) -> Floats:
        pending = self.right[: self.count, columns] @ weights @ self.left[: self.count]
        return np.asarray(self.base[:, columns] @ weights + pending)

    def diagonal(self) -> Floats:
        pending = np.einsum("ki,ki->i", self.left[: self.count], self.right[: self.count])
        return np.asarray(self.base.diagonal() + pending)

    def settle(self, wholly: bool = False) -> Floats:
        """Fold the changes into the base once they are many. They cannot be undone after that."""
        if self.count >= (1 if wholly else _FOLDED_AT):
            self.base += self.left[: self.count].T @ self.right[: self.count]
            self.count = 0
        return self.base
