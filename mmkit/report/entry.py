"""The pages and JSON of a run, of an entry and of the list of entries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.preview import Move, Preview, reseeded, upsets
from mmkit.data.calendar import date_of, day_and_month
from mmkit.data.conventions import Gender, span_of
from mmkit.evaluation.review import Review, review
from mmkit.evaluation.score import Score
from mmkit.evaluation.teams import RatedTeams
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.postprocessing import Change
from mmkit.forecasting.run import Run
from mmkit.notes import Notes
from mmkit.report import scores, teams
from mmkit.report.brackets import (
    bracket_section,
    conditions,
    favourite_line,
    favourites_section,
    seeded,
)
from mmkit.report.explorers import Data, rated_data
from mmkit.report.page import Grid, Page, Section, as_detail
from mmkit.report.tuning import describe_params, tuning_history
from mmkit.report.upload import select_reminder
from mmkit.report.words import capitalised, counted, in_words, labelled, linked, percent, whose

if TYPE_CHECKING:
    from mmkit.entry.listing import Entries
    from mmkit.entry.submit import Entry

SHORT_TABLE = 6  # rows
CONTENDERS_NAMED = 4
CONTENDERS_LISTED = 10
FOR_THE_OUTLOOK = (
    "  Give the submission to `mmkit score` for its chance of a prize, and whom to root for."
)


def entry_page(entry: Entry) -> Page:
    """The page of the entry's report. Its JSON says what was written, and how to upload it."""
    return replace(entry.page, notes=entry.notes, json=partial(_entry_json, entry))


def run_page(run: Run) -> Page:
    """The page that an entry of this run would have."""
    return review_page(review(run), run.notes)


def review_page(reviewed: Review, notes: Notes, upload: Section | None = None) -> Page:
    """What to `upload` and what the forecast expects or, once there are results, how it did."""
    run = reviewed.run
    score = reviewed.score
    season_runs = [rated.season_run for rated in reviewed.rated]
    is_too_late = bool(score and score.unfinished)
    to_upload = [replace(upload, folded=is_too_late)] if upload else []
    expected = []
    for preview, rated in zip(reviewed.previews, reviewed.rated, strict=True):
        expected += _preview_sections(preview, rated)

    if score:
        lines = _score_lines(reviewed, score)
        for preview, season_run in zip(reviewed.previews, season_runs, strict=True):
            if changes := list(_change_lines(preview, season_run)):
                lines += [f"What changed the {preview.league.gender}'s forecast:", *changes]
        overview = [*_score_sections(reviewed, score), *as_detail(expected), *to_upload]
    else:
        lines = list(_preview_lines(reviewed.previews, season_runs))
        overview = [*to_upload, *expected]

    overview += [*_model_sections(season_runs), *_reliability(season_runs, score)]
    return Page(
        _title(run),
        "\n".join(lines),
        [*overview, *_views(reviewed)],
        notes,
        made=_made_from(run, season_runs),
        data=partial(_data, reviewed),
    )


def entries_page(entries: Entries) -> Page:
    """A row for each entry and gamble, and how to make one again."""
    title = f"Entries in {entries.folder}"
    table = entries.table

    def json() -> dict[str, object]:
        return {"entries": table.to_dict("records")}

    if table.empty:
        return Page(title, "There are none. `mmkit submit` makes one.", [], entries.notes, json)

    filled = table.loc[:, (table != "").any()]
    shown = filled.rename(columns={"mark": "checksum"}).rename(columns=str.capitalize)
    sections = [Section("", [Grid(shown)])]
    if commands := entries.reproduce_commands:
        sections.append(Section("To make one again", commands))
    answer = (
        "Newest first. "
        "The checksum also ends the description of an upload made with the printed command."
    )
    return Page(title, answer, sections, entries.notes, json)


def _entry_json(entry: Entry) -> dict[str, object]:
    return {
        "files": entry.files,
        "report": entry.report_file,
        "manifest": entry.manifest_file,
        "simulated": entry.run.data.simulated,
        "score": asdict(entry.score.metrics) if entry.score else None,
        "upload": entry.upload_commands,
        "select": [select_reminder(slug) for slug in entry.uploads.values()],
        "warnings": entry.warnings,
    }


def _title(run: Run) -> str:
    title = f"{whose(run.layout.genders)} {span_of(run.layout.seasons)} forecast"
    return labelled(title, run.data.simulated)


def _made_from(run: Run, season_runs: Sequence[SeasonRun]) -> str:
    snapshots = [season_run.snapshot for season_run in season_runs]
    last = min(date_of(snapshot, snapshot.games.DayNum.max()) for snapshot in snapshots)
    games = f"from the regular season through {day_and_month(last)} {last.year}"
    if run.recipe.name in ("default", "custom"):  # the latter is `default` with options
        return f"{games}."
    return f"{games}, with your recipe '{run.recipe.name}'."


def _views(reviewed: Review) -> Iterator[Section]:
    """All but the first."""
    for preview in reviewed.previews:
        if preview.bracket:
            yield bracket_section(preview.bracket)
    for preview, rated in zip(reviewed.previews, reviewed.rated, strict=True):
        yield teams.rated_section(rated, preview.bracket, rated.out)
    yield teams.GAME
    yield teams.SEASON
    if reviewed.score:
        members = reviewed.members if len(reviewed.member_scores) > 1 else None
        yield from scores.every_game(reviewed.score, members)


def _data(reviewed: Review) -> dict[Gender, Data]:
    tournaments = zip(reviewed.rated, reviewed.head_to_head, reviewed.previews, strict=True)
    return {
        rated.league.gender: rated_data(rated, games, preview.bracket)
        for rated, games, preview in tournaments
    }


# What the forecast expects


def _preview_lines(previews: Sequence[Preview], season_runs: Sequence[SeasonRun]) -> Iterator[str]:
    for preview, season_run in zip(previews, season_runs, strict=True):
        if preview.bracket is None:
            yield _contenders_line(preview)
            continue
        yield " ".join([favourite_line(preview.bracket), *conditions(preview.bracket)])
        yield from _change_lines(preview, season_run)


def _change_lines(preview: Preview, season_run: SeasonRun) -> Iterator[str]:
    """Any step but a calibration brings in what the models did not know, such as a market."""
    for move, change in zip(preview.moves, season_run.changes, strict=True):
        if len(move.games) and not change.calibrates:
            what, before, after = _weightiest(preview, move).iloc[0]
            when = "" if change is season_run.changes[-1] else " at that step"
            yield (
                f"  {capitalised(change.label)}: the biggest change is for {what}, from "
                f"{percent(before)} to {percent(after)}{when}."
            )


def _contenders_line(preview: Preview) -> str:
    strongest = preview.contenders.index[:CONTENDERS_NAMED]
    names = in_words([linked(team, preview.league.names[team]) for team in strongest])
    who = preview.league.gender.capitalize()
    return f"{who}: seeds are not out yet. The strongest teams so far are {names}."


def _preview_sections(preview: Preview, rated: RatedTeams) -> list[Section]:
    bracket = preview.bracket
    sections = []
    if bracket is None:
        sections = [_contenders(preview)]
    elif len(bracket.given) < len(bracket.tree.field.slots):
        sections = [favourites_section(bracket), *_upsets(bracket), *_against_the_seeds(bracket)]
    for move, change in zip(preview.moves, rated.season_run.changes, strict=True):
        if len(move.games):
            sections.append(_changes(preview, move, change))
    sections += _news(rated)
    return [replace(section, gender=preview.league.gender) for section in sections]


def _contenders(preview: Preview) -> Section:
    chances = preview.contenders.head(CONTENDERS_LISTED)
    column = f"Chance against a top-{len(preview.contenders)} team"
    names = teams.with_links(preview.league.names[chances.index])
    grid = Grid(pd.DataFrame({"Team": names, column: chances}), {column: ".0%"}, bars=[column])
    return Section(f"{whose([preview.league.gender])} strongest teams", [grid], detail=True)


def _upsets(bracket: Bracket) -> Iterator[Section]:
    games = upsets(bracket).head(SHORT_TABLE)
    if games.empty:
        return
    names = seeded(bracket)
    past_opening_games = bracket.advancement[bracket.stages[0]]
    for team in past_opening_games.index[past_opening_games != 1]:
        names[team] += "*"

    columns = {
        "Underdog": games.TeamA.map(names),
        "Against": games.TeamB.map(names),
        "Chance": games.Chance,
    }
    parts: list[str | Grid] = [Grid(pd.DataFrame(columns), {"Chance": ".1%"}, bars=["Chance"])]
    if (games.Played < 1).any():
        parts.append("* If it wins its opening game.")
    yield Section(f"{whose([bracket.gender])} likeliest first-round upsets", parts, detail=True)


def _against_the_seeds(bracket: Bracket) -> Iterator[Section]:
    seeding = reseeded(bracket)  # from the most underseeded to the most overseeded
    of_each = SHORT_TABLE // 2
    under = seeding[seeding.Deserved < seeding.Seed].head(of_each)
    over = seeding[seeding.Deserved > seeding.Seed][::-1].head(of_each)
    table = pd.concat([under.assign(Verdict="better"), over.assign(Verdict="worse")])
    if table.empty:
        return

    columns = {
        "Team": teams.with_links(table.Team),
        "Seed": table.Seed,
        "Deserves": table.Deserved,
        "": table.Verdict + " than its seed",
    }
    title = f"{whose([bracket.gender])} teams that the seeds get wrong"
    yield Section(title, [Grid(pd.DataFrame(columns))], detail=True)


def _changes(preview: Preview, move: Move, change: Change) -> Section:
    grid = Grid(_weightiest(preview, move), {"Before": ".1%", "After": ".1%"})
    note = f"Of the {counted(len(move.games), 'possible game')} that changed, these matter most."
    title = f"{capitalised(change.label)}: what changed for the {preview.league.gender}"
    return Section(title, [grid, note], detail=True, folded=change.calibrates)


def _weightiest(preview: Preview, move: Move) -> pd.DataFrame:
    """A step's changes that matter most: to chances of the title, and then to games."""
    names: dict[Any, str] = teams.with_links(preview.league.names).to_dict()
    if preview.bracket:
        names |= seeded(preview.bracket)

    rows = []
    for team, before, after in move.titles.head(SHORT_TABLE // 2).itertuples():
        rows.append((f"{names[team]} as champion", before, after))
    for game in move.games.head(SHORT_TABLE - len(rows)).itertuples():
        rows.append((f"{names[game.TeamA]} over {names[game.TeamB]}", game.Before, game.After))
    return pd.DataFrame(rows, columns=["Chance of", "Before", "After"])


def _news(rated: RatedTeams) -> Iterator[Section]:
    """Of the tournament's teams. Every team's own page has its news too."""
    table = rated.table[rated.table.index.isin(list(rated.news))]
    if rated.snapshot.field:
        table = table[table.Seed.notna()]
    if len(table):
        news = [" ".join(rated.news[team]) for team in table.index]
        rows = pd.DataFrame({"Team": teams.with_links(table.Team, rated.out), "News": news})
        title = f"Who is missing among the {rated.league.gender}"
        yield Section(title, [Grid(rows)], folded=True)


# How it did


def _score_lines(reviewed: Review, score: Score) -> list[str]:
    headline = scores.headline(score)
    if reviewed.portfolio:
        return [scores.portfolio_line(reviewed.portfolio), f"Game by game: {headline}"]
    if score.unfinished:
        return [headline, FOR_THE_OUTLOOK]
    return [headline, *scores.on_kaggle(score), *_champion_lines(reviewed.previews)]


def _champion_lines(previews: Sequence[Preview]) -> Iterator[str]:
    for bracket in [preview.bracket for preview in previews if preview.bracket]:
        if champion := bracket.results.get(bracket.tree.field.slots[-1].name):
            chance = bracket.tree.advancement(bracket.forecast_matrix)[-1]
            before = chance[bracket.tree.field.positions([champion])].item()
            name = linked(champion, bracket.names[champion])
            yield f"  {name} won the {bracket.gender}'s title. Its chance was {percent(before)}."


def _score_sections(reviewed: Review, score: Score) -> list[Section]:
    metrics = {"This forecast": score.metrics}
    members = None
    if len(reviewed.member_scores) > 1:
        metrics |= reviewed.member_scores
        members = reviewed.members
    return [*scores.result_sections(score, metrics), *scores.fencing(score, members)]


def _reliability(season_runs: Sequence[SeasonRun], score: Score | None) -> list[Section]:
    forecasts = {}
    for season_run in season_runs:
        if len(season_run.out_of_fold):
            forecasts[f"{season_run.gender}, past seasons"] = season_run.out_of_fold
    if score:
        forecasts["this forecast"] = score.played
        return [scores.reliability_section(forecasts, score.auc)]
    return [scores.reliability_section(forecasts)] if forecasts else []


# How it was made


def _model_sections(season_runs: Sequence[SeasonRun]) -> list[Section]:
    records = {}
    for season_run in season_runs:
        for member in season_run.leaves:
            if member.record:
                records[f"{season_run.gender}, {member.title}"] = member.record
    with_several = [season_run for season_run in season_runs if len(season_run.models) > 1]
    return [*map(_models, season_runs), *tuning_history(records), *map(_correlations, with_several)]


def _models(season_run: SeasonRun) -> Section:
    rows: list[tuple[object, ...]] = []
    for member in season_run.leaves:
        if record := member.record:
            scores = (record.cv_log_loss, record.cv_brier)
            chosen = describe_params(record.model.params)
            if record.trials:
                chosen += f" (the best of {counted(len(record.trials), 'trial')})"
            rows.append((member.title, *scores, member.weight, chosen))
        else:
            rows.append((member.title, None, None, member.weight, "from a file"))
    if len(rows) > 1 and season_run.models:
        together = season_run.cv_scores
        rows.append(("ensemble", together.log_loss, together.brier, None, ""))

    table = pd.DataFrame(rows, columns=["Model", "Log loss", "Brier score", "Weight", "Settings"])
    title = f"The {season_run.gender}'s models"
    if not season_run.models:
        return Section(
            title,
            [Grid(table.dropna(axis=1), {"Weight": ".2f"})],
            folded=True,
            gender=season_run.gender,
        )

    seasons = span_of(season_run.out_of_fold.Season)
    note = (
        f"Each of {seasons} was forecast from the other seasons, and lower scores are better. "
        "These are tuning scores: the settings were chosen by them, so they flatter."
    )
    return Section(
        title, [Grid(table, {"Weight": ".2f"}), note], folded=True, gender=season_run.gender
    )


def _correlations(season_run: SeasonRun) -> Section:
    table = season_run.correlations
    grid = Grid(table.reset_index(names=""), dict.fromkeys(map(str, table), ".3f"))
    title = f"How alike the {season_run.gender}'s models are"
    note = "These are correlations of their forecasts of past games: 1 means that two always agree."
    return Section(title, [grid, note], folded=True, gender=season_run.gender)
