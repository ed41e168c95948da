"""Sends a subagent back once when nothing supports its report that it changed files."""

from pathlib import Path

from rework.loop.hooks.occasion import TAG, Occasion, Reply, listed


def on_subagent_stop(occasion: Occasion) -> Reply | None:
    if occasion.fields.get("agent_type") == "":
        return None  # One of the client's own helpers, whose log may never exist.
    from rework.loop.claims.reports import finished_thread
    from rework.loop.claims.weighing import check

    path = Path(occasion.text("agent_transcript_path")).expanduser()
    thread = finished_thread(path, occasion.text("last_assistant_message"))
    if thread is None:
        return None
    result = check(thread, thread.task, thread.report, Path(occasion.text("cwd") or "."))
    if result.answer != "unsupported":
        return None
    agent = occasion.text("agent_id") or path.name
    who = f"The subagent {listed([occasion.text('agent_type') or agent])}"
    if occasion.memory.first_time("claim", agent) and not occasion.fields.get("stop_hook_active"):
        reply = Reply(
            to_user=f"{TAG} {who} reported a change, but {result.reason}. It was sent back once.",
            # Its next reply replaces the report that the parent gets.
            block=f"{TAG} Your report says that files changed, but {result.reason}. Make the "
            "change, or say plainly that it was not made. Then give your whole report again.",
        )
    else:
        reply = Reply(to_user=f"{TAG} {who} still reports a change, but {result.reason}.")
    occasion.memory.post(reply.to_user)
    return reply


def on_stop(occasion: Occasion) -> Reply:
    """A notice at SubagentStop reaches only the subagent's own transcript, so it is repeated."""
    return Reply(to_user="\n".join(occasion.memory.collect()))
