import os
import pickle
import zipfile
from dataclasses import replace
from io import BytesIO

import pandas as pd
import pytest
import sklearn
import skops.io
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from engine.analyses.groups import GesdConfig, LogConfig
from engine.analyses.thresholds import Outcome, ScoreColumn
from engine.errors import InputError, InputWarning
from engine.fairness import Grouping
from engine.models import OutsideModel, PickleError, checked_types
from engine.study import Auditing, Scoring, create_study
from engine.tables import read_table
from tests.cases import FEATURES, SEPSIS, analysed, as_table, settings


def fitted(ward, classifier):
    steps = make_column_transformer((OneHotEncoder(), make_column_selector("unit")), remainder=SimpleImputer())
    return make_pipeline(steps, classifier).fit(ward[list(FEATURES)], ward["sepsis"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "classifier",
    [
        RandomForestClassifier(3),
        GradientBoostingClassifier(n_estimators=3),
        HistGradientBoostingClassifier(max_iter=3),
        MLPClassifier(max_iter=2),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_the_usual_models_give_their_own_risks_on_a_retyped_table(ward, classifier):
    model = fitted(ward, classifier)
    opened = OutsideModel.load(skops.io.dumps(model))
    assert opened.risks(ward.rename(columns=str.title), 1) == pytest.approx(
        model.predict_proba(ward[list(FEATURES)])[:, 1]
    )
    assert [opened.event_class(events) for events in (["Yes"], ["no"])] == [1, 0]
    with pytest.raises(InputError, match="its first, “no”, or its second, “yes”"):
        opened.event_class(["1"])


def test_what_could_run_code_is_refused_unopened():
    with pytest.raises(PickleError):
        checked_types(pickle.dumps(LogisticRegression()))
    for function, cause in ((print, "builtins.print"), (LogisticRegression().fit, "method")):
        with pytest.raises(InputError, match=cause):
            checked_types(skops.io.dumps(FunctionTransformer(function)))
    with zipfile.ZipFile(content := BytesIO(), "w") as archive:
        archive.writestr("other", "")
    for damaged in (b"", b"a,b", content.getvalue()):
        with pytest.raises(InputError, match="damaged"):
            checked_types(damaged)


def test_a_model_that_does_not_fit_is_named(ward):
    with pytest.raises(InputError, match="classifier of two classes"):
        OutsideModel.load(skops.io.dumps(LogisticRegression().fit(ward[["risk"]], ward["unit"])))
    with pytest.raises(InputError, match="“unit” mostly holds “me”"):
        OutsideModel.load(skops.io.dumps(fitted(ward, RandomForestClassifier(1)))).check_spellings(
            as_table(ward.assign(unit="me"))
        )
    nameless = skops.io.dumps(LogisticRegression().fit(ward[["age", "bill"]].to_numpy(), ward["sepsis"]))
    with pytest.raises(InputError, match="List its 2 columns"):
        OutsideModel.load(nameless)
    for columns, cause in ((["age", "weight"], "lacks “weight”"), (["age", "lactate"], "does not fit this table.*NaN")):
        with pytest.raises(InputError, match=cause):
            OutsideModel.load(nameless, columns).risks(ward, 1)


def test_an_uploaded_model_is_audited_only_while_it_gives_its_stored_risks(ward, no_workers, monkeypatch):
    contents, model = create_study("s").store, fitted(ward, LogisticRegression(max_iter=500))
    config = LogConfig(
        Outcome("sepsis", SEPSIS.others, SEPSIS.events),
        model=contents.logs.store_model("m.skops", skops.io.dumps(model)),
    )
    contents.jobs.start(Scoring(contents.add_table("ward", as_table(ward)), config))
    (log,) = contents.logs.listings
    assert contents.table(log.table).frame["Model's risk"].tolist() == pytest.approx(
        model.predict_proba(ward[list(FEATURES)])[:, 0]
    )

    settings = GesdConfig(Grouping(("sex",)), rows_per_group=10)
    first = contents.jobs.start(Auditing(log.id, None, settings))
    risks = OutsideModel.risks
    monkeypatch.setattr(OutsideModel, "risks", lambda *given, **more: 0.99 * risks(*given, **more))
    second = contents.jobs.start(Auditing(log.id, None, replace(settings, random_state=1)))
    assert "no longer gives the risks" in contents.jobs.get(second.id).message
    assert contents.jobs.result(contents.jobs.get(first.id)).groups == ["female", "male"]
    contents.logs.delete(log.id)
    assert not contents.jobs.of(Auditing, log.id)


@pytest.mark.parametrize(
    "cells",
    [
        [" a", " b", " c"],
        ["True", "False", ""],
        ["None", "a", "b"],
        ["?", "a", "b"],
        ["01", "02", "03"],
        ["1", "2", "7"],
    ],
    ids=str,
)
def test_a_model_trained_on_what_pandas_read_gets_the_same_cells(cells):
    content = ("x,kind\n" + "".join(f"{row % 5},{cells[row % 3]}\n" for row in range(90))).encode()
    theirs = pd.read_csv(BytesIO(content))
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), [1]), remainder="passthrough")
    model = Pipeline([("nothing", "passthrough"), ("encoding", steps), ("model", LogisticRegression())]).fit(
        theirs, theirs.index % 3 == 0
    )
    opened, ours = OutsideModel.load(skops.io.dumps(model)), read_table(BytesIO(content))
    opened.check_spellings(as_table(ours))
    assert opened.risks(ours, 1) == pytest.approx(model.predict_proba(theirs)[:, 1])
    assert list(opened.levels) == ["kind"]


def test_spellings_that_only_the_model_tells_apart_are_pointed_out():
    theirs = pd.DataFrame({"kind": ["Yes", "yes", "no"] * 9})
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(theirs, theirs["kind"] == "yes")
    opened = OutsideModel.load(skops.io.dumps(model))
    with pytest.raises(InputError, match="tells “Yes” and “yes” apart"):
        opened.check_spellings(as_table(theirs.replace("Yes", "yes")))
    assert opened.risks(theirs, 1) == pytest.approx(model.predict_proba(theirs)[:, 1])


def test_a_model_of_another_version_that_fails_names_both_versions(ward, monkeypatch):
    content = skops.io.dumps(fitted(ward, LogisticRegression()))
    monkeypatch.setattr(skops.io, "loads", lambda *_, **__: 1 / 0)
    monkeypatch.setattr("importlib.metadata.version", lambda _: "0.1")
    with pytest.raises(
        InputError, match=rf"saved with scikit-learn {sklearn.__version__}, and cannot be opened with 0\.1"
    ):
        OutsideModel.load(content)


def as_onnx(ward, **options):
    from skl2onnx import to_onnx

    cases = ward[["age", "unit"]].astype({"age": "float32", "unit": object})
    steps = make_column_transformer((OneHotEncoder(), ["unit"]), ("passthrough", ["age"]))
    model = make_pipeline(steps, LogisticRegression()).fit(cases, ward["sepsis"])
    return to_onnx(model, cases[:1], options=options or None), model.predict_proba(cases)[:, 1]


@pytest.mark.parametrize("options", [{}, {"zipmap": False}])
def test_an_onnx_model_gives_its_own_risks_on_a_retyped_table(ward, options):
    graph, risks = as_onnx(ward, **options)
    opened = OutsideModel.load(graph.SerializeToString())
    retyped = ward.assign(unit=ward["unit"].str.upper()).rename(columns=str.title)
    assert opened.risks(retyped, opened.event_class(["Yes"])) == pytest.approx(risks, abs=1e-5)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    with pytest.raises(InputError, match="mostly holds"):
        opened.check_spellings(as_table(ward.assign(unit="me")))


def test_an_onnx_model_that_names_other_files_or_foreign_operators_is_refused(ward):
    graph = as_onnx(ward)[0]
    weights = graph.graph.initializer.add(name="outside", data_location=1)
    weights.external_data.add(key="location", value="weights.bin")
    with pytest.raises(InputError, match="other files"):
        checked_types(graph.SerializeToString())
    graph = as_onnx(ward)[0]
    graph.graph.node[0].domain = "com.example"
    with pytest.raises(InputError, match="does not run"):
        checked_types(graph.SerializeToString())
    with pytest.raises(InputError, match="damaged"):
        checked_types(graph.SerializeToString()[:200])


def test_a_policy_on_an_onnx_model_scores_a_new_table_by_itself(ward, no_workers):
    (graph, risks), study = as_onnx(ward), create_study("s")
    store, file = study.store, study.store.logs.store_model("model.onnx", graph.SerializeToString())
    store.jobs.wait_for(Scoring(store.add_table("ward", as_table(ward)), LogConfig(SEPSIS, model=file)))
    log = store.logs.listings[0]
    store.analyses.add(analysed(store.table(log.table).frame, log.config.score), log.table, settings())
    policy = study.analysis().save_policy("Theirs", who="A")
    assert policy.apply(ward[["age", "unit"]])["Risk"].to_numpy() == pytest.approx(risks, abs=1e-5)
    with pytest.warns(InputWarning, match="“age” is .* far outside"):
        assert set(policy.apply(ward[["unit"]].assign(age=1000 * ward["age"]))["Decision"]) == {"not decided"}
    with pytest.raises(InputError, match="still needed by the policy “Theirs”"):
        store.delete_log(log.id)

    store.analyses.add(analysed(store.table(log.table).frame, ScoreColumn("risk")), log.table, settings())
    assert set(study.analysis().save_policy("Ours", who="A").apply(ward[["risk"]])["Decision"]) == {"flag", "pass"}
