"""Fuzzes one target with atheris: `python -m tests.fuzz FOLDER TARGET [LIBFUZZER_FLAG...]`."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["feedhost"]):
    from tests.fuzz.targets import TARGETS

top, name, *flags = sys.argv[1:]
target, corpus = TARGETS[name], Path(top, name)
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(target.seeds):
    (corpus / f"seed-{number}").write_bytes(seed)
words = corpus.with_suffix(".dict")
escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words.split(" "))
words.write_text("".join(f'"{word}"\n' for word in escaped if word))
atheris.Setup(
    [sys.argv[0], str(corpus), f"-dict={words}", f"-artifact_prefix={corpus}-", *flags],
    target.check,
)
atheris.Fuzz()
