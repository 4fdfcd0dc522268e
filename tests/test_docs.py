import re
import runpy

import docx
import pytest

from benchmarks.output import PAGE, names_in, with_figures


def test_the_library_examples_run(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    page = (request.config.rootpath / "docs/library.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["study"].name == "Fleet"


def test_every_benchmark_has_a_place_in_the_manual_that_can_be_rewritten(request):
    page, modules = PAGE.read_text(encoding="utf-8"), (request.config.rootpath / "benchmarks").glob("*.py")
    assert set(names_in(page)) == {
        path.stem for path in modules if "\ndef main() -> None" in path.read_text(encoding="utf-8")
    }
    rewritten = with_figures(page, "reading", "New figures")
    assert (names_in(rewritten), rewritten.count("New figures"), "pandas.read_csv" in rewritten) == (
        names_in(page),
        1,
        False,
    )


def test_the_manuals_links_and_pictures_exist(request):
    root = request.config.rootpath
    for page in (root / "README.md", *root.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize("name", ["evaluate_a_model", "elicit_preferences", "run_a_trial"])
def test_each_example_ends_in_a_report_of_its_study(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = runpy.run_path(request.config.rootpath / f"examples/{name}.py")["study"]
    (report,) = tmp_path.glob("report.*")
    is_word = report.suffix == ".docx"
    assert study.name in (docx.Document(report).paragraphs[0].text if is_word else report.read_text(encoding="utf-8"))
