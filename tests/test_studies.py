"""Every case study is certified, verified, cross-checked by simulation and compared with its expected results."""

import pytest
from helpers import run

import robustcheck
from robustcheck.models.loading import studies


@pytest.mark.parametrize("name", studies())
def test_study(name):
    assert robustcheck.expect(name) >= 1
    assert robustcheck.examples()[name]
    assert studies()[name].with_name("README.md").read_text(encoding="utf-8").startswith("# ")


def test_a_changed_model_fails_its_recorded_results(tmp_path):
    path = robustcheck.examples("cournot", tmp_path)
    assert run("expect", path, "--record").exit_code == 0
    assert run("expect", path, "--record").exit_code == 2
    path.write_text(path.read_text().replace("a = 20", "a = 20.000001"))
    done = run("expect", path, "--no-simulate")
    assert (done.exit_code, "margin.lower is 9000001/1000000, expected 9" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    "expectation", ["{ verdikt = 'robust' }", "{ players = [] }", "{ margin = { exact = 9.001 } }"]
)
def test_a_wrong_expectation_fails(tmp_path, expectation):
    path = tmp_path / "results.toml"
    path.write_text(f"[[check]]\nexpect = {expectation}")
    with pytest.raises(AssertionError, match="check 1"):
        robustcheck.expect("cournot", path, simulate=False)
