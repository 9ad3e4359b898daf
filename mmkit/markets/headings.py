"""What the columns of a file of odds may be called."""

from __future__ import annotations

# Such a column may stand in for Team. Wherever it is, its team is favoured, whatever the sign.
FAVOURITE = ["Favorite", "Favourite", "Fav"]

# fmt: off
# The team that a row's price is for.
OUTCOME = ["YesSubTitle", "GroupItemTitle", "OutcomeName", "OutcomesName", "Selection",
           "SelectionName", "Participant", "Runner", "Outcome", "Name", "Label"]
# What an exchange calls a price. It is a chance, in dollars or in cents.
TRADES = ["LastPriceDollars", "LastPrice", "LastTradePrice", "YesPrice", "Last"]

# Our name for each column, and the other headings that mean it. To accept a new heading, add it
# to its list. Case, spaces and punctuation do not count. If a file has several headings from one
# list, the earliest in the list is used, and a heading goes to the first name that it suits.
HEADINGS = {
    "Team": ["Home", "HomeTeam", *FAVOURITE, "TeamA", "Team1", "TeamName", "School", "Player",
             "TeamID", "HomeName", *OUTCOME, "Matchup"],

    # Lines.
    "Opponent": ["Away", "AwayTeam", "Visitor", "Underdog", "Dog", "TeamB", "Team2", "Opp",
                 "OpponentID", "Road", "AwayName"],
    # Negative if Team is favoured.
    "Spread": ["Line", "PointSpread", "HomeSpread", "Point", "OutcomePoint", "OutcomesPoint",
               "Handicap"],
    "Margin": ["OpponentSpread", "AwaySpread"],  # positive if Team is favoured
    "Moneyline": ["ML", "TeamMoneyline", "HomeMoneyline", "HomeML", "FavoriteMoneyline",
                  "FavoriteML", "FavML", "Team1ML", "HomeOdds", "HomePrice"],
    "OpponentMoneyline": ["OpponentML", "AwayMoneyline", "AwayML", "UnderdogMoneyline",
                          "UnderdogML", "DogML", "Team2ML", "VisitorML", "VisitorMoneyline",
                          "RoadML", "OpponentOdds", "AwayOdds", "AwayPrice"],
    "OpponentChance": ["OpponentProbability", "OpponentProb"],

    # Of winning the game if the file is of games, and otherwise of the title.
    "Odds": ["TitleOdds", "ChampionshipOdds", "PretourneyOdds", "Futures"],
    "Chance": ["Probability", "Prob", "Pred", "WinProbability", "WinProb", "MidProb",
               "ImpliedProbability"],
    # It stands in for those, and its values show for which.
    "Price": ["OutcomePrice", "OutcomesPrice", "AmericanOdds", "OddsAmerican", "DecimalOdds",
              "OddsDecimal", *TRADES],
    "Bid": ["YesBidDollars", "YesBid", "BestBid"],
    "Ask": ["YesAskDollars", "YesAsk", "BestAsk"],

    # Of winning a round, or reaching the next stage. Some sites count the play-ins as round 1.
    "Round0": ["R64", "RoundOf64"],
    "Round1": ["R1", "Rd1", "Rd1Win", "R32", "RoundOf32"],
    "Round2": ["R2", "Rd2", "Rd2Win", "S16", "Sweet16", "SweetSixteen"],
    "Round3": ["R3", "Rd3", "Rd3Win", "E8", "Elite8", "EliteEight"],
    "Round4": ["R4", "Rd4", "Rd4Win", "F4", "Final4", "FinalFour"],
    "Round5": ["R5", "Rd5", "Rd5Win", "F2", "Final", "Finals", "NCG", "TitleGame"],
    "Round6": ["R6", "Rd6", "Rd6Win", "Champion", "Champ", "Title", "Championship"],
    "Round7": ["Rd7Win"],

    # Where a row holds one price: whose it is, in which game and market, and who offers it.
    "Outcome": [*OUTCOME, "Side"],
    "Home": ["HomeTeam"],
    "Game": ["GameID", "EventID", "EventTicker", "Matchup", "Match", "Fixture", "Event", "ID"],
    "Market": ["MarketKey", "MarketsKey", "MarketType", "MarketName", "BetType", "Key", "Bet",
               "Type", "Stage", "Round"],
    "Question": [],
    "Period": ["GamePeriod", "Segment"],
    "Main": ["IsMain", "IsMainLine"],
    "Book": ["Bookmaker", "Sportsbook", "BookmakerKey", "BookmakersKey", "BookmakerTitle",
             "BookmakersTitle", "BookmakerName", "BookName", "Provider", "Site", "Source"],

    # Updated is when the row was known. Date is that, or the day of its game. Injury reports
    # and overrides take these headings too.
    "Date": ["GameDate", "CommenceTime"],
    "Updated": ["LastUpdated", "LastUpdate", "UpdatedAt", "Update", "AsOf", "Timestamp",
                "DateTime", "Reported", "Posted", "Published"],
}

# What the cells under Market may say. A round may go by any of its headings too.
MARKETS = {
    "Moneyline": ["H2H", "ML", "Moneylines", "HeadToHead", "MatchWinner", "GameWinner"],
    "Spread": ["Spreads", "PointSpread", "Handicap", "ATS"],
    "Round6": ["Outright", "Outrights", "Futures", "ChampionshipWinner", "NationalChampion",
               "NationalChampionship", "TournamentWinner"],
}
# Failing those, the words of a market or of an exchange's question tell, in this order.
ROUNDS_IN_WORDS = {
    "Round2": r"sweet.?(?:16|sixteen)",
    "Round3": r"elite.?(?:8|eight)",
    "Round4": r"final.?(?:4|four)|region",
    "Round5": r"(?:reach|make|qualify|advance).*(?:final|championship|title)",
    "Round6": r"win|champion|title",
}
ABOUT_A_GAME = r" (?:at|vs\.?|@) "
# What shows, under each of these columns, that a row is for some other bet.
OTHER_BETS = {
    "Market": r"total|over.?under|half|quarter|alternate|player|[_ ](?:h[12]|q[1-4])\b",
    "Period": r"half|quarter|\b(?:h[12]|[12]h|q[1-4]|[1-4]q)\b",
    "Main": r"^(?:false|no|0)$",
    "Outcome": r"^no$",
}
# fmt: on

HEADERLESS = ["Neutral", "Opponent", "OpponentScore", "Team", "TeamScore", "Date", "Margin"]
ROUND_COLUMNS = [column for column in HEADINGS if column.startswith("Round")]
DATE_COLUMNS = ["Date", "Updated"]
