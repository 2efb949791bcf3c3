"""Where one installation keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from sitesieve.drafts import replacing


@dataclass(frozen=True)
class Home:
    state: Path
    policy: Path
    store_url: str | None = None

    @classmethod
    def at(
        cls, state: Path | None = None, policy: Path | None = None, store_url: str | None = None
    ) -> "Home":
        """Open the state folder, making it if need be. A missing default policy is written."""
        os.umask(0o077)  # libraries make files here too, and all of them are private
        state = (state or platformdirs.user_data_path("sitesieve")).expanduser().absolute()
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        home = cls(state, (policy or state / "policy.toml").expanduser().absolute(), store_url)
        if policy is None and not home.policy.exists():
            write_whole(home.policy, preset("starter"))
        return home

    @property
    def database(self) -> str:
        return self.store_url or f"sqlite:///{self.state / 'sitesieve.db'}"

    @property
    def review_log(self) -> Path:
        return self.state / "review.jsonl"

    @property
    def last_good_policy(self) -> Path:
        return self.state / "policy.last-good"

    @property
    def logs(self) -> Path:
        return self.state / "logs"

    @property
    def lists(self) -> Path:
        return self.state / "compiled-lists"

    @property
    def models(self) -> Path:
        return self.state / "models"

    @property
    def authority(self) -> Path:
        """The folder of the certificate authority, private key included."""
        return self.state / "ca"


def preset(name: str) -> str:
    return (Path(__file__).parent / "policy" / "presets" / f"{name}.toml").read_text("utf-8")


def private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def write_whole(file: Path, text: str) -> None:
    """Write a private file so that a reader, or a crash, never meets half of it."""
    with replacing(file) as out:
        out.write(text.encode())
