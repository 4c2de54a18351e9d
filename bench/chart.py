"""The one-thread races as an SVG bar chart, in colours that read on both light and dark pages."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from .measure import Results
from .races import RACES, Race

WIDTH, LABEL_WIDTH, VALUE_ROOM = 760, 230, 170
ROW_HEIGHT, BAR_HEIGHT, HEADING_HEIGHT = 20, 12, 34
INK, AHEAD, BEHIND = "#777f89", "#2f81f7", "#d9730d"
TITLE = "How many times as fast as the fastest other library, on one processor core"
NOTE = "A bar that passes the dashed line means that mxautograd is faster."


def text(x: float, y: float, content: str, anchor: str = "start", weight: int = 400) -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}" fill="{INK}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" dy="0.35em" {style}>{escape(content)}</text>'


def lead(results: Results, race: Race) -> tuple[float, str]:
    """The best peer's time over ours, and that peer."""
    (ours, _), (theirs, peer) = results[race.key(1)]
    return theirs / ours, peer


def bars(results: Results, races: list[Race], top: float, unit: float) -> Iterator[str]:
    """A bar is `unit` pixels long where the library is level with its peer."""
    for i, race in enumerate(races):
        (ratio, peer), y = lead(results, race), top + (i + 0.5) * ROW_HEIGHT
        yield text(LABEL_WIDTH - 10, y, race.label, anchor="end")
        place = f'x="{LABEL_WIDTH}" y="{y - BAR_HEIGHT / 2:.0f}" width="{ratio * unit:.1f}" height="{BAR_HEIGHT}"'
        yield f'<rect {place} rx="2" fill="{AHEAD if ratio >= 1 else BEHIND}"/>'
        yield text(LABEL_WIDTH + max(ratio, 1) * unit + 6, y, f"{ratio:.2f}\N{MULTIPLICATION SIGN} {peer}")
    level = f"M{LABEL_WIDTH + unit:.1f} {top:.0f}v{len(races) * ROW_HEIGHT}"
    yield f'<path d="{level}" stroke="{INK}" stroke-dasharray="3 2"/>'


def draw(results: Results) -> str:
    races = [race for race in RACES if race.key(1) in results]
    unit = (WIDTH - LABEL_WIDTH - VALUE_ROOM) / max([1, *(lead(results, race)[0] for race in races)])
    parts, top = [text(WIDTH / 2, HEADING_HEIGHT / 2, TITLE, "middle", 600)], HEADING_HEIGHT
    for group in dict.fromkeys(race.group for race in races):
        members = [race for race in races if race.group == group]
        parts.append(text(LABEL_WIDTH, top + HEADING_HEIGHT / 2, group, weight=600))
        parts += bars(results, members, top + HEADING_HEIGHT, unit)
        top += HEADING_HEIGHT + len(members) * ROW_HEIGHT
    parts.append(text(WIDTH / 2, top + HEADING_HEIGHT / 2, NOTE, "middle"))
    size = f'width="{WIDTH}" height="{top + HEADING_HEIGHT}" viewBox="0 0 {WIDTH} {top + HEADING_HEIGHT}"'
    font = 'font-family="Helvetica, Arial, sans-serif" font-size="13"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font} role="img">'
    return "\n".join([opening, f"<title>{TITLE}</title>", *parts, "</svg>\n"])
