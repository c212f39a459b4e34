"""Small studies, in memory and as folders."""

from random import Random

import pytest
from PIL import Image

from cuesearch_shared.classification import Answer, Classification
from cuesearch_shared.protocol import Block, Board, Cue, Item, Protocol, TrialRules
from cuesearch_shared.protocol_folder import load_protocol
from cuesearch_shared.wire import Classified
from processes import free_port

ITEMS = """item,a_park,a_tram,a_shop,b_park,b_tram,b_shop,correct
1,1,0,0,0,1,1,A
2,1,1,0,1,0,1,A
3,0,0,1,0,0,0,B
4,1,0,1,1,0,1,A
5,0,1,1,1,0,0,B
6,0,0,1,0,1,0,B
"""


@pytest.fixture(scope="session")
def study():
    """`study(...)` is a protocol. `pairs` are (A's values, B's values), or a number of random ones."""

    def make(pairs=6, *, cues=None, rules=None, repeats=1, practice=0, board=None, **more):
        cues = cues or [(0.9, 0.2), (0.8, 0.6), (0.7, 0.5), (0.6, 0.9)]
        if not isinstance(cues[0], Cue):
            cues = [
                Cue(name=f"c{n}", label=f"Cue {n}", validity=v, discrimination=d)
                for n, (v, d) in enumerate(cues)
            ]
        if isinstance(pairs, int):
            rng = Random(0)
            pairs = [[[rng.getrandbits(1) for _ in cues] for _ in "AB"] for _ in range(pairs)]
        items = tuple(
            Item(name=str(n), options=(tuple(a), tuple(b)), correct="A") for n, (a, b) in enumerate(pairs)
        )
        rules = TrialRules(**rules or {})
        blocks = (
            [Block(name="practice", items=items[:practice], rules=rules, practice=True)] if practice else []
        )
        blocks.append(Block(name="main", items=items, rules=rules, repeats=repeats))
        return Protocol(
            name="small", cues=tuple(cues), blocks=tuple(blocks), board=Board(**board or {}), **more
        )

    return make


@pytest.fixture
def study_folder(tmp_path):
    """`study_folder(more_settings)` is a folder with three cues and `trials` items."""

    def make(settings="", trials=6):
        folder = tmp_path / "study"
        folder.mkdir(exist_ok=True)
        files = {
            "protocol.toml": f"[task]\nfeedback_seconds = 0.1\n{settings}\n",
            "cues.csv": "cue,label,validity,discrimination\n"
            "park,Grünfläche,0.9,0.3\ntram,有轨电车,0.8,0.7\nshop,<b>Shop</b> {x},0.7,0.8\n",
            "items.csv": "".join(ITEMS.splitlines(keepends=True)[: trials + 1]),
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        return folder

    return make


@pytest.fixture
def flats(tmp_path):
    """`flats(settings, ...)` is a preference task, loaded from the folder `tmp_path / "flats"`.

    Its first cue has levels. `each` gives further columns of the items. The folder has a picture of each of
    the colours red, lime, blue and aqua.
    """

    def make(settings="", *, options=4, cues=3, each=None, pictures=False):
        folder = tmp_path / "flats"
        folder.mkdir(exist_ok=True)
        for colour in ("red", "lime", "blue", "aqua"):
            Image.new("RGB", (400, 300), colour).save(folder / f"{colour}.png")
        letters, rng, levels = "abcdefgh"[:options], Random(0), ["poor", "fair"]
        first = "c0,Cue 0,poor;fair," + ("red.png,lime.png;lime.png" if pictures else ",")
        rows = [
            "cue,label,levels,picture,level_pictures",
            first,
            *(f"c{n},Cue {n},,," for n in range(1, cues)),
        ]
        more = (each or {}) | {f"picture_{letter}": "blue.png" for letter in letters if pictures}
        items = [
            {
                f"{x}_c{n}": rng.randint(2, 99) if n else rng.choice(levels)
                for x in letters
                for n in range(cues)
            }
            | more
            for _ in range(3)
        ]
        table = [",".join(map(str, row)) for row in [items[0], *(item.values() for item in items)]]
        (folder / "cues.csv").write_text("\n".join(rows), encoding="utf-8")
        (folder / "items.csv").write_text("\n".join(table), encoding="utf-8")
        (folder / "protocol.toml").write_text(f"[task]\nshuffle_rows = false\n{settings}", encoding="utf-8")
        return load_protocol(folder)[0]

    return make


@pytest.fixture
def nowhere():
    """An address on this machine at which nothing listens."""
    return f"127.0.0.1:{free_port()}"


@pytest.fixture(scope="session")
def classified():
    """`classified(trials, ...)` is a reply from the service."""

    def make(trials, verdict="take-the-best", probability=0.99, next_slot=None, session="a" * 32):
        answer = Answer(verdict=verdict, best="take-the-best", probability=probability, probabilities={})
        blank = dict.fromkeys(["search", "stopping", "choice", "switch", "accuracy", "blind_share"])
        result = Classification(
            **blank,
            trials=trials,
            from_clicks=True,
            weights="validity",
            strategy=answer,
            choices_only=answer,
            estimates={},
            log_evidence={},
            guessing_log_bayes_factor=0.0,
            flags={},
            notes=(),
        )
        return Classified(session=session, classification=result, next_slot=next_slot)

    return make
