import shutil
from pathlib import Path

import pytest

import mmkit


@pytest.mark.parametrize(("first_day", "used"), [(0, ".mmkit/kaggle.zip"), (100, "data")])
def test_a_later_download_replaces_the_local_data_unless_it_has_lost_games(small, first_day, used):
    def write(folder, first, last):
        def cut(name, table):
            if name not in ("games", "box_scores"):
                return table
            return table[(table.Season < 2016) | table.DayNum.between(first, last)]

        mmkit.write_data(mmkit.Dataset("", {"men": small["men"].edited(cut)}), folder)

    write("data", 0, 95)
    write("download", first_day, 132)
    shutil.make_archive(".mmkit/kaggle", "zip", "download")
    assert Path(mmkit.load_data().origin) == Path(used)
