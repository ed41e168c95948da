import tomllib
from pathlib import Path

from rework.cli.audit import audit_command as command
from rework.loop.audit.measure import AuditSettings
from rework.loop.audit.repair import RepairSettings
from rework.loop.audit.webhooks import NotifySettings
from rework.loop.state import MarkerSettings

PAGE = (Path(__file__).parents[3] / "docs" / "audit.md").read_text(encoding="utf-8")


def test_the_page_gives_every_setting_with_its_default():
    assert tomllib.loads(PAGE.split("```toml")[1].split("```")[0]) == {
        "audit": AuditSettings()._asdict(),
        "markers": MarkerSettings()._asdict(),
        "repair": RepairSettings()._asdict(),
        "notify": NotifySettings()._asdict(),
    }


def test_the_page_names_every_subcommand():
    assert [name for name in command.commands if f"`{name}" not in PAGE] == []
