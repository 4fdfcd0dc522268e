import re


def test_the_library_examples_run(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    page = (request.config.rootpath / "docs/library.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["study"].name == "Fleet"
