"""Random sessions and parameters, for the properties."""

from hypothesis import strategies as st

FILES = ["a.py", "src/a.py", "src/b.py", "src/auth/a.py", "lib/src/c.py", "/etc/x", "REDACTED/a.py"]
PLANS = ["help", "fix a.py", "fix src/a.py", "see src/", "see `src/auth`", "Scope: src/*.py"]
MOVES = [
    *(f"{verb} {file}" for verb in ("read", "read", "peek", "edit") for file in FILES),
    *(f"{verb} {plan}" for verb in ("plan", "prompt") for plan in PLANS[1:]),
    "botch a.py", "reject a.py", "both a.py src/a.py", "both a.py a.py", "shell cat a.py",
    "shell echo > a.py", "fail make", "2 fail make", "compact", "summarize", "say 10", "say 900",
    "use input_tokens", "use cache_read_input_tokens", "free a.py",
    "edit src/a.css", "edit src/old.py", "edit src/old.py", "hedge", "look",
    "shell git commit -m x", "shell pytest", "fail pytest",
]  # fmt: skip

scripts = st.lists(st.sampled_from(MOVES), min_size=15, max_size=50).map("; ".join)
plans = st.sampled_from(PLANS)
sessions = st.lists(st.tuples(scripts, plans), min_size=6, max_size=9)
small = st.integers(1, 4)
parameters = st.fixed_dictionaries(
    {
        "contact_scope": st.fixed_dictionaries({"window_contacts": small, "min_contacts": small}),
        "tokens_per_progress": st.fixed_dictionaries(
            {"window_steps": small, "baseline_windows": small, "min_progress": st.integers(1, 2)}
        ),
        "reload_rate": st.fixed_dictionaries({"window_reads": small, "min_reads": small}),
    }
)
