"""Published scores and Kaggle's own samples."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import mmkit

EDITIONS = [
    ("2014", "2014", {"submission.csv": "sample_submission.csv"}),
    ("2015", "2015", {"submission.csv": "sample_submission_2015.csv"}),
    ("2016", "2016", {"submission.csv": "SampleSubmission.csv"}),
    ("2016-stage1", "2012-2015", {"submission.csv": "SampleSubmission.csv"}),
    (
        "2019",
        "2019",
        {
            "submission-men.csv": "SampleSubmissionStage2.csv",
            "submission-women.csv": "WSampleSubmissionStage2.csv",
        },
    ),
    (
        "2022",
        "2022",
        {
            "submission-men.csv": "MSampleSubmissionStage2.csv",
            "submission-women.csv": "WSampleSubmissionStage2.csv",
        },
    ),
    ("2026", "2026", {"submission.csv": "SampleSubmissionStage2.csv"}),
]


def sample(path, name):
    with zipfile.ZipFile(path) as archive:
        return pd.read_csv(io.BytesIO(archive.read(name)))


@pytest.mark.parametrize(
    ("edition", "season", "samples"), EDITIONS, ids=[row[0] for row in EDITIONS]
)
def test_each_edition_matches_its_sample(cli, real_data, edition, season, samples):
    archive = real_data / "kaggle" / f"{edition}.zip"
    printed = cli(
        "submit", "--season", season, "--data", archive, "--out", "out", "--trials", 2
    ).stdout
    assert printed.count("kaggle competitions submit -c ") == len(samples)
    for ours, theirs in samples.items():
        written, wanted = pd.read_csv(f"out/{ours}"), sample(archive, theirs)
        assert list(written) == list(wanted)
        assert written.iloc[:, 0].equals(wanted.iloc[:, 0])
        assert written.iloc[:, 1].std() > 0.2


def test_2024_matches_its_sample_in_columns_and_slots(real_data):
    archive = real_data / "kaggle" / "2024.zip"
    written, wanted = (
        pd.read_csv(mmkit.submit(2024, archive).files[0]),
        sample(archive, "sample_submission.csv"),
    )
    assert list(written) == list(wanted)
    first = written[written.Bracket == 1]
    assert (
        first[["Tournament", "Slot"]].to_numpy().tolist()
        == wanted[["Tournament", "Slot"]].to_numpy().tolist()
    )


@pytest.mark.parametrize("edition", ["2014", "2015", "2019", "2024"])
def test_an_unpacked_edition_is_the_same_data(real_data, edition):
    archive = real_data / "kaggle" / f"{edition}.zip"
    shutil.unpack_archive(archive, "data/inner")
    packed, unpacked = mmkit.load_data(archive), mmkit.load_data()
    assert [league.fingerprint for league in unpacked.leagues.values()] == [
        x.fingerprint for x in packed.leagues.values()
    ]


def test_the_default_recipe_meets_its_marks(kaggle, real_data):
    entry = mmkit.submit("2015-2024", kaggle, gender="both", format="field")
    assert entry.score.games == 1133
    assert entry.score.brier <= 0.1606
    assert entry.warnings == []
    assert mmkit.score(entry.files[0], kaggle, season=2016, gender="men").log_loss < 0.5613
    comparison = mmkit.backtest(
        "2015-2023", kaggle, files=[real_data / "peers/notebook-2015-2023.csv"]
    ).comparison
    notebook = "notebook-2015-2023"
    assert (len(comparison.games), round(comparison.losses[notebook].mean(), 4)) == (1007, 0.1663)
    assert (comparison.scores("Gender")["default"] < comparison.scores("Gender")[notebook]).all()


def test_deleting_the_future_changes_no_byte(real_data, kaggle):
    whole = mmkit.submit(2016, kaggle, gender="both").files[0].read_bytes()
    mmkit.clear_cache()

    def forget(name, table):
        if name == "ordinals" or "Season" not in table:
            return table
        return table[
            table.Season
            < 2016 + (name not in ("tourney_games", "tourney_box_scores", "secondary_games"))
        ]

    cut = mmkit.Dataset(
        "cut", {gender: league.edited(forget) for gender, league in kaggle.leagues.items()}
    )
    assert mmkit.submit(2016, cut, gender="both").files[0].read_bytes() == whole


def test_all_of_2015s_entries_are_scored(cli, real_data):
    printed = cli(
        "score",
        real_data / "field/entries-2015.zip",
        "--data",
        real_data / "kaggle/2016.zip",
        "--json",
    )
    losses = [file["log_loss"] for file in json.loads(printed.stdout)["files"]]
    assert (len(losses), round(min(losses), 6)) == (613, 0.438933)


def test_the_report_sets_the_score_beside_the_leaderboard(kaggle, real_data):
    entry = mmkit.submit(
        2016, kaggle, gender="both", leaderboard=real_data / "field/leaderboards-2014-2016.csv"
    )
    men = mmkit.score(entry.files[0], kaggle, gender="men")
    board = pd.read_csv(real_data / "field/leaderboards-2014-2016.csv").query("year == 2016")
    assert f"ranked No. {(board.score < men.log_loss).sum() + 1} among" in str(entry)
    assert "0.4813" in Path(entry.folder / "report.html").read_text()


def test_an_entry_brings_its_data_where_no_other_is_found(kaggle):
    entry = mmkit.submit(2016, kaggle, features="seed")
    assert mmkit.score(entry).brier == entry.score.brier
    assert f"Data: {kaggle.origin}" in str(mmkit.bracket(entry))
    with pytest.raises(mmkit.MmkitError, match="no real data here"):
        mmkit.score(entry.files[0])
