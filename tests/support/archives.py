"""Builds tar and zip archives in memory, from (name, data) pairs."""

import io
import tarfile
import warnings
import zipfile


def build_tar(members, **options):
    """Returns a tar of `members`. A member's data is bytes, or a (tar type, link target) pair."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", **options) as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                (info.type, info.linkname), data = data, b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def build_zip(members, method=zipfile.ZIP_DEFLATED, out=None, **options):
    out = out or io.BytesIO()
    with warnings.catch_warnings(), zipfile.ZipFile(out, "w", method) as archive:
        warnings.simplefilter("ignore")
        for name, data in members:
            with archive.open(name, "w", **options) as member:
                member.write(data)
    return out.getvalue()
