"""For an objective that is constant on the cells of a lattice: which unscored cell to try next."""

import numpy as np

from runs.arrays import Array

FINE_LEVELS = 256
FINE_NOISE = 0.25


class Lattice:
    """`choices` gives the number of options in each leading dimension; `fine` continuous ones follow."""

    def __init__(self, choices: list[int], fine: int = 0) -> None:
        self.choices = np.array(choices)
        self.levels = np.array(choices + [FINE_LEVELS] * fine)
        # By the choices alone, so that many fine dimensions do not crowd them out of a search's noise.
        self.noise_shares = np.repeat([1, FINE_NOISE], [len(choices), fine]) / len(choices)

    def cells(self, positions: Array) -> Array:
        return np.asarray(np.minimum(positions * self.levels, self.levels - 1).astype(np.int16))


class Atlas:
    """The cells scored so far, and an additive estimate of what each option is worth."""

    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        self.visited: set[bytes] = set()
        self.first_option = np.cumsum(lattice.choices) - lattice.choices
        self.options = np.zeros((0, len(lattice.choices)), dtype=int)
        self.scores = np.zeros(0)

    def _options(self, cells: Array) -> Array:
        return np.asarray(cells[..., : len(self.first_option)] + self.first_option)

    def record(self, positions: Array, scores: Array) -> None:
        cells = self.lattice.cells(positions)
        self.visited.update(cell.tobytes() for cell in cells)
        self.options = np.concatenate([self.options, self._options(cells)])
        self.scores = np.concatenate([self.scores, scores])

    def _worth(self) -> Array:
        """A ridge fit to the scores' ranks, which a few dreadful scores cannot sway."""
        ranks = np.searchsorted(np.sort(self.scores), self.scores) / len(self.scores)
        design = np.zeros((len(ranks), self.lattice.choices.sum()))
        np.put_along_axis(design, self.options, 1, axis=1)
        design -= design.mean(axis=0)
        return np.asarray(np.linalg.solve(design.T @ design + np.eye(design.shape[1]), ranks @ design))

    def most_promising(self, proposals: Array) -> Array:
        """From each row of proposals, the best estimated one whose cell nobody has taken."""
        cells = self.lattice.cells(proposals)
        ranking = np.argsort(-self._worth()[self._options(cells)].sum(axis=-1), axis=1, kind="stable")
        chosen = []
        for own, own_cells, order in zip(proposals, cells, ranking, strict=True):
            index = next((i for i in order if own_cells[i].tobytes() not in self.visited), order[0])
            self.visited.add(own_cells[index].tobytes())
            chosen.append(own[index])
        return np.array(chosen)
