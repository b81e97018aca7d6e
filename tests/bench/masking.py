"""Recall on synthetic secrets, and false positives in installed packages, which contain no real credential.

With the argument "tuning" or "held-out", also prints each miss and each mask in that part.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

from support import TOOLS
from support.bench import print_heading, print_row
from support.secret_corpus import generate_samples

MASK = "[masked]"
PACKAGE_DIRECTORIES = ["include", "share/doc", "lib/python3*", "share/perl", "lib/node_modules"]
PART_NAMES = ["tuning", "held-out"]
SEED_COUNT = 10
BATCH_FILE_COUNT = 2000
# Model-labelled: every mask in these files is an example password, token or key, and so correct.
# A mask in any other file counts as false.
EXAMPLE_FILES = """
    libmicrohttpd/*https*.pp.gz examples/compat_pl examples/simulate_proxy.pl examples/*key.pem
    CHANGELOG_V20.md topics/authentication.md PyJWT-*/PKG-INFO python3-jwt/* oauthlib/*/*/*.py
    oauthlib/*/*/*/*.py oauthlib/*/*/*/*/*.py *distutils/command/register.py npmrc.* arborist/README.md
    doc/ccache/* nodejs/api/all.* nodejs/api/http.* nodejs/api/https.* nodejs/api/url.*
    wget/changelog.gz tests/test_oauth.py urllib/request.py
""".split()


def mask_texts(texts):
    """Returns the masked copy of each of `texts`, and the masker's CPU seconds."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, str(index)) for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        names = "".join(f"{path}\n" for path in paths).encode()
        process = subprocess.run([TOOLS / "mask_files"], input=names, capture_output=True, check=True)
    lines = process.stdout.split(b"\n")[:-1]
    masked_texts = [
        json.loads(line)["result"]["content"][0]["text"] if line else text
        for line, text in zip(lines, texts, strict=True)
    ]
    return masked_texts, float(process.stderr)


def report_recall(title, samples, is_verbose):
    masked_texts, _ = mask_texts([sample.text for sample in samples])
    totals, misses = Counter(sample.kind for sample in samples), Counter()
    for sample, masked_text in zip(samples, masked_texts, strict=True):
        if sample.is_leaked_by(masked_text):
            misses[sample.kind] += 1
            if is_verbose:
                print(f"miss: {sample.layout}: {masked_text[:120]!r}")
    for kind, total in totals.items():
        print_row(f"{title}: {kind}", f"{total - misses[kind]:,} of {total:,} found", "all", misses[kind] == 0)


def list_package_files(part_name):
    """A directory belongs to one part, so that similar files are not in both."""
    for pattern in PACKAGE_DIRECTORIES:
        for root in sorted(Path("/usr").glob(pattern)):
            for path in sorted(root.rglob("*")):
                if PART_NAMES[zlib.crc32(bytes(path.parent)) % 2] != part_name:
                    continue
                if path.suffix not in (".pyc", ".so", ".a") and path.is_file() and not path.is_symlink():
                    yield path


def read_text(path):
    """Returns the decompressed content of `path`, or "" if it is not UTF-8 text."""
    try:
        content = path.read_bytes()
        text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
    except (OSError, UnicodeDecodeError):
        return ""
    return "" if "\0" in text else text


def print_changed_lines(path, text, masked_text):
    lines, masked_lines = text.split("\n"), masked_text.split("\n")
    for index, line in enumerate(masked_lines):
        if MASK in line:
            start = max(0, line.index(MASK) - 50)
            display_line = lines[index] if len(lines) == len(masked_lines) else line
            print(f"mask: {path}: {display_line[start : start + 110].strip()!r}")


def report_false_masks(part_name, is_verbose):
    paths = list(list_package_files(part_name))
    byte_count = mask_count = example_count = seconds = 0
    for start in range(0, len(paths), BATCH_FILE_COUNT):
        batch = paths[start : start + BATCH_FILE_COUNT]
        texts = [read_text(path) for path in batch]
        masked_texts, batch_seconds = mask_texts(texts)
        seconds += batch_seconds
        for path, text, masked_text in zip(batch, texts, masked_texts, strict=True):
            byte_count += len(text.encode())
            if masked_text != text:
                file_mask_count = masked_text.count(MASK) - text.count(MASK)
                if any(path.match(pattern) for pattern in EXAMPLE_FILES):
                    example_count += file_mask_count
                else:
                    mask_count += file_mask_count
                if is_verbose:
                    print_changed_lines(path, text, masked_text)
    rate = mask_count / (byte_count / 1e7)
    measured = f"{mask_count} in {byte_count / 1e6:.0f} MB, {rate:.2f} in 10 MB"
    print_row(f"{part_name}: false masks", measured, "under 1 in 10 MB", rate < 1)
    print_row(f"{part_name}: masked example credentials", str(example_count))
    print_row(f"{part_name}: CPU time", f"{seconds * 1e9 / byte_count:.2f} ms for 1 MB")


def main():
    print_heading("Masking")
    for index, part_name in enumerate(PART_NAMES):
        is_verbose = part_name in sys.argv[1:]
        if sys.argv[1:] and not is_verbose:
            continue
        seeds = range(index * SEED_COUNT, (index + 1) * SEED_COUNT)
        report_recall(part_name, [sample for seed in seeds for sample in generate_samples(seed)], is_verbose)
        report_false_masks(part_name, is_verbose)


main()
