import csv
import shlex
import shutil

import pytest
from typer.testing import CliRunner

from cuesearch.cli.main import app
from cuesearch_shared.errors import CuesearchError

TABLES = {
    "cues": "cue,direction\nrent,lower\nsize,higher\n",
    "boxes": "box,option,cue\na0,A,rent\na1,B,rent\nb0,A,size\nb1,B,size\nheading,,\n",
    "items": "item,a_rent,a_size,b_rent,b_size\nflats,650,40,700,62\nlofts,900,81,820,55\n",
}


class Importer:
    """A folder with the small tables in it, in which commands are typed."""

    def __init__(self, folder):
        self.folder = folder
        self.save(**TABLES)

    def save(self, **tables):
        for name, text in tables.items():
            (self.folder / f"{name}.csv").write_text(text, "utf-8")

    def imports(self, typed):
        """The rows that were written. `said` has what the command printed."""
        words = ["import", *shlex.split(typed), "--cues", "cues.csv", "--out", "out"]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        self.said = result.stderr
        with (self.folder / "out" / "trials.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def imports_again(self, typed):
        shutil.rmtree(self.folder / "out")
        return self.imports(typed)

    def refuses(self, typed):
        with pytest.raises(CuesearchError) as refusal:
            self.imports(typed)
        assert not (self.folder / "out").exists()
        assert not list(self.folder.glob(".*"))
        return str(refusal.value)


@pytest.fixture
def importer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Importer(tmp_path)
