import re

from support.paths import DOCS

PAGE = (DOCS / "domains.md").read_text(encoding="utf-8")


def test_the_example_prints_what_the_page_says(capsys):
    [(code, printed)] = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, flags=re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == printed
