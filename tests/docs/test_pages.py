"""The code samples, links and generated tables of the README and the pages under docs/."""

import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks import tables
from spdlab import study

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for sample in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(sample, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_tables_match_the_stored_evidence(page):
    text = page.read_text()
    assert "<!-- table" in text
    assert tables.update_tables(text) == text


@pytest.mark.parametrize("dataset, subject", [("simulated", "3"), ("emg", "2")])
def test_stored_evidence_is_reproducible(dataset, subject):
    stored = study.evidence(dataset, "tangent").query(f"subject == '{subject}' and seed == 4")
    actual = study.sweep(dataset, [subject], stored.ratio.unique(), [4], model="tangent", n_jobs=1)
    np.testing.assert_allclose(actual.bias, stored.bias, atol=0.02)
    np.testing.assert_allclose(actual.balanced_accuracy, stored.balanced_accuracy, atol=0.011)
