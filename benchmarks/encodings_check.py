"""Do pages in legacy encodings get the verdict that they get in UTF-8?

    python benchmarks/encodings_check.py ODD_PAGES_FOLDER

The folder has kinds.tsv, with the columns file, kind and expected_encoding.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

from w3lib.encoding import resolve_encoding

from sitesieve_model.model import Model
from sitesieve_model.page import read_page

# Added to each html5lib case, which is otherwise ASCII, so that a wrong encoding shows.
PROBES = {
    "utf-8": "Le café est déjà prêt à être servi",
    "cp1252": "Le café est déjà prêt à être servi",
    "iso8859-2": "Zażółć gęślą jaźń, proszę",
    "euc_jp": "これは日本語のページです",
}


def main(folder: Path) -> None:
    model, tally = Model.load(), Counter[tuple[str, str]]()
    with (folder / "kinds.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["expected_encoding"]]
    for row in rows:
        body, codec = (folder / row["file"]).read_bytes(), row["expected_encoding"]
        codec = resolve_encoding(codec) or codec
        if is_case := row["kind"] == "html5lib-encoding":
            body += f"\n\"'>--></script></title><p>{PROBES[codec]}".encode(codec)
        page = read_page(body)
        in_utf8 = read_page(body.decode(codec, "replace").encode(), "text/html; charset=utf-8")
        verdicts = {
            (prediction.state, prediction.guess) for prediction in map(model.judge, (page, in_utf8))
        }
        same = page.text == in_utf8.text if is_case else len(verdicts) == 1
        tally[row["kind"], "right" if same else "wrong"] += 1
        if not same:
            print(f"{row['file']} ({codec})")
    for (kind, outcome), count in sorted(tally.items()):
        print(kind, outcome, count)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
