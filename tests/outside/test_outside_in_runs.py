"""What a run does with an outside table: which seasons it trains on, and which it forecasts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outside_tables import KEY, ratings, said, save, without_results

import mmkit
from mmkit import MmkitError
from mmkit.outside import audit
from mmkit.outside.safe_tables import OutsideTable
from mmkit.recipes.schema import OutsideSpec, Step

POWER = ["Season", "Team", "Power"]
MODEL = {"features": "seed", "models": "logistic", "trials": 0}


@pytest.fixture(scope="module")
def men(simulated):
    return simulated["men"]


def forecast(table, data, season=2016, gender="men", allow_leaks=False, **keys):
    outside = {"name": "mine", "file": save(table), "gender": gender, **keys}
    return mmkit.forecast(
        season, data, gender=gender, outside=outside, allow_leaks=allow_leaks, **MODEL
    )


def columns_used(run):
    (fit,) = run.fits
    return [name.removeprefix("mine.") for name in fit.columns if name.startswith("mine.")]


def power_gaps(table, games, league):
    """TeamA's Power less TeamB's in each game, as a model that used this table would see it."""
    power = mmkit.read_outside(table, league).numbers.Power
    team_a = power.reindex(games.set_index(["Season", "TeamA"]).index)
    team_b = power.reindex(games.set_index(["Season", "TeamB"]).index)
    return team_a.to_numpy() - team_b.to_numpy()


def opened(table, data, method="replay"):
    """For what no run shows: the rows of teams and seasons that it does not learn from."""
    spec = OutsideSpec("mine", [save(table)], gender="men", decontaminate=Step(method))
    return OutsideTable(spec, data, mmkit.Registry(), allow_leaks=False)


def test_training_seasons_are_repaired_without_being_asked(simulated, men):
    table = ratings(men, clean=[2013, 2016], leaky=[2014, 2015, 2017])
    run = forecast(table, simulated)
    assert columns_used(run) == ["Power", "Rank"]
    assert said(run.notices, "clean in 2013, 2016; repaired by replay in 2014-2015")
    assert said(run.notices, "outcome in disguise: W")
    assert not said(run.warnings, "ratings.csv")

    games = run.training()
    learnt = games["mine.Power"].to_numpy()
    given = power_gaps(table, games, men)
    truth = power_gaps(ratings(men, [2013, 2014, 2015]), games, men)
    clean = (games.Season == 2013).to_numpy()
    assert set(games.Season) == {2013, 2014, 2015}
    assert learnt[clean] == pytest.approx(given[clean], abs=1e-9)
    assert np.linalg.norm(learnt - truth) < 0.3 * np.linalg.norm(given - truth)

    this_season = table.Power[table.Season == 2016].to_numpy()
    assert run.features()["mine.Power"].to_numpy() == pytest.approx(this_season, abs=1e-9)


def test_a_contaminated_target_and_a_named_outcome_are_refused(simulated, men):
    with pytest.raises(MmkitError, match="contaminated in 2016"):
        forecast(ratings(men, [2015], [2016]), simulated, columns="power")
    with pytest.raises(MmkitError, match="W is the outcome in disguise"):
        forecast(ratings(men, [2016], [2015]), simulated, columns=["Power", "w"])


@pytest.mark.parametrize("allow_leaks", [False, True])
def test_a_named_column_of_text_is_refused(simulated, men, allow_leaks):
    table = ratings(men, [2016]).assign(Coach="Smith")
    with pytest.raises(MmkitError, match="the column Coach holds text"):
        forecast(table, simulated, allow_leaks=allow_leaks, columns="Coach")


def test_a_doubtful_season_of_a_leaky_table_is_neither_trained_on_nor_forecast(simulated, men):
    table = ratings(men, [2017], [2014, 2015, 2016])[POWER]
    noise = 3 * (table.index * 7 % 5)
    table["Power"] += np.where(table.Season == 2015, noise, 0)

    run = forecast(table, simulated, 2017)
    assert said(run.notices, "left out as doubtful in 2015")
    assert set(run.training().Season) == {2014, 2016}
    with pytest.raises(MmkitError, match="may well be contaminated in 2015"):
        forecast(table, simulated, 2015)


@pytest.fixture(scope="module")
def before_2016s_tournament(men):
    return without_results(men, since=2016)


@pytest.mark.parametrize("method", ["replay", "model-1"])
def test_the_result_does_not_depend_on_the_targets_tournament_or_later(
    simulated, men, before_2016s_tournament, method, caplog
):
    table = ratings(men, [2016], [2014, 2015, 2017])
    table["New"] = table.Power.where(table.Season == 2017)
    whole = opened(table, simulated, method).for_season(2016, later=True)
    assert (whole.Power != table.Power)[table.Season == 2017].mean() > 0.9

    as_it_was = opened(table[table.Season <= 2016], before_2016s_tournament, method)
    then = as_it_was.for_season(2016, later=False)
    pd.testing.assert_frame_equal(whole[whole.Season <= 2016], then)
    assert "could not be audited for 2016" in caplog.text


def test_later_seasons_show_that_a_table_was_saved_after_the_tournament(
    men, before_2016s_tournament
):
    table = ratings(men, [2016, 2017], [2014, 2015])[POWER]
    with pytest.raises(MmkitError, match="may well be contaminated in 2016"):
        forecast(table, before_2016s_tournament)


def test_leaky_figures_need_asking_for_and_are_labelled(simulated, men):
    table = ratings(men, leaky=[2014, 2015, 2016])
    with pytest.raises(MmkitError, match="cannot go untreated"):
        forecast(table, simulated, decontaminate="none")

    run = forecast(table, simulated, allow_leaks=True, decontaminate="none")
    games = run.training()
    assert any(warning.startswith("LEAKY") for warning in run.warnings)
    assert columns_used(run) == ["Power", "Rank", "W"]
    assert games["mine.Power"].to_numpy() == pytest.approx(power_gaps(table, games, men))


def test_the_other_genders_ratings_do_not_pass_silently(simulated, men):
    table = ratings(men, [2014, 2015, 2016])
    with pytest.raises(MmkitError, match="follows the men's results"):
        forecast(table, simulated, gender="women")

    only_women = mmkit.Dataset("no men", {"women": simulated["women"]})
    assert said(forecast(table, only_women, gender="women").warnings, "other gender's")


def test_a_table_without_history_passes_less_its_round_column(simulated, men):
    table = ratings(men, [2016])[POWER]
    table["Round"] = table.Team.map(mmkit.FinishedSeason.of(men, 2016).rounds.rename(men.names))
    outside = opened(table, simulated)
    safe = outside.for_season(2016, later=False)
    assert list(safe) == [*KEY, "Power"]
    assert safe.Power.to_numpy() == pytest.approx(table.Power.to_numpy())
    assert outside.for_season(2015, later=False).empty


def test_a_backtest_reads_the_table_and_examines_each_season_once(simulated, men, monkeypatch):
    examined = []

    def examine(numbers, text, season):
        examined.append(season.snapshot.season)
        return []

    monkeypatch.setattr(audit, "examine", examine)
    outside = opened(ratings(men, [2014, 2015, 2016]), simulated)
    Path("ratings.csv").unlink()
    for target in (2016, 2015):
        assert outside.for_season(target, later=False).Season.max() == target
    assert examined == [2014, 2015, 2016]


def test_forecasts_and_decontaminate_keep_the_same_columns_for_the_same_reasons(simulated, men):
    table = ratings(men, [2016], [2014, 2015])
    table["Budget"] = np.random.default_rng(0).normal(size=len(table))
    run = forecast(table, simulated)
    repaired = mmkit.decontaminate("ratings.csv", data=simulated)
    assert columns_used(run) == ["Power", "Rank"]
    assert list(repaired.table) == [*KEY, "Power", "Rank", "RepairedByMmkit"]

    left_out = {notice for notice in run.notices if "left out as" in notice}
    assert len(left_out) == 2
    assert left_out <= set(repaired.notices)
