import mmkit


def wins(snapshot):
    return snapshot.games.WTeamID.value_counts()


mmkit_features = mmkit.hookimpl(lambda: [mmkit.Feature("wins", wins)])
