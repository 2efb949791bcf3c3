"""Commented policies to start from."""

from pathlib import Path


def preset(name: str) -> str:
    return Path(__file__).with_name(f"{name}.toml").read_text("utf-8")
