"""What the store's tests share: small invented sessions, and ways to look at a study."""

from rework.logs.invented import InventedLog
from rework.store.database import RELATIONS, connect
from rework.study import Study


def session(id="s1", **options):
    """Six lines: a prompt, a read, an edit and a reply, in three steps."""
    log = InventedLog(id, **options).prompt("Change src/cart.py")
    return log.read("src/cart.py").edit("src/cart.py").say("Done.")


def fork_of(log, id):
    """A new log that begins with a copy of the other's records."""
    fork = InventedLog(id, log.cwd, log.clock.isoformat())
    fork.entries = [record | {"sessionId": id} for record in log.entries]
    return fork


def new_study(root, **options):
    root.mkdir(parents=True, exist_ok=True)
    return Study.create(root, **options)


def rows(study, query, **options):
    with connect(study, **options) as connection:
        return connection.execute(query).fetchall()


def session_ids(study):
    return [id for (id,) in rows(study, "select session_id from sessions order by all")]


def everything(study, relations=RELATIONS, **options):
    with connect(study, traces=True, **options) as connection:
        return {name: connection.sql(f"from {name} order by all").fetchall() for name in relations}


def files_of(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
