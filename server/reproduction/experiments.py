"""The runs behind each table, with the figure that the paper reports for each."""

from dataclasses import dataclass

from server.reproduction.variants import Variant


@dataclass(frozen=True)
class Experiment:
    name: str  # of its folder, so a run that two tables share is done once
    title: str
    paper: float | None  # accuracy
    arguments: tuple[str, ...]
    seconds: tuple[float, float]  # a rough guide, for the full and the quick profile on two cores
    variant: Variant | None = None  # set for a run of the ELM track

    @property
    def presets(self) -> list[str]:
        named = [argument.split("=")[1] for argument in self.arguments if argument.split("=")[0].endswith("data")]
        return named or ["toddler"]


def _nested(data: str, paper: float | None, rows: int) -> Experiment:
    return Experiment(data, data, paper, (f"data={data}", "evaluation=nested"), (25 + rows / 10, 15 + rows / 40))


def _external(data: str, rows: int) -> Experiment:
    arguments = (f"data={data}", "evaluation=external", "evaluation.data=polish")
    return Experiment(f"{data}_to_polish", f"{data} to polish", None, arguments, (8 + rows / 80, 4 + rows / 150))


def _ablation(name: str, title: str, paper: float | None, cost: float, *arguments: str) -> Experiment:
    alone = ("compare.pooled=false", "compare.site_alone=false", "compare.gso_elm=false")
    arguments = ("data=merged_toddler", "evaluation=nested", *alone, *arguments)
    return Experiment(name, title, paper, arguments, (10 + 100 * cost, 10 + 35 * cost))


def _elm(title: str, paper: float, variant: Variant, iterations: int | None = None) -> Experiment:
    arguments = ("evaluation=nested", "elm.repeats=1")
    budget = () if iterations is None else (f"elm.iterations={iterations}", "elm.patience=null")
    size = 0.3 + min(variant.rows or 1054, 5000) / 1500 + (variant.features or 0) / 80
    cost = size * (iterations or 20) / 20
    name = "elm_" + "".join(c if c.isalnum() else "_" for c in title.split(" (")[0])
    return Experiment(name, title, paper, (*arguments, *budget), (2 + 15 * cost, 2 + 5 * cost), variant)


MERGED_TODDLER = _nested("merged_toddler", 0.9861, 1560)
TABLES = {
    "alroh": [
        _nested("child", 0.9923, 292),
        _nested("toddler", 0.9936, 1054),
        _nested("saudi", 0.9928, 506),
        MERGED_TODDLER,
        _nested("merged", 0.9934, 1852),
    ],
    "polish": [_nested("polish", None, 252), _external("toddler", 1054), _external("saudi", 506)],
    "ablations": [
        MERGED_TODDLER,
        _ablation("no_dragonfly", "no Dragonfly", 0.965, 0.02, "search=none"),
        _ablation("no_lstm", "no LSTM", 0.958, 0.4, "model.lstm=false", "model.readout=last"),
        _ablation(
            "no_cnn", "no CNN", 0.942, 0.8, "model.conv_layers=0", "model.filters=8", "model.kernel=1", "model.pool=1"
        ),
        _ablation("no_federation", "no federation", 0.971, 2.2, "federation.clients=1"),
        _ablation("refined", "Dragonfly also refines the output weights", None, 1.05, "refine_output=true"),
    ],
    "gso_elm": [
        _elm("toddler", 0.9985, Variant()),
        *(_elm(f"{n} rows", paper, Variant(rows=n)) for n, paper in {100: 0.952, 500: 0.981, 1000: 0.992}.items()),
        *(_elm(f"{n} rows (synthetic)", paper, Variant(rows=n)) for n, paper in {5000: 0.995, 10000: 0.996}.items()),
        _elm("10 features", 0.924, Variant(features=10)),
        *(
            _elm(f"{n} features ({n - 16} synthetic)", paper, Variant(features=n))
            for n, paper in {30: 0.978, 50: 0.992, 100: 0.993, 200: 0.993}.items()
        ),
        *(
            _elm(f"{n} iterations", paper, Variant(), n)
            for n, paper in {10: 0.965, 30: 0.988, 50: 0.992, 100: 0.993, 200: 0.993}.items()
        ),
        *(
            _elm(f"{n} percent noise (synthetic)", paper, Variant(noise=n / 100))
            for n, paper in {5: 0.989, 10: 0.973, 15: 0.951, 20: 0.928, 25: 0.904}.items()
        ),
    ],
}
QUICK_ELM = ("elm.population=10", "elm.hidden=[20,40,60,80,100]")
QUICK_SEARCH = ("search.population=4", "search.iterations=3")
