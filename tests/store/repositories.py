"""Builds git repositories in which checkpoints lie as the Entire tool keeps them."""

import json
import subprocess

from tests.programs import require

BRANCH = "refs/heads/entire/checkpoints/v1"


def git(folder, *arguments, input=None):
    require("git")
    done = subprocess.run(["git", "-C", folder, *arguments], input=input, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def new_repository(folder, *options):
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", *options)
    return folder


def commit(repository, files, author="Ana", ref=BRANCH):
    """Add these files to a ref, without a checkout. Gives the commit."""
    head = f"commit {ref}\ncommitter {author} <a@example.com> 1767600000 +0000\ndata 0\n"
    if git(repository, "for-each-ref", ref):
        head += f"from {ref}^0\n"
    changes = (
        f"M 644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n"
        for path, data in files.items()
    )
    git(repository, "fast-import", "--quiet", input=head.encode() + b"".join(changes))
    return git(repository, "rev-parse", ref)


def checkpoint(folder, log, agent="Claude Code", id=None):
    """A session's files in a checkpoint. `log` is an invented log, or bytes with an `id`."""
    metadata = json.dumps({"session_id": id or log.session_id, "agent": agent}).encode()
    data = log if isinstance(log, bytes) else log.to_bytes()
    return {f"{folder}/metadata.json": metadata, f"{folder}/full.jsonl": data}
