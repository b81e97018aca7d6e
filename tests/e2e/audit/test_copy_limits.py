"""A copy of valid evidence is within the verifier's limits."""

from support.audit_cli import get_receipt_id, run_audit
from support.evidence import make_closed_log

MIB = 2**20


def test_bundle_of_repetitive_content_verifies(workspace):
    """The verifier limits the decompression ratio only above 256 MiB."""
    log_path = workspace.directory / workspace.write_file("log.jsonl", make_closed_log(66, text="A" * 4 * MIB))
    for name in ("bundle.tar.gz", "bundle.zip"):
        result = run_audit(workspace, "bundle", "-o", name, log_path)
        assert "stored uncompressed" in result.out + result.err
        assert workspace.verify(name).status == 0
        (workspace.directory / name).unlink()
    log_path.unlink()


def test_export_verifies_when_escaping_would_exceed_entry_limit(workspace):
    log = make_closed_log(1, text="\x7f" * 28 * MIB)
    run_audit(
        workspace,
        "export",
        "-o",
        "receipt.json",
        get_receipt_id(log.entries[1]),
        workspace.write_file("log.jsonl", log),
    )
    assert workspace.verify("--allow", "excerpt", "receipt.json").status == 0
