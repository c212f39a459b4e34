"""E-Prime's text log of a session, as a table with a row for each trial.

The log has a header, and then a frame of lines `name: value` for each run of a procedure. A frame is written
when its procedure ends, so a block's frame follows those of its trials, and is missing after a crash.
"""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cuesearch_shared import limits

_HEADER_START = "*** Header Start ***"
_LEVEL_LINES = {f"Level: {level}": level for level in range(1, 11)}  # E-Prime has ten levels
_SESSION_LEVEL = 1


@dataclass
class _Frame:
    """What was logged of a session, a block or a trial. `line` is where it begins in the file."""

    level: int
    line: int
    values: dict[str, str] = field(default_factory=dict)


def eprime_log_as_csv(text: str) -> str:
    """Return a log as CSV, and any other text as it is.

    Each row stands on the line where its frame begins in the log, so that messages name the right place. A
    name that is logged at several levels gets the level's name in brackets, as in Procedure[Block].
    """
    if not text.startswith(_HEADER_START):
        return text
    frames, level_names = _read_frames(text)
    rows = dict(_innermost_frames(frames, level_names))
    levels_by_name: dict[str, set[int]] = defaultdict(set)
    for frame in frames:
        for name in frame.values:
            levels_by_name[name].add(frame.level)
    for level, name in level_names.items():
        if level > _SESSION_LEVEL and any(frame.level >= level for frame in frames):
            levels_by_name[name].add(level)
    columns = [(name, level) for name, levels in levels_by_name.items() for level in sorted(levels)]

    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(
        f"{name}[{level_names.get(level, level)}]" if len(levels_by_name[name]) > 1 else name
        for name, level in columns
    )
    if len(columns) <= limits.MAX_TABLE_COLUMNS:  # otherwise the headings alone get the table refused
        for line in range(2, max(rows, default=0) + 1):
            row = rows.get(line)
            writer.writerow(
                [row[level].get(name, "") if level in row else "" for name, level in columns] if row else []
            )
    return file.getvalue()


def _read_frames(text: str) -> tuple[list[_Frame], dict[int, str]]:
    """Return the frames in order, and the levels' names. A header is a frame of level 1.

    The frame that ends a session is merged with its header, whose values it repeats.
    """
    frames: list[_Frame] = []
    level_names: dict[int, str] = {}
    session = frame = _Frame(_SESSION_LEVEL, 0)
    is_between_frames = False  # within a frame, Level is a name like any other
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        name, colon, value = line.partition(":")
        if line.lstrip("\ufeff") == _HEADER_START:  # which recurs in logs that were joined
            session = frame = _Frame(_SESSION_LEVEL, number)
            frames.append(session)
            level_names = {}
        elif is_between_frames and (level := _LEVEL_LINES.get(line)):
            frame = session if level == _SESSION_LEVEL else _Frame(level, number)
            if frame is not session:
                frames.append(frame)
        elif name == "LevelName" and frame is session:
            level_names[len(level_names) + 1] = value.strip()
        elif colon:
            frame.values[name] = value.strip()
        if line:
            is_between_frames = line.endswith(" End ***") and not colon
    return frames, level_names


def _innermost_frames(
    frames: Sequence[_Frame], level_names: dict[int, str]
) -> Iterator[tuple[int, dict[int, dict[str, str]]]]:
    """Yield the line of each frame that has none inside, with its values and those around it, by level.

    Each level's values include its count within the level above, from 1, under the level's name.
    """
    open_values: dict[int, dict[str, str]] = {}  # of the frames that have begun, which their ends fill in
    counts = Counter[int]()
    for frame in frames:
        if frame.level == _SESSION_LEVEL:
            open_values, counts = {_SESSION_LEVEL: frame.values}, Counter()
            continue
        is_innermost = frame.level not in open_values
        for level in range(_SESSION_LEVEL + 1, frame.level + 1):
            if level not in open_values:
                counts[level] += 1
                counts[level + 1] = 0
                open_values[level] = {level_names.get(level, ""): str(counts[level])}
        open_values[frame.level].update(frame.values)
        if is_innermost:
            yield frame.line, open_values
        open_values = {level: values for level, values in open_values.items() if level < frame.level}
