"""Which splits each kind of evaluation trains and tests on."""

from dataclasses import dataclass

from conf.settings import Evaluation
from data.splitting import Split
from runs.errors import UserError

MAX_SITES_LEFT_OUT = 200
EXTERNAL = "external: "  # starts the name of a site that holds the external test set


@dataclass(frozen=True)
class SplitPlan:
    """Each row is a test row in at most one of `tested`. The saved model is trained on `final`."""

    tested: tuple[Split, ...]
    final: Split

    @property
    def trained(self) -> tuple[Split, ...]:
        return self.tested if self.final in self.tested else (*self.tested, self.final)


def plan_splits(evaluation: Evaluation, seed: int, sites: list[str]) -> SplitPlan:
    inner = evaluation.inner_folds
    everything = Split("all rows", seed, inner)
    if evaluation.name == "nested":
        shares = (1 / evaluation.outer_folds,) * evaluation.outer_folds
        return SplitPlan(tuple(Split(f"fold {k + 1}", seed, inner, shares, k) for k in range(len(shares))), everything)
    if evaluation.name == "leave_site_out":
        if not 2 <= len(sites) <= MAX_SITES_LEFT_OUT:
            raise UserError(f"evaluation=leave_site_out needs 2 to {MAX_SITES_LEFT_OUT} sites, not {len(sites)}.")
        return SplitPlan(tuple(Split(f"without {site}", seed, inner, test_sites=(site,)) for site in sites), everything)
    if evaluation.name == "external":
        split = Split("external", seed, inner, test_sites=tuple(s for s in sites if s.startswith(EXTERNAL)))
    else:
        split = Split("holdout", seed, inner, (evaluation.test_share, 1 - evaluation.test_share))
    return SplitPlan((split,), split)
