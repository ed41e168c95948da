"""Notes the scope that a prompt declares, and the first edit of each file outside it."""

from rework.loop.hooks.globs import matches, prepare
from rework.loop.hooks.occasion import TAG, Occasion, Reply, listed


def on_prompt(occasion: Occasion) -> None:
    if "scope" not in occasion.text("prompt").lower():
        return
    from rework.scope import declared_scope

    if globs := declared_scope(occasion.prompt or ""):
        occasion.memory.write("scope", {"globs": globs})
        prepare(occasion.state, occasion.in_project_terms(globs))


def on_edit(occasion: Occasion) -> Reply | None:
    globs = occasion.memory.read("scope").get("globs")
    if not globs or not (file := occasion.edited_file):
        return None
    if matches(occasion.state, occasion.in_project_terms(globs), file):
        return None
    if not occasion.memory.first_time("outside", "\n".join([file, *globs])):
        return None
    notice = f"{TAG} {listed([file])} is outside the scope that the user declared: {listed(globs)}."
    return Reply(to_model=notice, to_user=notice)
