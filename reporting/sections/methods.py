"""A paper's methods, saying only what this run did."""

from data.presets import citations
from evaluation.findings import Validation
from evaluation.measures import FEWEST_AT_A_SITE, FEWEST_FOR_A_VERDICT
from evaluation.metrics import CHOSEN, Metrics
from reporting.answers import has_artificial_sites
from reporting.applied import searched_settings
from reporting.document import Block, Text
from reporting.wording import data_name, external_name, in_sentence, listed, named, number, percent

SEARCHES = {
    "dragonfly": "Dragonfly search",
    "dragonfly_mealpy": "mealpy’s Dragonfly search",
    "random": "random search",
    "tpe": "a tree-structured Parzen estimator",
}
STRATEGIES = {"fedavg": "FedAvg", "fedprox": "FedProx", "fedadam": "FedAdam"}
MOST_INPUTS_NAMED = 40


def _cited(name: str) -> str:
    return f" ({'; '.join(sources)})" if (sources := citations(name)) else ""


def _sites(metrics: Metrics) -> str:
    if deployment := metrics.deployment:
        sums = "masked sums" if deployment.masked else "sums"
        own = f" The results are for the rows of {deployment.own_site} alone." if deployment.own_site else ""
        return f"Records stayed at {len(deployment.sites)} sites, which sent only {sums} to a coordinator.{own}"
    sites = len(metrics.data.sites) - (metrics.evaluation.name == "external")
    if metrics.validation or sites < 2 or not (metrics.choices or metrics.searches):
        return f"The rows came from {sites:,} sites." * (sites > 1 and not has_artificial_sites(metrics))
    if has_artificial_sites(metrics):
        uneven = ", with uneven shares of each label" if metrics.data.partition == "dirichlet" else ""
        return f"A federation was simulated by dealing the rows at random to {sites:,} artificial sites{uneven}."
    return f"A federation of the data’s {sites:,} sites was simulated on one machine."


def _data(metrics: Metrics) -> list[str]:
    data, fields = metrics.data, [name for name, rows in metrics.data.missing.items() if rows != metrics.data.rows]
    outcome = (
        f"the questionnaire’s own cut-off ({data.label_cutoff})" if data.label_cutoff else named(data.label_meaning)
    )
    is_federated = metrics.deployment and not metrics.deployment.own_site
    source = "the participating sites" if is_federated else data_name(metrics) + _cited(data.name)
    sentences = [
        f"We analysed {data.rows:,} labelled rows from {source}, of which {data.positives:,} were positive.",
        f"The outcome was {outcome}.",
        f"The candidate inputs were {listed(fields)}."
        * (0 < len(fields) <= MOST_INPUTS_NAMED and not metrics.validation),
        _sites(metrics),
    ]
    external = metrics.characteristics.external.values() if metrics.characteristics else ()
    read = data.missing if metrics.validation else fields  # a model that was trained here omits an empty input
    if any(data.missing[name] != 0 for name in read) or any(own.missing for own in external):
        sentences.append(
            "Missing and impossible inputs were filled with the training rows’ mean or commonest category"
            + (", and a score with blank answers was prorated." if data.score_rule else ".")
        )
    if (follow_up := metrics.evaluation.follow_up or data.follow_up) and not follow_up.gap:
        sentences.append(
            "Not everyone was assessed, so except for fitting and calibration, each labelled row was weighted by "
            "the inverse of the share labelled at its score and site (Begg and Greenes’s correction)."
        )
    elif follow_up:
        sentences.append(
            f"Almost nobody was assessed among {follow_up.gap}, so no correction for follow-up could hold."
        )
    return sentences


def _design(metrics: Metrics) -> list[str]:
    evaluation, refit = metrics.evaluation, "The saved model was then made in the same way from all rows."
    share, external = metrics.settings.get("evaluation.test_share", 0), external_name(metrics)
    design = {
        "holdout": f"We set {percent(share)} of the rows aside for testing, stratified by site and label.",
        "nested": f"In {len(evaluation.splits)}-fold nested cross-validation, stratified by site and label, the whole "
        f"procedure was repeated without each fold and tested on it. {refit}",
        "leave_site_out": "In internal–external cross-validation, the whole procedure was repeated without each of "
        f"{len(evaluation.splits)} sites and tested on it. {refit}",
        "external": f"Models were trained on all rows and tested on {metrics.main.n:,} rows of another data set, "
        f"{external}{_cited(external)}.",
    }[evaluation.name]
    return [
        design,
        "One person’s rows stayed on one side of every split." * bool(metrics.data.people_with_several_rows),
        "Test rows played no part in preprocessing, tuning, calibration, thresholds or any choice of model.",
    ]


def _network(metrics: Metrics) -> list[str]:
    settings, searched = metrics.settings, [name.replace("_", " ") for name in searched_settings(metrics)]
    limited = settings.get("training.rows_per_round") or settings.get("training.max_local_steps")
    participation = settings["federation.participation"]
    sentences = [
        f"The network was trained by {STRATEGIES[settings['federation.strategy']]} for {settings['federation.rounds']} "
        f"rounds of {'at most ' * bool(limited)}{settings['federation.local_epochs']} local epochs"
        + (f", with {percent(participation)} of the sites in each round." if participation < 1 else ".")
    ]
    if searched:
        sentences.append(
            f"Its settings ({', '.join(searched)}) were chosen by {SEARCHES[settings['search.name']]}, with "
            f"{'up to ' * bool(settings.get('search.patience'))}{settings['search.iterations']} generations of "
            f"{settings['search.population']} candidates, for "
            f"the highest {settings['fitness.alpha']:g} × accuracy − {settings['fitness.beta']:g} × loss on the "
            "inner folds"
            + ("; candidates that trailed could be stopped early." if settings.get("search.stop_early") else ".")
        )
    if searched and (patience := settings.get("search.patience")):
        sentences.append(f"The search ended once {patience} generations in a row had brought no real gain.")
    if any(search.chosen.get("class_weights") for search in metrics.searches.values()):
        sentences.append("Where the network weighted the classes, the weighting was undone in its probabilities.")
    return sentences + ["Dragonfly search then refined its output weights."] * settings["refine_output"]


def _glowworm(metrics: Metrics) -> str:
    settings = metrics.settings
    balance = {"weights": " Its classes were balanced by weights.", "smote": " Its classes were balanced by SMOTE."}
    return (
        f"That search had {settings['elm.population']} glowworms and up to {settings['elm.iterations']} generations, "
        f"scored by {'AUC' if settings['elm.scoring'] == 'auc' else 'balanced accuracy'} in "
        f"{settings['elm.folds']}-fold cross-validation.{balance.get(settings['elm.balance'], '')}"
    )


def _threshold(metrics: Metrics) -> str:
    if wanted := metrics.evaluation.wanted_sensitivity:
        by_rule = metrics.data.score_rule and metrics.settings.get("threshold.sensitivity") is None
        aim = "the sensitivity that the questionnaire’s rule had there" if by_rule else f"{percent(wanted)} sensitivity"
        return f"Thresholds were set on the training rows for {aim}."
    risk = metrics.main.threshold
    return "" if risk is None else f"The saved model flags a risk of {percent(risk)} or more."


def _models(metrics: Metrics) -> list[str]:
    families = {name: own for name, own in metrics.models.items() if name != CHOSEN and own.method}
    federated = [own.method for own in families.values() if own.trained_on == "federation"]
    sentences = [*federated, *(_network(metrics) if metrics.searches else [])]
    sentences += [own.method for own in families.values() if own.trained_on != "federation"]
    sentences += [_glowworm(metrics)] if metrics.selection else []
    if metrics.searches or metrics.selection or any(choice.losses for choice in metrics.choices.values()):
        sentences.append("Probabilities were calibrated by Platt scaling on out-of-fold scores of the training rows.")
    sentences.append(_threshold(metrics))
    rivals = list(dict.fromkeys(name for choice in metrics.choices.values() for name in choice.losses))
    if len(rivals) > 1 and metrics.settings.get("deliver") == "best":
        sentences.append(
            f"The {in_sentence(rivals[0])} was kept unless another federated model had clearly less loss on "
            f"{metrics.settings['evaluation.inner_folds']} inner folds, and the test rows judged that choice."
        )
    refits = {"pooled": "on the pooled training rows", "site_alone": "at each site alone"}
    if places := [place for name, place in refits.items() if name in metrics.models]:
        sentences.append(f"For comparison, the fit was repeated {listed(places)}, with at most a small search.")
    if metrics.delivered:
        sentences.append(f"The saved model is {metrics.models[metrics.delivered].description}.")
    return list(filter(None, sentences))


def _validated(metrics: Metrics, validation: Validation) -> list[str]:
    sentences = [
        f"We tested a saved model, {metrics.main.description}, which had learned from {validation.training_rows:,} "
        f"{'synthetic ' * validation.trained_on_synthetic}rows"
        f"{' of this same file' * validation.trained_on_this_file}. It was applied unchanged.",
        _threshold(metrics),
    ]
    if validation.recalibration:
        slope, intercept = map(number, validation.recalibration)
        sentences.append(
            f"A copy was recalibrated on these rows by Platt scaling (new log-odds = {slope} × old + {intercept}), and "
            "its threshold was set again. It was judged by cross-validation, each row being scored by an adjustment "
            "made without that person. Adjusting keeps the order of the risks, and so the AUC."
        )
    return sentences


def _statistics(metrics: Metrics) -> list[str]:
    main, size = metrics.main, metrics.sample_size
    said = {
        "The 95% intervals are Wilson’s for proportions and DeLong’s for the AUC. They cover the sampling of test "
        "rows, not the chance in training.": main.auc is not None,
        "They count people, not rows.": main.auc is not None and metrics.data.people_with_several_rows,
        "Each AUC ranks only pairs of rows that one split’s model scored. The variance of a difference in "
        "AUC was doubled, since each split’s test rows train the other splits’ models.": (
            main.auc is not None and len(metrics.evaluation.splits) > 1 and metrics.choices
        ),
        f"The main comparison was the paired difference in AUC from the questionnaire’s score, called better or worse "
        f"if its interval excluded zero, given {FEWEST_FOR_A_VERDICT} people of each label.": metrics.verdict,
        f"Sensitivity and specificity were compared with those of the rule ({metrics.data.score_rule}) by Agresti and "
        "Min’s interval for paired proportions.": metrics.verdict,
        "Calibration was judged by its slope, its intercept and the observed/expected ratio.": main.calibration,
        "Clinical use was judged by net benefit.": "decision" in main.curves,
        f"Over sites with at least {FEWEST_AT_A_SITE} test rows of each label, "
        f"{'the logit of the AUC and ' * (main.auc is not None)}the log of that ratio were pooled with "
        "Paule and Mandel’s random effects and t intervals.": metrics.across_sites,
        "The sample’s size was checked afterwards against Riley’s criteria.": size and size.development,
        f"The software was fedscreen {metrics.versions.get('fedscreen', '')}".strip() + ".": True,
    }
    return [sentence for sentence, is_true in said.items() if is_true]


def methods(metrics: Metrics) -> list[Block]:
    """Paragraphs to adapt: the data, the design and models, and the statistics."""
    own = [_validated(metrics, metrics.validation)] if metrics.validation else [_design(metrics), _models(metrics)]
    paragraphs = (" ".join(filter(None, own)) for own in (_data(metrics), *own, _statistics(metrics)))
    return [Text(paragraph) for paragraph in paragraphs if paragraph]
