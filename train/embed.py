# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy>=2", "torch>=2.13", "transformers>=5", "wordfreq==3.1.1"]
# ///
"""A vector for each common word of 35 languages: uv run train/embed.py vectors.npz

Each word passes once through a multilingual encoder. recipe.py folds the vectors into the SVM's
weights, so the encoder is needed for nothing else. It takes about 25 minutes on one core that has
bfloat16. The encoder's own output is kept beside the result, so a second run adds only new words.
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch
import wordfreq
from transformers import AutoModel, AutoTokenizer

ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
DIMENSIONS = 256
WORDS = {
    "en": 80_000,
    **dict.fromkeys(("es", "pt", "fr", "de", "ru"), 20_000),
    **dict.fromkeys(("zh", "ja"), 25_000),
    **dict.fromkeys(("tr", "ar", "ko", "it", "pl", "id"), 14_000),
    **dict.fromkeys(("vi", "nl", "uk", "cs", "fa", "hi"), 7_000),
    **dict.fromkeys(("sv", "da", "nb", "fi", "hu", "ro", "el", "bg", "sk", "sh"), 5_000),
    **dict.fromkeys(("bn", "ur", "he", "fil"), 4_000),
}
RARE = 1e-7
BATCH = 256


def vocabulary(tokenizer):
    """Words, each with its frequency in the language that uses it most."""
    found = {}
    for language, count in WORDS.items():
        frequency = wordfreq.get_frequency_dict(language)
        for word in wordfreq.top_n_list(language, count):
            if not re.search(r"[\d'’._]", word):
                found[word] = max(found.get(word, 0), frequency[word])
    # wordfreq has no Thai, but most of the encoder's Thai pieces are whole words.
    pieces = {piece.lstrip("▁") for piece in tokenizer.get_vocab()}
    for piece in sorted(pieces):
        if re.fullmatch("[\u0e00-\u0e7f]{3,}", piece):
            found.setdefault(piece, RARE)
    return found


def encode(tokenizer, words):
    model = AutoModel.from_pretrained(ENCODER, dtype=torch.bfloat16).eval()
    pieces = tokenizer(words, truncation=True, max_length=12)["input_ids"]
    lengths = np.array([len(word) for word in pieces])
    vectors = np.zeros((len(words), model.config.hidden_size), np.float16)
    with torch.inference_mode():
        # Words of one length need no padding.
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            print(f"{len(rows)} words of {length} pieces", file=sys.stderr)
            for start in range(0, len(rows), BATCH):
                batch = rows[start : start + BATCH]
                states = model(input_ids=torch.tensor([pieces[row] for row in batch]))
                vectors[batch] = states.last_hidden_state.float().mean(1).numpy()
    return vectors


def reduce(vectors):
    """Principal components, partly whitened so that the first few do not drown the rest."""
    vectors = unit(vectors.astype(np.float32))
    vectors -= vectors.mean(axis=0)
    variance, axes = np.linalg.eigh(vectors.T @ vectors)
    return unit(vectors @ (axes[:, -DIMENSIONS:] * variance[-DIMENSIONS:] ** -0.25))


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def main(out):
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    found = vocabulary(tokenizer)
    words = list(found)
    kept = out.with_suffix(".encoded.npz")
    encoded = {}
    if kept.exists():
        with np.load(kept) as saved:
            encoded = dict(zip(saved["words"].tolist(), saved["vectors"], strict=True))
    if new := [word for word in words if word not in encoded]:
        encoded.update(zip(new, encode(tokenizer, new), strict=True))
        np.savez(kept, words=list(encoded), vectors=list(encoded.values()))
    vectors = reduce(np.array([encoded[word] for word in words])).astype(np.float16)
    np.savez(out, words=words, frequency=list(found.values()), vectors=vectors)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
