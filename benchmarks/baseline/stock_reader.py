"""Reads each note once with the base model under stock Transformers: float32, sorted batches.

python stock_reader.py MODEL REVISION NOTES.csv SECONDS.txt

It writes the seconds that the reading took, apart from starting up.
"""

import csv
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

_BATCH_NOTES = 32


def main(name: str, revision: str, notes: str, seconds: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    model = AutoModelForSequenceClassification.from_pretrained(name, revision=revision)
    model.float().eval()
    with Path(notes).open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    start = time.perf_counter()
    texts.sort(key=len)
    with torch.inference_mode():
        for at in range(0, len(texts), _BATCH_NOTES):
            model(**tokenizer(texts[at : at + _BATCH_NOTES], padding=True, return_tensors="pt"))
    Path(seconds).write_text(str(time.perf_counter() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
