#!/usr/bin/env python3
"""Run coldwatch in a real terminal (tmux) and write its screen as an SVG picture.

    docs/screenshot.py docs/demo.svg --wait 18
    docs/screenshot.py log.svg --size 100x30 --keys Enter -- demo --theme light
"""
import argparse
import dataclasses
import html
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from pathlib import Path

WIDTH, HEIGHT, FONT_SIZE, MARGIN = 9, 18, 15, 12
FONTS = "'DejaVu Sans Mono',Menlo,Consolas,monospace"
BASIC = ("#1c1c1c #e05561 #8cc265 #d9a752 #4aa5f0 #c162de #42b3c2 #d0d0d0 "
         "#6b717d #ff616e #a5e075 #f0c674 #61afef #de73ff #4cd1e0 #ffffff").split()

# Shapes, not letters, so that they join whatever the font: left, top, width, height, in cells.
BLOCKS = {glyph: (0.0, 0.05, (i + 1) / 8, 0.9) for i, glyph in enumerate("▏▎▍▌▋▊▉")}
BLOCKS |= {glyph: (0.0, 0.95 - 0.1125 * (i + 1), 1.0, 0.1125 * (i + 1))
           for i, glyph in enumerate("▁▂▃▄▅▆▇█")}
BLOCKS |= {"▖": (0.0, 0.5, 0.5, 0.45)}
BLOCKS |= {"░": BLOCKS["█"], "─": (0.0, 0.47, 1.0, 0.06), "━": (0.0, 0.44, 1.0, 0.12),
           "│": (0.44, 0.0, 0.12, 1.0), "┃": (0.38, 0.0, 0.24, 1.0)}
CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1),
           "┏": (1, 1), "┓": (-1, 1), "┗": (1, -1), "┛": (-1, -1)}


@dataclasses.dataclass(frozen=True)
class Look:
    ink: str
    paper: str
    bold: bool = False
    dim: bool = False
    underline: bool = False
    reverse: bool = False


Row = list[tuple[str, Look]]


def palette(number: int) -> str:
    if number < 16:
        return BASIC[number]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = ((number - 16) // step % 6 for step in (36, 6, 1))
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def restyle(look: Look, plain: Look, parameters: str) -> Look:
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        ink, paper = look.ink, look.paper
        if code in (38, 48) and next(codes) == 5:
            colour = palette(next(codes))
            ink, paper = (colour, paper) if code == 38 else (ink, colour)
        elif code // 10 in (3, 9):
            ink = plain.ink if code == 39 else palette(code % 10 + 8 * (code >= 90))
        elif code // 10 in (4, 10):
            paper = plain.paper if code == 49 else palette(code % 10 + 8 * (code >= 100))
        look = plain if code == 0 else Look(
            ink, paper, code == 1 or (look.bold and code != 22),
            code == 2 or (look.dim and code != 22), code == 4 or (look.underline and code != 24),
            code == 7 or (look.reverse and code != 27))
    return look


def parse(capture: str, plain: Look) -> list[Row]:
    rows, look = [], plain
    for line in capture.splitlines():
        row: Row = []
        for parameters, glyph in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not glyph:
                look = restyle(look, plain, parameters)
                continue
            shown = dataclasses.replace(look, ink=look.paper,
                                        paper=look.ink) if look.reverse else look
            row += [(glyph, shown)] + [(" ", shown)] * (unicodedata.east_asian_width(glyph) == "W")
        rows.append(row)
    return rows


def rectangle(x: float, y: float, width: float, height: float, paint: str) -> str:
    return (f'<rect x="{x * WIDTH:.4g}" y="{y * HEIGHT:.4g}" width="{width * WIDTH:.4g}" '
            f'height="{height * HEIGHT:.4g}" {paint}/>')


def draw_run(x: int, y: int, text: str, look: Look) -> str:
    opacity = (0.55 if look.dim else 1) * (0.45 if text[0] == "░" else 1)
    fade = f' opacity="{opacity:.2g}"' if opacity < 1 else ""
    paint = f'fill="{look.ink}"{fade}'
    if text[0] in BLOCKS:
        left, top, width, height = BLOCKS[text[0]]
        return rectangle(x + left, y + top, width * len(text), height, paint)
    if text in CORNERS:
        across, down = CORNERS[text]
        middle_x, middle_y = (x + 0.5) * WIDTH, (y + 0.5) * HEIGHT
        return (f'<path d="M{middle_x + across * WIDTH / 2} {middle_y}Q{middle_x} {middle_y} '
                f'{middle_x} {middle_y + down * WIDTH / 2}V{middle_y + down * HEIGHT / 2}" '
                f'fill="none" '
                f'stroke="{look.ink}" stroke-width="{2.2 if text in "┏┓┗┛" else 1.1}"{fade}/>')
    left = (x + text.count(" ")) * WIDTH
    style = ' font-weight="bold"' * look.bold + ' text-decoration="underline"' * look.underline
    letters = html.escape(text.replace(" ", ""))
    return letters and f'<text x="{left}" y="{y * HEIGHT + 14}" {paint}{style}>{letters}</text>'


def draw_row(y: int, row: Row, paper: str) -> str:
    def kind(x: int) -> tuple[object, Look]:
        """Cells of one kind are drawn as one shape."""
        glyph, look = row[x]
        if glyph in BLOCKS and BLOCKS[glyph][2] == 1:
            return glyph, look
        word = sum(cell[0] == " " for cell in row[:x + 1])
        return f"word {word}" if glyph.isascii() else x, look

    shapes = []
    for colour, cells in itertools.groupby(range(len(row)), lambda x: row[x][1].paper):
        run = list(cells)
        if colour != paper:
            shapes.append(rectangle(run[0], y, len(run), 1, f'fill="{colour}"'))
    for (_, look), cells in itertools.groupby(range(len(row)), kind):
        run = list(cells)
        shapes.append(draw_run(run[0], y, "".join(row[x][0] for x in run), look))
    return "".join(shapes)


def picture(rows: list[Row], columns: int) -> str:
    papers = [look.paper for row in rows for _, look in row]
    paper = max(set(papers), key=papers.count)
    width, height = columns * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN
    body = "\n".join(draw_row(y, row, paper) for y, row in enumerate(rows))
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{FONTS}" font-size="{FONT_SIZE}">\n'
            f'<rect width="100%" height="100%" rx="8" fill="{paper}"/>\n'
            f'<g transform="translate({MARGIN} {MARGIN})">\n{body}\n</g></svg>\n')


def capture(command: list[str], size: list[str], keys: list[str], seconds: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8"}

        def tmux(*words: str) -> str:
            return subprocess.run(["tmux", "-u", "-S", f"{folder}/socket", *words], check=True,
                                  env=environment, capture_output=True, text=True).stdout

        tmux("-f", "/dev/null", "new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c",
             'TERM=screen-256color "$@"; exec sleep 600', "sh", *command)
        try:
            time.sleep(seconds)
            for key in keys:
                tmux("send-keys", key)
                time.sleep(0.3)
            return tmux("capture-pane", "-p", "-e", "-N")
        finally:
            tmux("kill-server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--binary", type=Path,
                        default=Path(__file__).resolve().parents[1] / "build/release/coldwatch")
    parser.add_argument("--size", default="172x48", help="COLUMNSxROWS")
    parser.add_argument("--keys", nargs="*", default=[], help="to press first, as tmux names them")
    parser.add_argument("--wait", type=float, default=3, help="seconds before the first key")
    parser.add_argument("--light", action="store_true", help="a terminal that is black on white")
    own = list(itertools.takewhile(lambda word: word != "--", sys.argv[1:]))
    options = parser.parse_args(own)
    if not options.binary.exists():
        parser.error(f"there is no {options.binary}: run ./dev build")
    words = sys.argv[len(own) + 2:] or ["demo", "--theme", "dark"]
    size = options.size.split("x")
    screen = capture([str(options.binary.resolve()), *words], size, options.keys, options.wait)
    plain = Look("#202020", "#ffffff") if options.light else Look("#d0d0d0", "#16181d")
    options.output.write_text(picture(parse(screen, plain), int(size[0])), encoding="utf-8")


if __name__ == "__main__":
    main()
