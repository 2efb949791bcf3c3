"""The pages that the origin serves."""

import random
from pathlib import Path

from benchmarks.peers.programs import Failure

_COOKING = """Simple recipes for busy cooks. Roast the vegetables with garlic and lemon. Simmer a
tomato soup for dinner. Bake a chocolate cake with butter and flour. Every recipe lists ingredients,
cooking time and servings. Preheat the oven and knead the bread dough. Toss the pasta with cheese
and basil. Find salads, sauces and desserts for the whole family"""
_BETTING = """Online casino with slots, roulette, blackjack and poker. Claim a casino bonus and free
spins. Sports betting at the best odds in our sportsbook. Place your bets and win the jackpot.
Online gambling for real money. Play baccarat, craps, keno and video poker. Wagering terms apply"""


def _page(prose: str, size: int) -> bytes:
    """Exactly `size` bytes of cards, with far more markup than text, as on a real page."""
    rng, sentences = random.Random(0), " ".join(prose.split()).split(". ")
    parts = [f"<!doctype html><html><head><meta charset=utf-8><title>{sentences[0]}</title><body>"]
    length = len(parts[0])
    while length < size:
        key = f"{rng.getrandbits(48):x}"
        parts.append(
            f'<div class="card card-{key[:4]} column-4" data-id="{key}"><a href="/posts/{key}">'
            f'<img src="/media/{key}.webp" width="640" height="360" loading="lazy" alt=""></a>'
            f'<p class="card-text">{rng.choice(sentences)}.</p></div>\n'
        )
        length += len(parts[-1])
    return "".join(parts[:-1]).ljust(size).encode()


def harmless(size: int) -> bytes:
    return _page(_COOKING, size)


def casino() -> bytes:
    return _page(_BETTING, 10_000)


def read_folder(folder: Path) -> list[bytes]:
    if pages := [file.read_bytes() for file in sorted(folder.rglob("*.html"))]:
        return pages
    raise Failure(f"{folder} holds no .html file")
