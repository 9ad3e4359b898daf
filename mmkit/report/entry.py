"""The pages and JSON of a run, of an entry and of the list of entries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.preview import Move, Preview, reseeded, upsets
from mmkit.data.conventions import span_of
from mmkit.evaluation.review import Review, review
from mmkit.evaluation.score import Score
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.run import Run
from mmkit.notes import Notes
from mmkit.recipes.kept import short_checksum
from mmkit.report import scores
from mmkit.report.brackets import (
    advancement_table,
    bracket_details,
    conditions,
    favourites_line,
    heading,
    matchups,
    seeded,
)
from mmkit.report.explain import ratings_section
from mmkit.report.page import Grid, Page, Section, command_line, counted, in_words, percent
from mmkit.report.tuning import describe_params, tuning_history
from mmkit.storage import file_name

if TYPE_CHECKING:
    from mmkit.entry.listing import Entries
    from mmkit.entry.submit import Entry

SHORT_TABLE = 6  # rows
LAST_STAGES = 3  # the Final 4, the final and the title
CONTENDERS_NAMED = 4
CONTENDERS_LISTED = 16


def entry_page(entry: Entry) -> Page:
    """The page of the entry's report. Its JSON says what was written, and how to upload it."""
    return replace(entry.page, notes=entry.notes, json=partial(_entry_json, entry))


def run_page(run: Run) -> Page:
    """The page that an entry of this run would have."""
    return review_page(review(run), run.notes)


def review_page(reviewed: Review, notes: Notes) -> Page:
    """What the forecast expects or, once there are results, how it did; then how it was made."""
    run = reviewed.run
    score = reviewed.score
    latest = [
        season_run for season_run in run.season_runs if season_run.season == run.layout.seasons[-1]
    ]

    sections = list(_preview_sections(reviewed.previews))
    if score:
        lines = _score_lines(reviewed, score)
        expected = [replace(section, detail=True) for section in sections]
        sections = [*_score_sections(reviewed, score), *expected]
    else:
        lines = list(_preview_lines(reviewed.previews, latest))

    sections += bracket_details(_brackets(reviewed.previews))
    sections += [ratings_section(gender, table) for gender, table in reviewed.ratings.items()]
    if score:
        sections += _game_sections(reviewed, score)
    sections += _model_sections(latest)
    sections += _reliability(latest, score)
    return Page(_title(run), "\n".join(lines), sections, notes)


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


def upload_command(file: Path, slug: str, name: str, checksum: str) -> str:
    """Its description ends in the file's checksum, by which `mmkit entries` shows it too."""
    description = file_name(f"mmkit {name} {short_checksum(checksum)}")
    arguments = ["-c", slug, "-f", file, "-m", description]
    return command_line("kaggle", "competitions", "submit", *arguments)


def select_reminder(slug: str) -> str:
    """What to do after an upload."""
    return (
        "Then SELECT it as your final submission at "
        f"https://www.kaggle.com/competitions/{slug}/submissions\n"
        "Otherwise Kaggle chooses for you, and an earlier upload may be the one that counts."
    )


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
    genders = " and ".join(run.layout.genders)
    title = f"{span_of(run.layout.seasons)} {genders}, recipe {run.recipe.name}"
    return f"{title} (SIMULATED)" if run.data.simulated else title


# What the forecast expects


def _brackets(previews: Sequence[Preview]) -> list[Bracket]:
    return [preview.bracket for preview in previews if preview.bracket]


def _preview_lines(previews: Sequence[Preview], season_runs: Sequence[SeasonRun]) -> Iterator[str]:
    for preview, season_run in zip(previews, season_runs, strict=True):
        if preview.bracket is None:
            yield _contenders_line(preview)
            continue
        yield from _bracket_lines(preview.bracket)

        # Any step but a calibration brings in what the models did not know, such as a market.
        for move, change in zip(preview.moves, season_run.changes, strict=True):
            if len(move.games) and not change.calibrates:
                what, before, after = _weightiest(preview, move).iloc[0]
                yield (
                    f"  '{move.step}' matters most for {what}: "
                    f"{percent(before)} without it, {percent(after)} with it."
                )


def _contenders_line(preview: Preview) -> str:
    strongest = preview.contenders.index[:CONTENDERS_NAMED]
    names = in_words([preview.league.names[team] for team in strongest])
    who = preview.league.gender.capitalize()
    return f"{who}: seeds are not out yet. The strongest teams so far are {names}."


def _bracket_lines(bracket: Bracket) -> Iterator[str]:
    yield " ".join([favourites_line(bracket), *conditions(bracket)])

    names = seeded(bracket)
    for game in upsets(bracket).head(1).to_dict("records"):
        chance = percent(game["Chance"], 0)
        if game["Played"] < 1:
            chance += " if they meet"
        yield f"  Likeliest upset: {names[game['TeamA']]} over {names[game['TeamB']]}, {chance}."

    team = reseeded(bracket).iloc[0]
    if team.Deserved < team.Seed:
        rating = f"a No. {team.Seed} that rates as a No. {team.Deserved}"
        yield f"  Most underseeded: {team.Team}, {rating}."


def _preview_sections(previews: Sequence[Preview]) -> Iterator[Section]:
    """Grouped by question, so that a page has the men's and the women's answers side by side."""
    brackets = _brackets(previews)
    yield from (_contenders(preview) for preview in previews if preview.bracket is None)
    yield from map(_favourites, brackets)
    yield from (_upsets(bracket) for bracket in brackets if len(upsets(bracket)))
    yield from map(_against_the_seeds, brackets)
    for preview in previews:
        yield from (_changes(preview, move) for move in preview.moves if len(move.games))


def _tournament(preview: Preview) -> str:
    return f"{preview.league.gender.capitalize()}'s {preview.season}"


def _contenders(preview: Preview) -> Section:
    chances = preview.contenders.head(CONTENDERS_LISTED)
    column = f"Beats a top-{len(preview.contenders)} team"
    table = pd.DataFrame({"Team": preview.league.names[chances.index], column: chances})
    table.insert(1, "Rank", range(1, len(table) + 1))
    grid = Grid(table, {column: ".0%"}, [column])
    return Section(f"{_tournament(preview)} strongest teams", [grid])


def _favourites(bracket: Bracket) -> Section:
    grid = advancement_table(bracket, bracket.stages[-LAST_STAGES:], SHORT_TABLE)
    return Section(f"{heading(bracket)} favourites", [grid])


def _upsets(bracket: Bracket) -> Section:
    games = upsets(bracket).head(SHORT_TABLE)
    return Section(f"{heading(bracket)} likeliest first-round upsets", matchups(bracket, games))


def _against_the_seeds(bracket: Bracket) -> Section:
    teams = reseeded(bracket)  # from the most underseeded to the most overseeded
    of_each = SHORT_TABLE // 2
    under = teams[teams.Deserved < teams.Seed].head(of_each)
    over = teams[teams.Deserved > teams.Seed][::-1].head(of_each)

    table = pd.concat([under.assign(Verdict="underseeded"), over.assign(Verdict="overseeded")])
    shown = table[["Team", "Seed", "Deserved", "Verdict"]].rename(columns={"Deserved": "Rates as"})
    title = f"{heading(bracket)}: the forecast against the seeds"
    return Section(title, [Grid(shown) if len(shown) else "Nowhere."])


def _changes(preview: Preview, move: Move) -> Section:
    grid = Grid(_weightiest(preview, move), {"Before": ".1%", "After": ".1%"})
    pairs = counted(len(move.games), "pair")
    note = f"'{move.step}' changed {pairs} of teams. These matter most."
    return Section(f"{_tournament(preview)}: what '{move.step}' changed", [grid, note])


def _weightiest(preview: Preview, move: Move) -> pd.DataFrame:
    """A step's changes that matter most: to chances of the title, and then to games."""
    names: dict[Any, str] = preview.league.names.to_dict()
    if preview.bracket:
        names |= seeded(preview.bracket)

    rows = []
    for team, before, after in move.titles.head(SHORT_TABLE // 2).itertuples():
        rows.append((f"{names[team]} as champion", before, after))
    for game in move.games.head(SHORT_TABLE - len(rows)).itertuples():
        rows.append((f"{names[game.TeamA]} over {names[game.TeamB]}", game.Before, game.After))
    return pd.DataFrame(rows, columns=["Chance of", "Before", "After"])


# How it did


def _score_lines(reviewed: Review, score: Score) -> list[str]:
    headline = scores.headline(score)
    if reviewed.portfolio:
        return [scores.portfolio_line(reviewed.portfolio), f"Game by game: {headline}"]
    return [headline, *scores.on_kaggle(score)]


def _score_sections(reviewed: Review, score: Score) -> list[Section]:
    metrics = {"submission": score.metrics}
    if len(reviewed.member_scores) > 1:
        metrics |= reviewed.member_scores
    return list(scores.result_sections(score, metrics))


def _game_sections(reviewed: Review, score: Score) -> list[Section]:
    members = reviewed.members if len(reviewed.member_scores) > 1 else None
    return [scores.every_game(score, members), *scores.fencing(score, members)]


def _reliability(season_runs: Sequence[SeasonRun], score: Score | None) -> list[Section]:
    forecasts = {}
    for season_run in season_runs:
        if len(season_run.out_of_fold):
            forecasts[f"{season_run.gender}, past seasons"] = season_run.out_of_fold
    if score:
        forecasts["this forecast"] = score.played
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

    table = pd.DataFrame(rows, columns=["model", "CV log loss", "CV Brier", "weight", "parameters"])
    title = f"Models, {season_run.gender} {season_run.season}"
    if not season_run.models:
        return Section(title, [Grid(table.dropna(axis=1), {"weight": ".2f"})])

    seasons = span_of(season_run.out_of_fold.Season)
    note = (
        f"Cross-validated (CV) scores hold out one of {seasons} at a "
        "time. They are tuning scores, so they flatter."
    )
    return Section(title, [Grid(table, {"weight": ".2f"}), note])


def _correlations(season_run: SeasonRun) -> Section:
    table = season_run.correlations
    grid = Grid(table.reset_index(names=""), dict.fromkeys(map(str, table), ".3f"))
    title = f"How alike the models are, {season_run.gender}"
    return Section(title, [grid, "Correlations of their CV forecasts."], detail=True)
