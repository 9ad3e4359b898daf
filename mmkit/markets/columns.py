"""The columns of a market's file. With an Opponent its rows are games; without one, they are teams."""

from mmkit.errors import MmkitError
from mmkit.files.cells import Sheet
from mmkit.files.locations import TableSource
from mmkit.files.scope import SCOPE_COLUMNS
from mmkit.files.sheets import read_sheet
from mmkit.markets.date_columns import DATE_COLUMNS, with_date_columns

FAVOURITE = ("Favorite", "Favourite", "Fav")
TEAM = {"Team": ("Home", "HomeTeam", *FAVOURITE, "TeamA", "Team1", "TeamName", "School", "Player", "TeamID")}
GAMES = {
    "Opponent": ("Away", "AwayTeam", "Visitor", "Underdog", "Dog", "TeamB", "Team2", "Opp", "OpponentID"),
    "Spread": ("Line", "PointSpread", "HomeSpread"),
    "Margin": ("OpponentSpread", "AwaySpread"),
    "Moneyline": ("ML", "TeamMoneyline", "HomeMoneyline", "HomeML", "FavoriteMoneyline"),
    "OpponentMoneyline": ("OpponentML", "AwayMoneyline", "AwayML", "UnderdogMoneyline", "OpponentOdds"),
    "OpponentChance": ("OpponentProbability", "OpponentProb"),
}
EITHER = {
    "Odds": ("TitleOdds", "ChampionshipOdds", "PretourneyOdds", "Futures"),
    "Chance": ("Probability", "Prob", "Pred", "WinProbability", "WinProb", "MidProb", "ImpliedProbability"),
}
ROUNDS = {
    "Round0": ("R64", "RoundOf64"),
    "Round1": ("R1", "Rd1", "Rd1Win", "R32", "RoundOf32"),
    "Round2": ("R2", "Rd2", "Rd2Win", "S16", "Sweet16", "SweetSixteen"),
    "Round3": ("R3", "Rd3", "Rd3Win", "E8", "Elite8", "EliteEight"),
    "Round4": ("R4", "Rd4", "Rd4Win", "F4", "Final4", "FinalFour"),
    "Round5": ("R5", "Rd5", "Rd5Win", "F2", "Final", "Finals", "NCG", "TitleGame"),
    "Round6": ("R6", "Rd6", "Rd6Win", "Champion", "Champ", "Title", "Championship"),
    "Round7": ("Rd7Win",),
}
HEADERLESS = ["Neutral", "Opponent", "OpponentScore", "Team", "TeamScore", "Date", "Margin"]


def read_market(file: TableSource) -> Sheet:
    """A file of lines, title odds or round-by-round chances, under our names for its columns."""
    optional = GAMES | EITHER | ROUNDS | DATE_COLUMNS | SCOPE_COLUMNS
    sheet = read_sheet(file, TEAM, optional, HEADERLESS)
    sheet.refuse_overflow()
    found = set(sheet.cells)
    if "Opponent" in found:
        if not found & {"Spread", "Margin", "Moneyline", *EITHER}:
            raise sheet.missing("Spread", "Margin", "Moneyline", "Chance")
    elif found & {"Spread", "Margin", "Moneyline", "OpponentMoneyline"}:
        raise MmkitError(f"{sheet.missing('Opponent')} A line needs both of its teams in one row.")
    elif not found & {*EITHER, *ROUNDS}:
        raise sheet.missing("Opponent", "Odds", "Chance", "Round1")
    return with_date_columns(sheet, TEAM | optional)
