"""What one season of ESPN's files adds to a league."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

import mmkit

from .files import BOX, NCAA_TOURNAMENT, SELECTION_SUNDAY, Feed, day_zero, read
from .games import TEAMS, box_scores, known_games, matched, results, with_ids
from .repairs import repaired
from .status import finished
from .teams import conferences, division_one, kaggle_ids, locations

MOST_HOSTS = 16
BOXES_OF = {"games": "box_scores", "tourney_games": "tourney_box_scores"}
Rows = Iterator[tuple[str, pd.DataFrame]]


class Season:
    """One season's files, set beside what the league already has of it."""

    def __init__(self, league: mmkit.League, year: int, files: Feed, known: pd.DataFrame) -> None:
        self.league, self.year = league, year
        self.known = known_games(league, year)
        boxed = sum(len(league.table(name, year)) for name in BOXES_OF.values())
        self.whole = year in league.tournaments and boxed >= self.known.table.isin(BOXES_OF).sum()
        # Players' rows are slow to read, and add nothing here to a season that has all its box scores.
        unread = "player_box" if self.whole and len(files) > 1 else None
        self.files = files
        self.published = {kind: read(file) for kind, file in files.items() if kind != unread}
        self.feed = finished({kind: repaired(kind, rows) for kind, rows in self.published.items()})
        self.schedule = self.feed.get("schedule")
        self.conferences = (
            pd.Series(dtype=float) if self.schedule is None else conferences(self.schedule)
        )
        every_game = results(self.feed)
        self.ids = self._division_one(every_game, known)
        games = with_ids(every_game, self.ids)
        old = matched(games, self.known)
        if len(old) < (every_game.DayNum <= self.known.DayNum.max()).sum() / 4:
            raise mmkit.MmkitError(
                f"{next(iter(files.values())).name} does not hold the {league.gender}'s games of {year} that the "
                "rest of the data has. Is it the other gender's, or is one of the two simulated?"
            )
        self.new = self._sorted(games.drop(index=old.index))
        parts = [part for part in (old, self.new) if len(part)]  # pandas 2 warns of an empty one
        self.games = pd.concat(parts or [old])

    def _division_one(self, games: pd.DataFrame, known: pd.DataFrame) -> pd.Series[int]:
        """Kaggle's ID for each of ESPN's teams in Division I."""
        names = locations(self.published)
        ids = kaggle_ids(names, known, self.league, self.year)
        regular = games[games.DayNum <= SELECTION_SUNDAY]
        members = division_one(self.year, regular, known)
        if self.schedule is not None and len(self.conferences):
            # The schedule decides for the teams that it lists. If it has lost games, that is not all.
            listed = pd.Index(pd.concat([self.schedule.home_id, self.schedule.away_id]))
            members = self.conferences.index.union(members.difference(listed))
        if strangers := [
            f"{names.get(team, '?')} ({team:.0f})"
            for team in members.difference(ids.index)
            if team > 0
        ]:
            mmkit.warn(
                f"ESPN's {self.league.gender}'s teams of {self.year} with no ID of Kaggle's are left out, with their "
                f"games: {', '.join(strangers)}. To keep them, put a team-ids.csv beside ESPN's files, with the "
                "columns espn_team_id, espn_location, MTeamID and WTeamID."
            )
        if self.year in self.league.seasons and self.league.snapshot(self.year).has("conferences"):
            return ids[ids.isin(self.league.snapshot(self.year).teams)]
        return ids[ids.index.isin(members)]

    def _sorted(self, games: pd.DataFrame) -> pd.DataFrame:
        """New games, each with its table. Days that Kaggle covers get none: it leaves some games out on purpose."""
        field = self.league.field(self.year)
        ncaa = games.tournament_id == NCAA_TOURNAMENT
        if field:
            ncaa = games[TEAMS].isin(field.teams.tolist()).all(axis=1)
        elif self.schedule is not None:
            # The schedule may lack later rounds. A team plays in no other tournament besides this one.
            listed = self.schedule[self.schedule.tournament_id == NCAA_TOURNAMENT]
            entrants = pd.concat([listed.home_id, listed.away_id]).map(self.ids)
            ncaa |= games[TEAMS].isin(entrants.tolist()).any(axis=1) & (
                games.DayNum > SELECTION_SUNDAY
            )
        others = "secondary_games" if field or ncaa.any() else ""
        table = np.select(
            [games.DayNum <= SELECTION_SUNDAY, ncaa], ["games", "tourney_games"], others
        )
        games = games.assign(Season=self.year, table=table, differ=False)
        covered = games.table.map(self.known.groupby("table").DayNum.max()).astype(float).fillna(-1)
        # An early release may hold only part of its last day.
        later = games.DayNum > covered if field else games.DayNum >= covered
        return games[later & (games.table != "")]

    def tables(self) -> Rows:
        yield "teams", pd.DataFrame({"TeamID": self.ids})
        regions = {f"Region{letter}": "" for letter in "WXYZ"}
        yield "seasons", pd.DataFrame([{"DayZero": f"{day_zero(self.year):%m/%d/%Y}", **regions}])
        if self.league.table("conferences", self.year).empty:
            names = self.conferences.reindex(self.ids.index).dropna().map("espn_{:.0f}".format)
            yield (
                "conferences",
                pd.DataFrame({"TeamID": self.ids[names.index], "ConfAbbrev": names}),
            )
        for name, games in self.new.groupby("table"):
            yield str(name), games
        if len(self.games) and not self.whole:
            yield from self._box_scores()
        if self.schedule is not None:
            yield (
                "entrants",
                self._entrants(self.schedule[self.schedule.tournament_id == NCAA_TOURNAMENT]),
            )

    def _box_scores(self) -> Rows:
        boxed = self.games[~self.games.differ].reset_index()
        sides = box_scores(self.feed, self.year)
        sides = sides.assign(TeamID=sides.team_id.map(self.ids)).set_index(["game_id", "TeamID"])[
            list(BOX)
        ]
        for side in "WL":
            boxed = boxed.join(sides.add_prefix(side), on=["game_id", f"{side}TeamID"], how="inner")
        for name, boxes in BOXES_OF.items():
            yield boxes, boxed[boxed.table == name]

    def _entrants(self, games: pd.DataFrame) -> pd.DataFrame:
        """Each team as its first game shows it, which was set on Selection Sunday. Placeholders have no ID."""
        sides = [
            pd.DataFrame(
                {
                    "DayNum": games.DayNum,
                    "Region": games.notes_headline.fillna("").map(_region),
                    "Line": games[f"{side}_current_rank"],
                    "TeamID": games[f"{side}_id"].map(self.ids),
                    "Hosts": (games.neutral_site == 0) & (side == "home"),
                }
            )
            for side in ("home", "away")
        ]
        first = (
            pd.concat(sides).sort_values("DayNum").dropna(subset="TeamID").drop_duplicates("TeamID")
        )
        first = first[first.Line.between(1, 16) & (first.Region != "")]
        hosts = first.Hosts & (
            first.Hosts.sum() <= MOST_HOSTS
        )  # more would mean that courts are not marked
        return first.assign(Hosts=hosts).astype(
            {"Line": "int64", "TeamID": "int64", "Hosts": "int64"}
        )


def _region(headline: str) -> str:
    """From "... - East Region - 1st Round", or "... - Regional 2 in Sacramento - First Four"."""
    parts = headline.title().split(" - ")
    if len(parts) < 3:
        return ""
    return re.sub(r"Regional (\d) In (.+)", r"\2 \1", re.sub(r" Region(al)?$", "", parts[-2]))
