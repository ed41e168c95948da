"""The registered metrics again, as naively as possible, straight from the plan's sentences."""

from statistics import median


def _tool_touches(log):
    return [touch for touch in log.touches if touch.via == "tool" and touch.agent_id is None]


def _shares(marks, window, minimum):
    """(step, line, the share of true marks among the last `window`), from the `minimum`-th on."""
    scores = []
    for count, (touch, _) in enumerate(marks, 1):
        recent = [mark for _, mark in marks[:count][-window:]]
        if len(recent) >= minimum:
            scores.append((touch.step, touch.line, sum(recent) / len(recent)))
    return scores


def _is_covered(file, planned):
    parts, named = file.split("/"), planned.path.split("/")
    if parts[-len(named) :] == named:
        return True
    folder = parts[:-1]
    if planned.is_folder:
        return any(folder[start : start + len(named)] == named for start in range(len(folder)))
    return len(named) > 1 and folder[-len(named) + 1 :] == named[:-1]


def contact_scope(log, window_contacts, min_contacts):
    marks = []
    for touch in _tool_touches(log):
        if touch.place != "project":
            continue
        plan = [planned for planned in log.planned_paths if planned.line <= touch.line]
        if touch.in_declared_scope is not None:
            marks.append((touch, not touch.in_declared_scope))
        elif plan:
            marks.append((touch, not any(_is_covered(touch.file, planned) for planned in plan)))
    return _shares(marks, window_contacts, min_contacts)


def tokens_per_progress(log, window_steps, baseline_windows, min_progress):
    rates, scores = [], []
    responses = [response for response in log.responses if response.agent_id is None]
    for end in range(window_steps, len(responses) + 1, window_steps):
        window = responses[end - window_steps : end]
        steps = [one.step for one in window]
        tokens = sum(r.output_tokens + r.input_tokens + r.cache_creation_tokens for r in window)
        progress = sum(t.action == "edit" and t.step in steps for t in _tool_touches(log))
        if len(rates) < baseline_windows:
            rates += [tokens / progress] if progress else []
        elif median(rates) > 0:
            attempts = [e for e in log.events if e.tool_class == "edit" and e.step <= end]
            attempts = [event for event in attempts if event.agent_id is None]
            line = max(window[-1].last_line, *(event.line for event in attempts))
            scores.append((end, line, tokens / max(progress, min_progress) / median(rates)))
    return scores


def reload_rate(log, window_reads, min_reads):
    compactions = [event.line for event in log.events if event.kind in ("compaction", "summary")]
    already_read, marks = set(), []
    for touch in _tool_touches(log):
        if compactions and compactions[0] < touch.line:
            compactions = [line for line in compactions if line > touch.line]
            already_read.clear()
        if touch.file is None:
            continue
        if touch.action == "edit":
            already_read = {read for read in already_read if read[0] != touch.file}
        else:
            marks.append((touch, (touch.file, touch.read_range) in already_read))
            already_read.add((touch.file, touch.read_range))
    return _shares(marks, window_reads, min_reads)
