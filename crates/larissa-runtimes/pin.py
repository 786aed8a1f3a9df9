"""Prints the catalog's entry for a downloaded wheel: pin.py WHEEL PATTERN...

A pattern picks members by file name, or the header folder if it ends in a slash.
"""

import hashlib
import re
import sys
import zipfile
from fnmatch import fnmatch
from pathlib import Path, PurePath


def ranges(archive: zipfile.ZipFile, wanted: list[zipfile.ZipInfo], size: int) -> list[list[int]]:
    """The byte ranges of the wanted entries and of the zip's directory, joined where they nearly touch."""
    starts = sorted(entry.header_offset for entry in archive.infolist()) + [archive.start_dir, size]
    ends = dict(zip(starts, starts[1:], strict=False))
    joined: list[list[int]] = []
    for start in sorted(entry.header_offset for entry in wanted) + [archive.start_dir]:
        if joined and start - joined[-1][1] < 1 << 20:
            joined[-1][1] = ends[start]
        else:
            joined.append([start, ends[start]])
    return joined


def main(file: str, *patterns: str) -> None:
    data, name, archive = Path(file).read_bytes(), Path(file).name, zipfile.ZipFile(file)
    files = [entry for entry in archive.infolist() if not entry.is_dir()]
    members = [entry for entry in files if any(fnmatch(PurePath(entry.filename).name, p) for p in patterns)]
    folder = next((pattern for pattern in patterns if pattern.endswith("/")), None)
    headers = [entry for entry in files if folder and entry.filename.startswith(folder)]
    licenses = [entry for entry in files if re.search(r"/license(\.txt)?$", entry.filename, re.I)]
    license = min(licenses, key=lambda entry: (entry.filename.count("/"), len(entry.filename)))
    parts = ranges(archive, [*members, *headers, license], len(data))

    print(f'Wheel {{ project: "{name.split("-")[0].replace("_", "-")}", file: "{name}",')
    print(f'sha256: "{hashlib.sha256(data).hexdigest()}", bytes: {len(data):_}, parts: &[')
    if sum(end - start for start, end in parts) < 0.7 * len(data):
        for start, end in parts:
            sha256 = hashlib.sha256(data[start:end]).hexdigest()
            print(f'Part {{ start: {start:_}, bytes: {end - start:_}, sha256: "{sha256}" }},')
    print("], members: &[")
    for entry in members:
        print(f'Member {{ path: "{entry.filename}", bytes: {entry.file_size:_} }},')
    print(f'], license: Some("{license.filename}"),')
    total = sum(entry.file_size for entry in headers)
    print(f'headers: Some(Member {{ path: "{folder}", bytes: {total:_} }}) }}' if folder else "headers: None }")


if __name__ == "__main__":
    main(*sys.argv[1:])
