"""Everything listed here is promised for good. Entries may be added, but never changed or removed."""

import importlib
import inspect
import re
from functools import reduce
from importlib import metadata

import pandas as pd

import engine
from engine import cli
from engine.costs import Costs, cost_curve
from engine.fairness import gesd, group_rates
from engine.preferences import Elicitation
from engine.trials import Trial
from tests.cases import DOSES, PATIENT, past_doses

TUNING = "directions=None, units=None, noise_to_prior=None, max_depth=None, random_state=0"
PROMISED = {
    "costs.Costs": "(*, false_positive, false_negative, true_positive=0, true_negative=0)",
    "costs.Costs.threshold": "property",
    "costs.Costs.true_positive": "0",
    "costs.Costs.true_negative": "0",
    "costs.cost_curve": "(y_true, y_score, *, time=None, horizon=None, sample_weight=None, censoring_groups=None)",
    "costs.CostCurve.best": "(self, costs, *, capacity=None)",
    "costs.CostCurve": "not to be constructed",
    "errors.InputError": "ValueError",
    "errors.InputWarning": "UserWarning",
    "errors.StorageError": "RuntimeError",
    "fairness.gesd": "(predict, cases, *, groups, reference, ids=None, protected=(), categorical=(), recipe='adapted', "
    "explainers='batched', copies=10, random_state=0)",
    "fairness.group_rates": "(y_true, flagged, *, groups, sample_weight=None, ids=None)",
    "fairness.reconstruct": "(cases, decisions, counterfactuals=None, *, method='blend', in_differences=False, "
    "random_state=0)",
    "fairness.Surrogate": "not to be constructed",
    "fairness.Surrogate.fidelity": "property",
    "fairness.Surrogate.predict": "(self, cases)",
    "fairness.Surrogate.score": "(self, cases)",
    "preferences.Elicitation": f"(options, *, goal='both', model='hybrid', attributes=None, {TUNING})",
    "preferences.Elicitation.from_ranges": f"(ranges, *, goal='best', model='hybrid', {TUNING})",
    "preferences.Elicitation.ask": "(self)",
    "preferences.Elicitation.tell": "(self, first, second, answer, *, key=None)",
    "preferences.Elicitation.undo": "(self, *, key=None)",
    "preferences.Elicitation.ranking": "(self, *, follow_tree=False)",
    "preferences.Elicitation.score": "(self, options)",
    "preferences.Elicitation.answers": "property",
    "preferences.Elicitation.options": "property",
    "preferences.Elicitation.tree": "property",
    "study.create_study": "(name, *, storage=None, who=None)",
    "study.load_study": "(name, *, storage=None, who=None)",
    "study.Study": "not to be constructed",
    "study.Study.name": "property",
    "study.Study.start_elicitation": f"(self, name, options, *, goal=None, model='hybrid', attributes=None, {TUNING})",
    "study.Study.elicitation": "(self, name, *, participant='Facilitator')",
    "study.Study.add_choices": "(self, name, choices, *, respondent, chosen, attributes, task=None, wide=False, "
    "background=(), seconds=None)",
    "study.Study.choices": "(self, name)",
    "preferences.fit_choices": "(choices, *, respondent, task, chosen, attributes, background=(), seconds=None, "
    "directions=None, random_state=0)",
    "study.Study.room": "(self, name)",
    "study.Study.group_ranking": "(self, name)",
    "study.Study.start_trial": "(self, name, history, *, approval='', **protocol)",
    "study.Study.audit_trail": "property",
    "study.Study.trial": "(self, name, *, standard_of_care=None)",
    "trials.Trial": "(history, *, context, action, outcome, actions, standard_of_care, margin, objective=None, "
    "lower_is_better=(), alpha=0.1, planned=200, largest_step=1, target=None, worthwhile=0, stopping=None, "
    "aim='', eligibility='', method='adapted', random_state=0)",
    "trials.Trial.propose": "(self, case, *, key=None)",
    "trials.Trial.record": "(self, number, *, action, outcome=None, objective=None, unlisted=False, key=None)",
    "trials.Trial.correct": "(self, number, *, action=None, outcome=None, objective=None, unlisted=False, reason='')",
    "trials.Trial.mark_lost": "(self, number)",
    "trials.Trial.correct_case": "(self, number, changes, *, reason)",
    "trials.Trial.note_adverse_event": "(self, number, term, *, grade, serious=False, note='')",
    "trials.Trial.amend": "(self, *, reason, approval='', resume=False, **changes)",
    "trials.Trial.change_standard_care": "(self, *, reason, action=None, history=None)",
    "trials.Trial.stop": "(self, *, reason)",
    "trials.Trial.conclusion": "(self)",
    "trials.Trial.operating_characteristics": "(self, history, scenarios=None, *, runs=1000)",
    "trials.StoppingRules": "(for_harm=False, for_futility=False, grade=None)",
    "figures.harms_chart": "(state, outcome=None)",
    "figures.allocation_chart": "(state)",
    "trials.Trial.state": "property",
    "trials.Trial.log": "property",
    "trials.Trial.budget_left": "property",
    "trials.Trial.guarantee_holds": "property",
    "tables.read_table": "(path_or_binary_file, *, sheet=None, encoding=None, header_row=None, last_row=None, "
    "decimal=None, day_first=None, types=None, missing=None, merge_levels=None, hidden_columns=False, "
    "dictionary=None)",
    "report.write_report": "(study, path, *, names=False, analysis=None, trial=None, document=None, cut_off=None)",
    "costs.CostCurve.table": "property",
    "costs.CostCurve.auc": "property",
    "costs.CostCurve.cost": "(self, costs)",
    "fairness.Surrogate.tidp": "(self, cases, *, groups)",
    "fairness.Surrogate.tieo": "(self, cases, y_true, *, groups)",
    "preferences.Elicitation.scorecard": "(self)",
    "preferences.Elicitation.difference": "(self, first, second)",
    "study.Study.add_analysis": "(self, table_name, table, *, outcome, event=1, scores=(), lower_is_riskier=(), "
    "models=(), features=(), ids=None, time=None, horizon=None, competing=None, censoring_groups=None, weights=None, "
    "prevalence=None, steps=(), calibration='auto', test_share=0.25, random_state=0)",
    "study.Study.analysis": "(self, name=None)",
    "study.Study.shortlist": "property",
    "study.Study.policy": "(self, name)",
    "study.Study.adopt": "(self, name, *, who, why, conditions='', review=None)",
    "study.Study.adopted": "property",
    "study.Study.monitor": "(self, table_name, table, *, date=None, period_of=None, ids=None)",
    "study.Study.monitoring": "property",
    "validation.monitor": "(cases, *, baseline, outcome, score, date, threshold, period='quarter', groups=None)",
    "figures.control_chart": "(monitoring, measure='observed_expected', group='')",
    "study.Study.audit_decisions": "(self, name, log, *, decision, accepted=1, groups, features=(), ids=None, "
    "advice=None, in_differences=False, population=None)",
    "study.StudyAnalysis": "not to be constructed",
    "study.StudyAnalysis.name": "property",
    "study.StudyAnalysis.operating_point": "property",
    "study.StudyAnalysis.set_costs": "(self, costs, *, score=None, capacity=None, min_sensitivity=0)",
    "study.StudyAnalysis.explain_case": "(self, position, groups, *, random_state=0)",
    "study.StudyAnalysis.room": "property",
    "study.StudyAnalysis.validation": "(self, score=None)",
    "study.StudyAnalysis.subgroups": "(self, columns, *, cuts=None)",
    "study.StudyAnalysis.flow": "property",
    "study.StudyAnalysis.describe": "(self, *, characteristics=None, **background)",
    "study.StudyAnalysis.reject": "(self, *, who, why)",
    "validation.validate": "(y_true, y_score, *, time=None, horizon=None, sample_weight=None, prevalence=None, "
    "censoring_groups=None, ids=None)",
    "study.StudyAnalysis.test": "(self)",
    "study.StudyAnalysis.by_group": "(self, groups, *, reference=None)",
    "study.StudyAnalysis.audit_explanations": "(self, groups, *, random_state=0)",
    "study.StudyAnalysis.search": "(self, groups, *, features=(), gap='Parity gap', published=False, "
    "slack=0.03, population=12, generations=5, "
    "random_state=0)",
    "study.StudyAnalysis.save_policy": "(self, name, *, who, why='')",
    "study.SavedPolicy": "not to be constructed",
    "study.SavedPolicy.name": "property",
    "study.SavedPolicy.rule": "property",
    "study.SavedPolicy.apply": "(self, table)",
    "study.SavedPolicy.check": "(self, table, *, prevalence=None)",
    "study.Search": "not to be constructed",
    "study.Search.result": "property",
    "study.Search.front": "property",
    "study.Search.table": "property",
    "study.Search.test": "(self)",
    "study.Search.pick": "(self, weights=None, *, may_use_groups=True)",
    "study.Search.save_policy": "(self, candidate, name, *, who, why='')",
}


def described(thing):
    if isinstance(thing, property):
        return "property"
    if not callable(thing):
        return repr(thing)
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return thing.__base__.__name__
    parameters = inspect.signature(thing).parameters.values()
    if parameters and all(parameter.name.startswith("_") for parameter in parameters):
        return "not to be constructed"
    return str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


def test_the_library_offers_what_is_promised():
    offered = {}
    for path in PROMISED:
        package, *names = path.split(".")
        module = importlib.import_module(f"engine.{package}")
        assert names[0] in module.__all__
        offered[path] = described(reduce(getattr, names, module))
    assert offered == PROMISED
    assert engine.__version__ == metadata.version("weighpoint")


def test_a_promised_class_has_no_member_that_is_not_promised():
    for path in {path.rpartition(".")[0] for path in PROMISED if path.count(".") == 2}:
        package, name = path.split(".")
        members = vars(getattr(importlib.import_module(f"engine.{package}"), name))
        assert {f"{path}.{member}" for member in members if not member.startswith("_")} <= set(PROMISED)


def test_the_results_have_the_promised_columns():
    options = pd.DataFrame({"x": [1, 2]})
    elicitation = Elicitation(options)
    scores = ["rank", "value", "value_low", "value_high"]
    assert list(elicitation.answers) == ["first", "second", "answer"]
    assert list(elicitation.score(options)) == scores
    assert list(elicitation.ranking()) == [*scores, "rank_low", "rank_high", "comparisons"]
    assert [name for name in dir(elicitation.tree) if not name.startswith("_")] == []


def test_a_cut_has_the_promised_fields():
    cut = cost_curve([0, 1], [0.1, 0.9]).best(Costs(false_positive=1, false_negative=1))
    assert vars(cut) == {"threshold": 0.9, "cost": 0, "flagged": 1}


def test_the_command_has_the_promised_flags():
    flags = re.findall(r"--[\w-]+", cli._parser().format_usage())
    assert flags == ["--port", "--host", "--storage", "--no-browser", "--cluster", "--public-url", "--allow"]
    for command in ("report s --output f --names", "export s --output f --no-names", "import f --name s"):
        assert cli._parser().parse_args([*command.split(), "--storage", "url"]).storage == "url"


def with_intervals(*names):
    return [name + end for name in names for end in ("", "_low", "_high")]


def test_the_fairness_results_have_the_promised_fields():
    rates = [
        "flag_rate",
        "true_positive_rate",
        "false_positive_rate",
        "positive_predictive_value",
        "negative_predictive_value",
        "prevalence",
    ]
    assert list(group_rates(None, [1], groups=["a"])) == ["n", "flagged", "events", *with_intervals(*rates)]
    cases = pd.DataFrame({"x": range(60)})
    audit = gesd(lambda rows: rows["x"] / 60, cases, groups=[0, 1] * 30, reference=cases)
    assert list(vars(audit)) == ["value", "p_value", "by_group", "by_explainer"]
    assert list(audit.by_group) == ["n", *with_intervals("stability", "gap"), "blank_share"]
    assert (list(audit.by_explainer), list(audit.by_explainer.index)) == (
        ["value", "p_value"],
        ["combined", "SHAP", "LIME"],
    )


def test_a_trials_results_have_the_promised_fields():
    trial = Trial(past_doses(), **DOSES)
    assert list(vars(trial.propose(PATIENT))) == ["number", "action", "reason"]
    assert list(trial.log.reset_index()) == [
        "number",
        "standard_of_care",
        "recommended",
        "action",
        "status",
        "reason",
        "comfort",
        "effect",
    ]
