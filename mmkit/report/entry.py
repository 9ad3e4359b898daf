"""The page that `submit` prints and writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.preview import Move, Preview, reseeded, upsets
from mmkit.data.conventions import span_of
from mmkit.evaluation.review import Review, review
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.run import Run
from mmkit.notes import gathered
from mmkit.report import scores
from mmkit.report.brackets import (
    advancement_table,
    bracket_details,
    favourites_line,
    heading,
    matchups,
    seeded,
)
from mmkit.report.explain import ratings_section
from mmkit.report.page import Grid, Page, Section, counted, in_words, percent
from mmkit.report.scores import every_game, fencing, reliability_section
from mmkit.report.tuning import describe_params, tuning_history

SHOWN = 6  # rows of a short table
MARKET = "odds"  # the step that brings one in


def preview_lines(preview: Preview) -> Iterator[str]:
    if (bracket := preview.bracket) is None:
        best = in_words([preview.league.names[team] for team in preview.contenders.index[:4]])
        yield f"{preview.league.gender.capitalize()}: seeds are not out yet. The strongest teams so far are {best}."
        return
    yield favourites_line(bracket)
    names = seeded(bracket)
    for game in upsets(bracket).head(1).to_dict("records"):
        chance = percent(game["Chance"], 0) + (" if they meet" if game["Played"] < 1 else "")
        yield f"  Likeliest upset: {names[game['TeamA']]} over {names[game['TeamB']]}, {chance}."
    team = reseeded(bracket).iloc[0]
    if team.Deserved < team.Seed:
        yield f"  Most underseeded: {team.Team}, a No. {team.Seed} that rates as a No. {team.Deserved}."
    for move in preview.moves:
        if move.step == MARKET and len(move.games):
            what, before, after = _described(preview, move).iloc[0]
            yield f"  The market disagrees most on {what}: {percent(before)} without it, {percent(after)} with it."


def preview_sections(previews: Sequence[Preview]) -> Iterator[Section]:
    """Grouped by question, so that a page has the men's and the women's answers side by side."""
    brackets = [preview.bracket for preview in previews if preview.bracket]
    yield from (_contenders(preview) for preview in previews if preview.bracket is None)
    for section in (_favourites, _upsets, _seeds):
        yield from map(section, brackets)
    for preview in previews:
        yield from _moves(preview)


def _contenders(preview: Preview) -> Section:
    chances, column = preview.contenders.head(16), f"Beats a top-{len(preview.contenders)} team"
    table = pd.DataFrame({"Team": preview.league.names[chances.index], column: chances})
    table.insert(1, "Rank", range(1, len(table) + 1))
    title = f"{preview.league.gender.capitalize()}'s {preview.season} strongest teams"
    return Section(title, [Grid(table, {column: ".0%"}, [column])])


def _favourites(bracket: Bracket) -> Section:
    return Section(
        f"{heading(bracket)} favourites", [advancement_table(bracket, bracket.stages[-3:], SHOWN)]
    )


def _upsets(bracket: Bracket) -> Section:
    games = upsets(bracket).head(SHOWN)
    return Section(f"{heading(bracket)} likeliest first-round upsets", matchups(bracket, games))


def _seeds(bracket: Bracket) -> Section:
    teams = reseeded(bracket)
    under, over = teams[teams.Deserved < teams.Seed], teams[teams.Deserved > teams.Seed][::-1]
    most = SHOWN // 2
    table = pd.concat(
        [under[:most].assign(Verdict="underseeded"), over[:most].assign(Verdict="overseeded")]
    )
    shown = table[["Team", "Seed", "Deserved", "Verdict"]].rename(columns={"Deserved": "Rates as"})
    title = f"{heading(bracket)}: the forecast against the seeds"
    return Section(title, [Grid(shown) if len(shown) else "Nowhere."])


def _moves(preview: Preview) -> Iterator[Section]:
    who = f"{preview.league.gender.capitalize()}'s {preview.season}"
    for move in preview.moves:
        if len(move.games):
            title = f"what '{move.step}' changed"
            if move.step == MARKET:
                title = (
                    f"where the market disagrees on {'the title' if len(move.titles) else 'games'}"
                )
            table = Grid(_described(preview, move), dict.fromkeys(["Before", "After"], ".1%"))
            note = f"'{move.step}' changed {counted(len(move.games), 'pair')} of teams. These matter most."
            yield Section(f"{who}: {title}", [table, note])


def _described(preview: Preview, move: Move) -> pd.DataFrame:
    names = preview.league.names.to_dict() | (seeded(preview.bracket) if preview.bracket else {})
    titles = move.titles.head(SHOWN // 2)
    rows = [
        (f"{names[team]} as champion", before, after) for team, before, after in titles.itertuples()
    ]
    games = move.games.head(SHOWN - len(rows))[["TeamA", "TeamB", "Before", "After"]]
    rows += [
        (f"{names[a]} over {names[b]}", before, after)
        for _, a, b, before, after in games.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Chance of", "Before", "After"])


CV_NOTE = "Cross-validated (CV) scores hold out one of {span} at a time. They are tuning scores, so they flatter."


def models_section(part: SeasonRun) -> Section:
    rows: list[tuple[object, ...]] = []
    for member in part.members:
        if record := member.record:
            params = describe_params(record.model.params)
            rows.append((member.title, record.cv_log_loss, record.cv_brier, member.weight, params))
        else:
            rows.append((member.title, None, None, member.weight, "from a file"))
    if len(rows) > 1:
        blend = part.cv_scores
        rows.append(("ensemble", blend.log_loss, blend.brier, None, ""))
    table = pd.DataFrame(rows, columns=["model", "CV log loss", "CV Brier", "weight", "parameters"])
    note = CV_NOTE.format(span=span_of(part.out_of_fold.Season))
    return Section(f"Models, {part.gender} {part.season}", [Grid(table, {"weight": ".2f"}), note])


def model_details(parts: list[SeasonRun]) -> list[Section]:
    records = {
        f"{p.gender}, {member.title}": member.record
        for p in parts
        for member in p.members
        if member.record
    }
    several = [part for part in parts if sum(bool(member.trained) for member in part.members) > 1]
    return [*tuning_history(records), *map(_correlations, several)]


def _correlations(part: SeasonRun) -> Section:
    table = part.correlations
    shown = Grid(table.reset_index(names=""), dict.fromkeys(map(str, table), ".3f"))
    return Section(
        f"How alike the models are, {part.gender}",
        [shown, "Correlations of their CV forecasts."],
        True,
    )


def entry_page(review: Review) -> Page:
    run, score = review.run, review.score
    latest = [part for part in run.parts if part.season == run.layout.seasons[-1]]
    history = {
        f"{part.gender}, past seasons": part.out_of_fold for part in latest if len(part.out_of_fold)
    }
    lines = [line for preview in review.previews for line in preview_lines(preview)]
    sections, hindsight = list(preview_sections(review.previews)), []
    if score:
        several = len(review.member_scores) > 1
        members = review.members if several else None
        lines = [scores.headline(score), *scores.on_kaggle(score)]
        if review.portfolio:
            lines = [scores.portfolio_line(review.portfolio), f"Game by game: {lines[0]}"]
        forecasts = {"submission": score.metrics} | (review.member_scores if several else {})
        foresight = (replace(section, detail=True) for section in sections)
        sections = [*scores.result_sections(score, forecasts), *foresight]
        hindsight = [every_game(score, members), *fencing(score, members)]
        history["this forecast"] = score.played
    sections += bracket_details([preview.bracket for preview in review.previews if preview.bracket])
    sections += [ratings_section(gender, table) for gender, table in review.ratings.items()]
    sections += [*hindsight, *map(models_section, latest), *model_details(latest)]
    if history:
        sections.append(reliability_section(history))
    title = f"{span_of(run.layout.seasons)} {' and '.join(run.layout.genders)}, recipe {run.recipe.name}"
    return Page(
        f"{title} (SIMULATED)" if run.data.simulated else title,
        "\n".join(lines),
        sections,
        gathered(),
    )


def run_page(run: Run) -> Page:
    return replace(entry_page(review(run)), notes=run.notes)


def written_entry_page(entry: Any) -> Page:  # TRANSITIONAL
    return replace(entry.page, notes=entry.notes)  # type: ignore[no-any-return]


def entries_page(entries: Any) -> Page:  # TRANSITIONAL
    return entries.page  # type: ignore[no-any-return]
