import pytest

import mmkit


@pytest.fixture(scope="session")
def real_women(real_data):
    """With ESPN's players. Tests that share the league also share its seasons' lineups."""
    return mmkit.load_data([real_data / "kaggle/2026.zip", real_data / "espn/women"])["women"]
