"""Steps that change a finished submission, with no model beside it."""

import pandas as pd
import pytest
from forecasts import by_seed, save
from scipy.stats import norm

import mmkit


@pytest.fixture
def theirs(small):
    table = by_seed(small, 2016).table
    return save(mmkit.Forecast(table.assign(Pred=table.Pred.mask(table.index == 0, 1).round(6))))


def test_a_step_changes_only_its_own_rows(cli, small, small_folder, theirs):
    seeds = small["men"].field(2016).seeds
    line = {"Team": [seeds["W02"]], "Opponent": [seeds["W15"]], "Spread": [-11]}
    pd.DataFrame(line).to_csv("line.csv", index=False)
    given = ("--data", small_folder, "--model", theirs, "--post", "odds:file=line.csv,weight=1")
    cli("submit", *given, "--out", "out")

    before = mmkit.read_forecast(theirs)
    after = mmkit.read_forecast("out/submission.csv")
    assert (before.table.Pred != after.table.Pred).sum() == 1
    assert after.chance(2016, seeds["W02"], seeds["W15"]) == pytest.approx(norm.cdf(1), abs=1e-6)
    assert "byte for byte" in cli("submit", "--manifest", "out").stderr
    assert "84.1%" in cli("explain", seeds["W02"], seeds["W15"], *given).stdout


def test_several_files_are_averaged_in_log_odds(small, theirs):
    even = save(mmkit.Forecast(by_seed(small, 2016).table.assign(Pred=0.5)), name="even.csv")
    run = mmkit.forecast(2016, small, models=[{"file": str(theirs)}, {"file": str(even)}])
    expected = mmkit.blend([theirs, even]).forecast.table.Pred
    assert run.forecast.table.Pred[1:].tolist() == pytest.approx(expected[1:].tolist(), abs=2e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "all-pairs"}, "pairs have no forecast .* --format field"),
        ({"gender": "both"}, "Women 2016: there is no forecast"),
        ({"post": "temperature"}, "a finished submission has none"),
    ],
)
def test_what_a_file_alone_cannot_do_is_named(small, theirs, options, cause):
    with pytest.raises(mmkit.MmkitError, match=cause):
        mmkit.forecast(2016, small, models={"file": str(theirs)}, **options)
