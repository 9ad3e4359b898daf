"""Earlier entries can be listed and made again, whatever has become of their inputs."""

import hashlib
import json
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from msgspec.structs import replace

import mmkit

STORED = Path(__file__).parents[1] / "stored"
SAME = "Reproduced byte for byte."
QUICK = {"features": "seed", "models": "ridge", "trials": 0}
PLUGIN = """
from pathlib import Path
import pandas as pd
import mmkit
import entry_neighbour

BESIDE = Path(__file__).with_name("beside.txt")

def bonus(snapshot, table_file):
    print("a plugin's chatter")
    files = [table_file, "unnamed.txt", BESIDE]
    step = entry_neighbour.STEP + sum(int(Path(file).read_text()) for file in files)
    return pd.Series(snapshot.teams % step, snapshot.teams)

@mmkit.hookimpl
def mmkit_features():
    return [mmkit.Feature("bonus", bonus, reads=["unnamed.txt", BESIDE])]
"""


@pytest.fixture
def submit(small):
    return partial(mmkit.submit, 2016, small, out="out", **QUICK)


@pytest.fixture
def adjust(small):
    def step(points, file="a.csv"):
        Path(file).parent.mkdir(exist_ok=True)
        team = small["men"].field(2016).teams[0]
        Path(file).write_text(f"Season,Team,Points\n2016,{team},{points}\n")
        return {"name": "adjust", "file": file}

    return step


def files_of(folder):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {path: Path(folder, path).read_bytes() for path in paths if path.parts[0] != "earlier"}


def move_to(folder, monkeypatch):
    Path(folder).mkdir()
    monkeypatch.chdir(folder)


def test_a_replaced_entry_is_kept_whole_listed_and_reproduced(cli, submit, adjust, small):
    submit(post=adjust(-3))
    first = files_of("out")
    submit(post=adjust(-3))
    assert len(mmkit.entries("out").table) == 1
    submit(post=adjust(5, "b.csv"))
    latest, earlier = json.loads(cli("entries", "out", "--json").stdout)["entries"]
    assert (latest["folder"], latest["state"], latest["inputs"]) == ("out", "latest", "b.csv")
    assert (earlier["state"], earlier["inputs"], earlier["post"]) == ("earlier", "a.csv", "adjust")
    assert files_of(earlier["folder"]) == first
    (only_input,) = Path("out/inputs").iterdir()
    assert [path.name for path in only_input.iterdir()] == ["b.csv"]

    adjust(9)
    again = mmkit.reproduce(earlier["folder"], small)
    assert again.files[0].read_bytes() == first[Path("submission.csv")]
    Path("a.csv").unlink()
    assert SAME in mmkit.reproduce(again.folder, small, out="third").notices


def test_the_users_own_files_in_the_folder_are_kept_or_left(cli, submit):
    own = {"submission.csv": "mine", "manifest.json": "[1]", "notes.txt": "left alone"}
    Path("out").mkdir()
    for name, text in own.items():
        Path("out", name).write_text(text)
    submit()
    (kept,) = Path("out/earlier").iterdir()
    assert {path.name: path.read_text() for path in [*kept.iterdir(), Path("out/notes.txt")]} == own
    Path("out/submission.csv").write_text("ID,Pred\n")
    states = sorted(mmkit.entries("out").table.state)
    assert states == ["earlier manifest.json, submission.csv", "latest, edited"]
    assert "submit --manifest out" in cli("entries", "out").stdout


@pytest.mark.parametrize("form", ["absolute", "link", "above", "columns", "frame"])
def test_an_entry_reproduces_from_elsewhere_once_its_file_is_gone(
    submit, adjust, small, monkeypatch, form
):
    file = Path(adjust(-4, "tables/a.csv")["file"]).absolute()
    move_to("work", monkeypatch)
    Path("link.csv").symlink_to(file)
    named = {
        "absolute": str(file),
        "link": "link.csv",
        "above": "../tables/a.csv",
        "frame": pd.read_csv(file),
    }
    entry = submit(post={"name": "adjust", "file": named.get(form, f"{file}@Points=3")})
    move_to("../elsewhere", monkeypatch)
    shutil.move(Path("../work", entry.folder), "entry")
    for gone in ("../tables", "../work"):
        shutil.rmtree(gone)
    assert SAME in mmkit.reproduce("entry/manifest.json", small).notices
    shutil.rmtree("entry/inputs")
    with pytest.raises(mmkit.MmkitError, match=r"needs .*\.csv"):
        mmkit.reproduce("entry/manifest.json", small)


def test_a_plugin_is_kept_with_all_that_it_declares(cli, small_folder):
    files = {
        "code/mine.py": PLUGIN,
        "code/entry_neighbour.py": "STEP = 2",
        "code/beside.txt": "1",
        "unnamed.txt": "3",
        "named.txt": "5",
    }
    Path("code").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    options = "--plugin code/mine.py --feature bonus:table_file=named.txt --model ridge --trials 0"
    cli("submit", "--data", small_folder, *options.split(), "--out", "out")
    copies = [path.read_text() for path in Path("out/inputs").glob("*/*")]
    assert sorted(copies) == sorted(files.values())

    shutil.rmtree("code")
    Path("named.txt").write_text("40")
    Path("unnamed.txt").unlink()
    working_folder = Path.cwd()
    assert SAME in cli("submit", "--manifest", "out/manifest.json").stderr
    assert Path.cwd() == working_folder


def test_data_in_the_working_folder_is_not_copied_and_allows_a_second_run(small_folder, adjust):
    shutil.copytree(small_folder, ".", dirs_exist_ok=True)
    for points in (1, 2):
        entry = mmkit.submit(2016, ".", post=adjust(points), **QUICK)
    assert list(entry.manifest.inputs.files) == ["a.csv"]
    assert mmkit.entries().table.state.tolist() == ["latest", "earlier"]


def test_joined_data_is_found_again_from_another_folder(small_folder, monkeypatch):
    shutil.copytree(small_folder, "men", ignore=shutil.ignore_patterns("W*"))
    not_womens = shutil.ignore_patterns("M*", "Cities*", "Conferences*")
    shutil.copytree(small_folder, "women", ignore=not_womens)
    mmkit.submit(2016, ["men", "women"], gender="both", out="out", **QUICK)
    move_to("elsewhere", monkeypatch)
    assert SAME in mmkit.reproduce("../out").notices
    with pytest.raises(mmkit.MmkitError, match="one of this run's inputs"):
        mmkit.reproduce("../out", out="../out")


def test_a_typed_field_is_kept_like_a_recipes_file(small, small_folder):
    teams = small["men"].snapshot(2016).teams[:64]
    regions = ["East", "West", "South", "Midwest"] * 16
    field = pd.DataFrame({"Region": regions, "Seed": sorted([*range(1, 17)] * 4), "Team": teams})
    field.to_csv("field.csv", index=False)
    mmkit.submit(2016, [small_folder, "field.csv"], out="out", **QUICK)
    field.assign(Team=teams[::-1]).to_csv("field.csv", index=False)
    assert SAME in mmkit.reproduce("out").notices


def test_a_manifest_of_format_1_is_listed_and_kept_with_its_submission(submit):
    Path("out").mkdir()
    shutil.copy(STORED / "manifest.json", "out")
    Path("out/submission.csv").write_text("ID,Pred\n")
    before = files_of("out")
    submit()
    kept = mmkit.entries("out").table.iloc[1]
    assert (kept.season, kept.post, files_of(kept.folder)) == ("2007", "fence", before)


def early_entry():
    return mmkit.submit(2016, gender="men", out="early", **QUICK)


def test_an_entry_outlives_new_data_copied_over_its_own(small_folder, tmp_path, monkeypatch):
    shutil.copytree(small_folder, "march")
    Path("march/MNCAATourneySeeds.csv").write_text("Season,Seed,TeamID\n")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir("work")
    shutil.make_archive("data/kaggle", "zip", small_folder)
    early_entry()
    early_entry()
    assert len(list(Path(".mmkit/kept").iterdir())) == 1
    shutil.make_archive("data/kaggle", "zip", "../march")
    monkeypatch.chdir(tmp_path)
    assert SAME in mmkit.reproduce("work/early").notices
    monkeypatch.chdir(Path("work").rename("moved"))
    assert SAME in mmkit.reproduce("early", out="again").notices
    assert SAME in mmkit.reproduce("again").notices


def test_tables_that_the_first_release_did_not_read_are_no_change_of_data(small_folder):
    unread = shutil.ignore_patterns("Conferences.csv", "*TourneyTeams*", "*RoundSlots*")
    shutil.copytree(small_folder, "data", ignore=unread)
    old = replace(early_entry().manifest, format=1)
    Path("data/Conferences.csv").write_text("ConfAbbrev,Description\na,A\n")
    assert old.fits_data(mmkit.load_data())
    assert not replace(old, format=2).fits_data(mmkit.load_data())
    Path("data/MNCAATourneySeeds.csv").write_text("Season,Seed,TeamID\n")
    assert not old.fits_data(mmkit.load_data())


def test_a_dataframe_is_not_taken_for_a_file_edited_during_the_run(submit, adjust):
    entry = submit(post=[{"name": "adjust", "file": pd.read_csv(adjust(3)["file"])}])
    assert not [warning for warning in entry.warnings if "changed" in warning]


def test_named_columns_go_through_a_recipe_and_its_manifest(cli, small_folder, small):
    Path("a.csv").write_text(f"Season,Side,Bump\n2016,{small['men'].field(2016).teams[0]},3\n")
    file = "a.csv@Team=Side@Points=Bump"
    quick = 'trials = 0\nfeatures = ["seed"]\nmodels = ["ridge"]\n'
    Path("plain.toml").write_text(quick)
    Path("mine.toml").write_text(f'{quick}post = [{{ name = "adjust", file = "{file}" }}]')
    command = ("submit", "--data", small_folder, "--recipe")
    cli(*command, "mine.toml", "--out", "first")
    cli(*command, "plain.toml", "--out", "second", "--post", f"adjust:file={file}")
    assert Path("first/submission.csv").read_bytes() == Path("second/submission.csv").read_bytes()
    Path("a.csv").unlink()
    assert SAME in mmkit.reproduce("first").notices


def test_gambles_are_listed_by_their_checksums(submit, small):
    entry = submit()
    checksums = []
    for seed in (1, 2):
        mmkit.gamble(entry.files[0], small, entries=20, effort=0.01, seed=seed, out="out/bold.csv")
        checksums.append(hashlib.sha256(Path("out/bold.csv").read_bytes()).hexdigest()[:8])

    listed = mmkit.entries("out")
    assert listed.table.state.tolist() == ["latest", "earlier", "latest"]
    assert listed.table.mark.head(2).tolist() == checksums[::-1]
    assert "mmkit gamble --manifest out/bold.manifest.json" in str(listed)
    with pytest.raises(mmkit.MmkitError, match="gamble --manifest"):
        mmkit.reproduce(listed.table.folder[0])
    with pytest.raises(mmkit.MmkitError, match="submit --manifest"):
        mmkit.reproduce_gamble(entry.manifest_file)


def test_kept_data_takes_the_space_only_of_what_has_changed(small_folder):
    shutil.copytree(small_folder, "data")
    for name in ("One", "Two"):
        Path("data/Conferences.csv").write_text(f"ConfAbbrev,Description\na,{name}\n")
        early_entry()
    kept = Path(".mmkit/kept").glob("*/data/Conferences.csv")
    assert sorted(path.read_text().split()[1] for path in kept) == ["a,One", "a,Two"]  # of one size
    first, second = Path(".mmkit/kept").glob("*/data/MTeams.csv")
    assert first.samefile(second)
    assert not first.samefile("data/MTeams.csv")


def test_a_past_seasons_entry_keeps_a_download(small_folder):
    shutil.make_archive(".mmkit/kaggle", "zip", small_folder)
    entry = mmkit.submit(2015, gender="men", **QUICK)
    Path(".mmkit/kaggle.zip").write_text("edited in place")
    assert SAME in mmkit.reproduce(entry.folder).notices


def test_a_plugin_file_is_run_once(small_folder, capsys):
    shutil.copytree(small_folder, "data")
    Path("data/notes.txt").write_text("a file that a source might claim")
    hook = "import mmkit\nprint('loaded')\n@mmkit.hookimpl\ndef mmkit_features():\n    return []\n"
    Path("mine.py").write_text(hook)
    entry = mmkit.submit(2016, plugins="mine.py", jobs=1, **QUICK)
    assert capsys.readouterr().out.count("loaded") == 1
    assert list(entry.manifest.inputs.files) == ["mine.py"]


def test_messages_do_not_show_where_a_data_frame_is_saved(submit):
    table = pd.DataFrame({"Season": [2016], "Gender": ["men"], "Team": ["Nowhere"], "Points": [1]})
    with pytest.raises(mmkit.MmkitError, match="the DataFrame, row 2"):
        submit(post={"name": "adjust", "file": table})


def test_an_entry_and_its_run_go_where_a_submission_does(small_folder, submit):
    entry = submit()
    for given in (entry, entry.run):
        difference = mmkit.compare(given, entry.files[0], small_folder).difference
        assert difference == pytest.approx(0, abs=1e-6)
        assert mmkit.score(given, small_folder).brier == pytest.approx(entry.score.brier, abs=1e-6)
    assert mmkit.blend([entry, entry.run]).members["name"][0] == str(entry.folder)


def test_an_entry_of_the_second_release_is_made_again_from_its_copies(submit, small):
    """Its plugin opens three files that it does not declare, which add up to 9."""
    again = mmkit.reproduce(STORED / "entry-1413349", small, out="again")
    bonus = mmkit.Feature("bonus", lambda snapshot: pd.Series(snapshot.teams % 9, snapshot.teams))
    changes = pd.DataFrame({"Season": 2016, "Team": [50055, 50008], "Points": [-3, -2]})
    steps = [{"name": "adjust", "file": changes[:1]}, {"name": "adjust", "file": changes[1:]}]
    afresh = submit(features=["seed", "bonus"], post=steps, plugins=bonus)
    assert again.files[0].read_bytes() == afresh.files[0].read_bytes()
    assert files_of("again/inputs") == files_of(STORED / "entry-1413349/inputs")

    # A script finds each key where it was.
    before = json.loads((STORED / "entry-1413349/manifest.json").read_text())
    after = json.loads(again.manifest_file.read_text())
    assert (before["format"], after["format"]) == (2, 3)
    assert before.keys() <= after.keys()


def test_a_spoilt_copy_gives_way_to_the_original_and_is_named_without_it(submit, adjust, small):
    submit(post=adjust(-3))
    (copy,) = Path("out/inputs").glob("*/a.csv")
    copy.write_text(copy.read_text().replace("-3", "-1"))
    assert SAME in mmkit.reproduce("out", small).notices
    Path("a.csv").unlink()
    warnings = mmkit.reproduce("out", small).warnings
    assert any("a.csv has changed since the entry" in text for text in warnings)


def test_an_entry_that_has_lost_its_submission_is_listed_as_edited(submit):
    submit().files[0].unlink()
    assert mmkit.entries("out").table.state.tolist() == ["latest, edited"]


@pytest.mark.parametrize(
    ("stored", "change", "message"),
    [
        ("manifest.json", {"format": 99}, "from a newer mmkit"),
        ("manifest.json", {"recipe": None}, "is damaged"),
        ("manifest.json", {"genders": []}, "is damaged"),
        ("gambles/format-1.manifest.json", {"made_from": {}}, "is damaged"),
        ("gambles/format-1.manifest.json", {"options": []}, "is damaged"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_explained_and_not_listed(stored, change, message):
    path = Path(Path(stored).name)
    path.write_text(json.dumps(json.loads((STORED / stored).read_text()) | change))
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.reproduce(path)
    assert mmkit.entries(".").table.empty


@pytest.mark.parametrize(
    ("nudge", "said", "is_a_warning"),
    [
        (0.000002, "but for the last digit: no chance differs by more than 0.000002", False),
        (0.001, "The largest difference in a chance is 0.001000", True),
    ],
)
def test_a_reproduction_says_how_far_it_is_from_the_original(small, nudge, said, is_a_warning):
    entry = mmkit.submit(2016, small, features="seed", out="out")
    (file,) = entry.files
    before = hashlib.sha256(file.read_bytes()).hexdigest()
    table = pd.read_csv(file)
    table.iloc[7, 1] += nudge
    table.to_csv(file, index=False)
    after = hashlib.sha256(file.read_bytes()).hexdigest()
    entry.manifest_file.write_text(entry.manifest_file.read_text().replace(before, after))

    again = mmkit.reproduce("out", small)
    assert any(said in text for text in (again.warnings if is_a_warning else again.notices))


@pytest.fixture
def lines(small):
    field = small["men"].field(2016)
    teams = {label: team for team, label in dict(field.labels).items()}
    Path("lines.csv").write_text(f"Team,Opponent,Spread\n{teams['W02']},{teams['W15']},-9\n")
    Path("title.csv").write_text(f"Team,Chance\n{teams['W02']},20%\n")
    Path("hurt.csv").write_text(f"Team,Points\n{teams['W02']},-3\n")
    return {"name": "odds", "file": "lines.csv"}


def test_news_that_a_line_knows_is_applied_before_it(submit, lines):
    title = {"name": "odds", "file": "title.csv"}
    hurt = {"name": "adjust", "file": "hurt.csv"}
    entry = submit(post=[lines, "fence", title, hurt])
    as_run = [(step.name, *step.files) for step in entry.manifest.recipe.men.post]
    assert as_run == [
        ("adjust", "hurt.csv"),
        ("odds", "title.csv"),
        ("odds", "lines.csv"),
        ("fence",),
    ]
    assert any(text.startswith("The steps are reordered") for text in entry.notices)


def test_an_entry_is_reproduced_in_the_order_of_its_manifest(submit, lines, small, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("mmkit.forecasting.postprocessing._markets_last", list)
        submit(post=[lines, {"name": "adjust", "file": "hurt.csv"}])
    assert SAME in mmkit.reproduce("out", small).notices


def test_a_finished_season_says_what_the_lines_changed(submit, lines):
    entry = submit(post=lines)
    assert "lines.csv: lines are used for 1 of the men's games of 2016." in entry.notices
    assert entry.score and "Betting markets: the biggest change is for" in str(entry)


def test_a_reproduction_is_named_after_its_entry(submit, small):
    submit()
    submit(features="elo")
    (earlier,) = Path("out/earlier").iterdir()
    for folder in ("out", earlier):
        assert mmkit.reproduce(folder, small).folder == Path("submissions/out-reproduced")
