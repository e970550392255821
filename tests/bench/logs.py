"""The log of a busy SGLang server: half decode lines, 30% prefill lines and 20% requests."""
import itertools
import random
import time
from typing import Iterator

STAMP = "YYYY-MM-DD hh:mm:ss"
JOURNALCTL_STAMP = "Mon DD hh:mm:ss"
BLOCK_LINES = 100


def serving_line(number: int, dice: random.Random) -> str:
    load = f"token usage: 0.{dice.randrange(10, 60)}"
    running = f"#running-req: {dice.randrange(40, 60)}"
    if number % 10 < 5:
        return (f"[{STAMP} TP0] Decode batch, {running}, #token: {dice.randrange(10**5, 10**6)}, "
                f"{load}, cuda graph: True, gen throughput (token/s): "
                f"{dice.uniform(1900, 2200):.2f}, #queue-req: 0\n")
    if number % 10 < 8:
        return (f"[{STAMP} TP0] Prefill batch, #new-seq: 1, #new-token: {dice.randrange(4000)}, "
                f"#cached-token: {dice.randrange(900)}, {load}, {running}, #queue-req: 0\n")
    return (f"[{STAMP}] INFO:     10.0.3.{dice.randrange(250)}:{dice.randrange(32768, 60999)} - "
            '"POST /v1/chat/completions HTTP/1.1" 200 OK\n')


def stamped(text: str, seconds: float) -> str:
    for stamp, form in (STAMP, "%F %T"), (JOURNALCTL_STAMP, "%b %d %T"):
        text = text.replace(stamp, time.strftime(form, time.gmtime(seconds)))
    return text


def serving_blocks(lines: int, begin: float, step: float, prefix: str = "") -> Iterator[str]:
    """That many lines, in blocks whose times are step seconds apart."""
    dice = random.Random(1)
    blocks = ["".join(prefix + serving_line(number, dice) for number in range(BLOCK_LINES))
              for _ in range(97)]
    for number, block in zip(range(lines // BLOCK_LINES), itertools.cycle(blocks)):
        yield stamped(block, begin + number * step)
