"""Which prompts hold a lesson's words."""

from dataclasses import dataclass

import pytest

from rework.review.lessons.sayings import Sayings


@dataclass(frozen=True)
class Said:
    order: int = 0


@pytest.mark.parametrize(
    ("words", "prompt", "holds"),
    [
        ("migration", "Leave the old Migrations alone", True),
        ("migrations", "why did you edit a migration?", True),
        ("first migration", "That migration came first", True),
        ("first migration", "Add a migration", False),
        ("changeset", "Add a `changeset`", True),
        ("CLAUDE.md", "read @claude.md", True),
        ("log", "Fix the login", False),
        ("log", "Die Seite login fehlt", False),
        ("context", "That is the wrong content", False),
        ("changeset", "update changelog", False),
        ("commit", "address review comments", False),
        ("test", "open TestFlight build 7", False),
        ("migração", "não edite as migrações antigas", True),
        ("migracion", "no cambies las migraciones", True),
        ("Migration", "Bitte keine alten Migrationen ändern", True),
        ("ветка", "Создай новую ветку", True),
        ("ветка", "Какой сильный ветер", False),
        ("migrasyon", "eski migrasyonları hiç değiştirme", True),
        ("마이그레이션", "기존 마이그레이션을 고치지 마세요", True),
        ("マイグレーション", "古いﾏｲｸﾞﾚｰｼｮﾝは変えないで", True),
        ("迁移 修改", "不要修改旧的迁移文件", True),
        ("迁移", "不要修改旧的文件", False),
        ("migration", "不要改migrations文件", True),
        ("शाखा", "नई शाखा बनाओ", True),
        ("فرع", "استخدم الفرع الجديد", True),
        ("🙂", "No 🙂 in titles", True),
        (".*", "Anything at all", False),
    ],
)
def test_a_prompt_makes_the_point_if_it_holds_all_the_words(words, prompt, holds):
    assert bool(Sayings({Said(): prompt}).holding([words])) == holds


def test_any_one_wording_will_do():
    texts = {Said(1): "the first migration", Said(2): "a logo", Said(3): "the frozen schema"}
    assert Sayings(texts).holding(["frozen schema", "migration"]) == [Said(1), Said(3)]
