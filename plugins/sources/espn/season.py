"""What one season of ESPN's files adds to a league, under Kaggle's IDs and in Kaggle's tables."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import mmkit

from .box_scores import finished, repaired, side_counts, whole_sides
from .files import (
    BOX,
    NCAA_TOURNAMENT,
    SELECTION_SUNDAY,
    TEAM_ID_COLUMN,
    TEAM_IDS,
    FilesByKind,
    RowsByKind,
    day_zero,
    read,
)
from .games import TEAMS, known_games, matched, results, with_ids
from .tournament import entrants, fixtures

SHIPPED_TEAMS = Path(__file__).with_name("teams.csv")
WOMEN_AFTER = 2000  # a school's women have its men's ID plus this
# A team from a lower division is in ESPN's files only for its few games against Division I.
FULL_SEASON = 15
FEWEST_MATCHED = 0.25  # of ESPN's games on the days that the league has, if it is the same league
BOX_SCORES_OF = {"games": "box_scores", "tourney_games": "tourney_box_scores"}
PLAYERS_TABLE_COUNTS = {"Starter": "starter", "Points": "points", **BOX}
CONFERENCE_CODE = "espn_{:.0f}"


class EspnSeason:
    """One season's files, set beside what the league already has of it.

    Attributes
    ----------
    published : dict of DataFrame
        By kind, the rows of each file that was read.
    usable : dict of DataFrame
        The same, repaired and without unfinished games.
    ids : Series
        Kaggle's ID for each of ESPN's teams in Division I, or a provisional one for a newcomer.
    names : Series
        ESPN's name for each of its teams.
    known : DataFrame
        The games that the league has. Like the next two, it names the `table` of each.
    new : DataFrame
        The games to add, by game_id.
    games : DataFrame
        The new games, and the known ones that ESPN has too, by game_id.
    is_complete : bool
        Whether the league already has the season's tournament and all its box scores.
    """

    def __init__(
        self, league: mmkit.League, year: int, files: FilesByKind, directory: pd.DataFrame
    ) -> None:
        self.league = league
        self.year = year
        self.files = files
        self.known = known_games(league, year)
        self.is_complete = self._league_has_it_all()

        self.published = self._read_files()
        mended = {kind: repaired(kind, rows) for kind, rows in self.published.items()}
        self.usable = finished(mended)
        self.schedule = self.usable.get("schedule")
        self.conferences = _conferences(self.schedule)

        every_game = results(self.usable)
        self.names = team_names(self.published)
        self.ids = self._ids_in_division_one(every_game, directory)
        games = with_ids(every_game, self.ids)

        old = matched(games, self.known)
        self._refuse_another_league(every_game, old)
        self.new = self._games_to_add(games.drop(index=old.index))
        parts = [part for part in (old, self.new) if len(part)]  # pandas 2 warns of an empty one
        self.games = pd.concat(parts) if parts else old

    def league_tables(self) -> dict[str, pd.DataFrame]:
        """The rows for each of the league's tables, without their Season."""
        about = {"DayZero": f"{day_zero(self.year):%m/%d/%Y}"}
        about.update({f"Region{letter}": "" for letter in "WXYZ"})
        teams = pd.DataFrame({"TeamID": self.ids, "Location": self.names.reindex(self.ids.index)})
        tables = {"teams": teams, "seasons": pd.DataFrame([about])}

        if self.league.table("conferences", self.year).empty:
            tables["conferences"] = self._conference_rows()
            if self.schedule is not None:
                tables["conference_names"] = _conference_names(self.schedule)
        for name, games in self.new.groupby("table"):
            tables[str(name)] = games
        if len(self.games) and not self.is_complete:
            boxed = self._games_with_counts()
            for name, box_scores in BOX_SCORES_OF.items():
                tables[box_scores] = boxed[boxed.table == name]
        if self.schedule is not None:
            tables["entrants"] = entrants(self.schedule, self.ids)
            tables["fixtures"] = fixtures(self.schedule, self.ids)
        return tables

    def _league_has_it_all(self) -> bool:
        game_count = self.known.table.isin(BOX_SCORES_OF).sum()
        box_count = sum(len(self.league.table(name, self.year)) for name in BOX_SCORES_OF.values())
        return self.year in self.league.tournaments and box_count >= game_count

    def _read_files(self) -> RowsByKind:
        files = dict(self.files)
        # Players' rows are slow to read, and add nothing here to a complete season.
        if self.is_complete and len(files) > 1:
            files.pop("player_box", None)
        return {kind: read(file) for kind, file in files.items()}

    def _ids_in_division_one(self, games: pd.DataFrame, directory: pd.DataFrame) -> pd.Series[int]:
        ids = _kaggle_ids(self.names, directory, self.league, self.year)
        division_one = self._division_one(games, directory)
        newcomers = [int(team) for team in division_one.difference(ids.index) if team > 0]
        listed = ", ".join(f"{self.names.get(team, '?')} ({team})" for team in newcomers)
        whose = f"ESPN's {self.league.gender}'s teams of {self.year}"

        snapshot = self.league.snapshot(self.year) if self.year in self.league.seasons else None
        if snapshot and snapshot.has("conferences"):  # then the league knows who is in Division I
            if newcomers:
                mmkit.warn(
                    f"These of {whose} match none of Kaggle's, so ESPN adds nothing for them: "
                    f"{listed}. To match them, put a team-ids.csv beside ESPN's files, with the "
                    "columns espn_team_id, espn_location, MTeamID and WTeamID."
                )
            return ids[ids.isin(snapshot.teams)]

        if newcomers:
            text = f"These of {whose} are rated, but have no ID of Kaggle's: {listed}."
            mmkit.notice(text, routine=True)
        provisional = {team: mmkit.provisional_id(self.league.gender, team) for team in newcomers}
        return pd.Series(ids[ids.index.isin(division_one)].to_dict() | provisional, dtype="int64")

    def _division_one(self, games: pd.DataFrame, directory: pd.DataFrame) -> pd.Index[int]:
        """ESPN's IDs of its teams."""
        regular = games[games.DayNum <= SELECTION_SUNDAY]
        played = pd.concat([regular.WTeamID, regular.LTeamID]).value_counts()
        is_elsewhere = (directory.First > self.year) | (directory.Last < self.year)
        is_listed = played.index.isin(directory.index[~is_elsewhere])
        likely: pd.Index[int] = played.index[is_listed | (played >= FULL_SEASON)]
        if self.schedule is None or self.conferences.empty:
            return likely

        # The schedule decides for the teams that it has. If it has lost games, that is not all.
        scheduled = pd.Index(pd.concat([self.schedule.home_id, self.schedule.away_id]))
        return self.conferences.index.union(likely.difference(scheduled))

    def _refuse_another_league(self, every_game: pd.DataFrame, old: pd.DataFrame) -> None:
        on_known_days = every_game.DayNum <= self.known.DayNum.max()
        if len(old) < FEWEST_MATCHED * on_known_days.sum():
            file = next(iter(self.files.values()))
            raise mmkit.MmkitError(
                f"{file.name} does not hold the {self.league.gender}'s games of {self.year} that "
                "the rest of the data has. Is it the other gender's, or is one of the two "
                "simulated?"
            )

    def _games_to_add(self, unmatched: pd.DataFrame) -> pd.DataFrame:
        """Those after the league's last day, since Kaggle leaves some games out on purpose."""
        has_field = self.league.field(self.year) is not None
        is_regular = unmatched.DayNum <= SELECTION_SUNDAY
        is_ncaa = self._is_in_ncaa_tournament(unmatched)
        # Unless the NCAA's games can be told from the rest, a postseason game has no table.
        otherwise = "secondary_games" if has_field or is_ncaa.any() else ""
        tables = np.select([is_regular, is_ncaa], ["games", "tourney_games"], default=otherwise)
        games = unmatched.assign(Season=self.year, table=tables, scores_differ=False)

        last_days = self.known.groupby("table").DayNum.max()
        last_day = games.table.map(last_days).astype(float).fillna(-1)
        is_later = games.DayNum > last_day
        if not has_field:  # data from before Selection Sunday may hold only part of its last day
            is_later |= games.DayNum == last_day
        return games[is_later & (games.table != "")]

    def _is_in_ncaa_tournament(self, games: pd.DataFrame) -> pd.Series[bool]:
        if field := self.league.field(self.year):
            return games[TEAMS].isin(field.teams.tolist()).all(axis=1)

        is_ncaa = games.tournament_id == NCAA_TOURNAMENT
        if self.schedule is None:
            return is_ncaa

        # The schedule may lack later rounds. A team plays in no other tournament besides this one.
        listed = self.schedule[self.schedule.tournament_id == NCAA_TOURNAMENT]
        seeded = pd.concat([listed.home_id, listed.away_id]).map(self.ids)
        has_seeded_team = games[TEAMS].isin(seeded.tolist()).any(axis=1)
        return is_ncaa | (has_seeded_team & (games.DayNum > SELECTION_SUNDAY))

    def _conference_rows(self) -> pd.DataFrame:
        numbers = self.conferences.reindex(self.ids.index).dropna()
        names = numbers.map(CONFERENCE_CODE.format)
        return pd.DataFrame({"TeamID": self.ids[names.index], "ConfAbbrev": names})

    def _games_with_counts(self) -> pd.DataFrame:
        """The games that have both teams' box scores, and whose score is not in dispute."""
        sides = side_counts(self.usable, self.year)
        sides = sides.assign(TeamID=sides.team_id.map(self.ids))
        counts = sides.set_index(["game_id", "TeamID"])[list(BOX)]

        games = self.games[~self.games.scores_differ].reset_index()
        games = games.join(counts.add_prefix("W"), on=["game_id", "WTeamID"], how="inner")
        return games.join(counts.add_prefix("L"), on=["game_id", "LTeamID"], how="inner")


def player_rows(
    league: mmkit.League, year: int, file: mmkit.File, directory: pd.DataFrame
) -> pd.DataFrame:
    """A row for each player listed in one of the league's games, on the league's day for it."""
    listed = repaired("player_box", read(file, "athlete_display_name"))
    tables = {"player_box": listed}
    ids = _kaggle_ids(team_names(tables), directory, league, year)
    games = matched(with_ids(results(tables), ids), known_games(league, year))

    rows = whole_sides(listed)
    keys = {
        "DayNum": rows.game_id.map(games.DayNum),
        "TeamID": rows.team_id.map(ids),
        "OpponentID": rows.opponent_team_id.map(ids),
        "PlayerID": rows.athlete_id,
    }
    table = pd.DataFrame(keys).dropna().astype("int64")
    table = table.sort_values(["DayNum", "TeamID", "PlayerID"])

    rows = rows.loc[table.index]
    counts = {name: rows[column].to_numpy("int32") for name, column in PLAYERS_TABLE_COUNTS.items()}
    minutes = rows.minutes.astype(float)
    return table.assign(Season=year, Name=rows.athlete_display_name, Minutes=minutes, **counts)


# Teams


def team_directory(files: Sequence[mmkit.File], gender: str) -> pd.DataFrame:
    """The shipped teams, and those of any team-ids.csv, by ESPN's ID.

    The columns are TeamID, TeamName, Location (ESPN's name), and the First and Last seasons in
    Division I of teams that have joined or left it. TeamID is NaN where Kaggle has given none.
    """
    teams = pd.read_csv(SHIPPED_TEAMS, index_col="ESPN")
    if gender == "women":
        teams["TeamID"] += WOMEN_AFTER

    for file in files:
        if file.basename.lower() == TEAM_IDS:
            teams = _with_users_teams(teams, file, gender)
    return teams.assign(TeamName=teams.TeamName.fillna(teams.Location))


def team_names(tables: RowsByKind) -> pd.Series[str]:
    """ESPN's name for each team in a season's tables, by ESPN's ID."""
    parts = []
    for kind, rows in tables.items():
        prefixes = ["home", "away"] if kind == "schedule" else ["team"]
        for prefix in prefixes:
            teams = rows.drop_duplicates(f"{prefix}_id").set_index(f"{prefix}_id")
            parts.append(teams[f"{prefix}_location"].astype(object))
    names: pd.Series[str] = pd.concat(parts).groupby(level=0).first()
    return names.dropna()


def _with_users_teams(teams: pd.DataFrame, file: mmkit.File, gender: str) -> pd.DataFrame:
    column = TEAM_ID_COLUMN[gender]
    sheet = mmkit.read_sheet(file, {"espn_team_id": (), "espn_location": ()}, {column: ()})
    if column not in sheet.cells:
        return teams

    sheet = sheet.only(~sheet.empty(column))
    espn_ids = sheet.integers("espn_team_id")
    sheet.refuse(espn_ids.duplicated(keep=False), "one team is listed twice", "espn_team_id")
    sheet.refuse(mmkit.genders_of(sheet, column, gender) != gender, f"no {gender}'s ID", column)

    columns = {"TeamID": sheet.integers(column), "Location": sheet.text("espn_location")}
    given = pd.DataFrame(columns).set_axis(pd.Index(espn_ids))
    return given.combine_first(teams)


def _kaggle_ids(
    names: pd.Series[str], directory: pd.DataFrame, league: mmkit.League, year: int
) -> pd.Series[int]:
    """By ESPN's ID. Names decide only for those of the league's teams that the directory lacks."""
    ids = directory.TeamID.reindex(names.index).astype(float)

    seasons_so_far = [season for season in league.seasons if season <= year]
    if seasons_so_far:
        teams = league.snapshot(seasons_so_far[-1]).teams
        unlisted = teams.difference(pd.Index(directory.TeamID))
        if len(unlisted):
            by_name = mmkit.TeamNames(league).match(names[~ids.isin(league.names.index)])
            is_sure = by_name.isin(unlisted) & ~by_name.duplicated(keep=False)
            ids.update(by_name[is_sure].astype(float))
    return ids.dropna().astype("int64")


def _conference_names(schedule: pd.DataFrame) -> pd.DataFrame:
    """A game within a conference has that conference's name."""
    named = schedule[["groups_id", "groups_short_name"]].dropna().drop_duplicates("groups_id")
    codes = [CONFERENCE_CODE.format(number) for number in named.groups_id]
    return pd.DataFrame({"ConfAbbrev": codes, "Description": named.groups_short_name.tolist()})


def _conferences(schedule: pd.DataFrame | None) -> pd.Series[float]:
    """The number of each team's conference, by ESPN's ID. Teams outside Division I have none."""
    if schedule is None:
        return pd.Series(dtype=float)
    home = schedule.set_index("home_id").home_conference_id
    away = schedule.set_index("away_id").away_conference_id
    numbers: pd.Series[float] = pd.concat([home, away]).dropna().groupby(level=0).min()
    return numbers
