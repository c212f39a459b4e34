"""Where the project's files are, for tests at any depth."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
FORMATS = ROOT / "tests" / "formats"  # frozen examples of what released versions stored
