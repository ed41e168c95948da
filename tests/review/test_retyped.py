"""Which prompts are one request that a person keeps retyping."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from rework.phrases import Phrases
from rework.review.actions.retyped import Request, retyped_requests
from rework.review.lessons.sayings import Sayings

REVIEW = "Review the code for security holes, dead code and missing tests"
TRACE = (
    'Traceback (most recent call last):\n  File "a.py", line 3, in total\nTypeError: no such sum'
)


@dataclass(frozen=True)
class Session:
    id: object
    contributor: str = "me"


class Said:
    is_command = False

    def __init__(self, order, text, session):
        self.order, self.turn = order, SimpleNamespace(session=session)
        self.text = self.whole_text = text
        self.is_housekeeping = Phrases().is_housekeeping(text)


def requests(texts, sessions=None):
    sessions = sessions or map(Session, range(len(texts)))
    said = [Said(n, *row) for n, row in enumerate(zip(texts, sessions, strict=True))]
    return retyped_requests(Sayings({each: each.text for each in said}))


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (REVIEW, ", please"),
        ("Bitte prüfe den Code auf Sicherheitslücken und fehlende Tests", ", danke"),
        ("Revise o código em busca de falhas de segurança", " agora"),
        ("Проверь изменения на уязвимости и недостающие тесты", ", пожалуйста"),
        ("Değişiklikleri güvenlik açıkları açısından incele", " lütfen"),
        ("请审查这些代码的安全漏洞和缺失的测试", "，谢谢"),
        ("変更点をレビューして、脆弱性と不足しているテストを指摘して", "ください"),
        ("변경된 코드를 리뷰하고 보안 취약점과 빠진 테스트를 알려줘", "요"),
        ("ตรวจสอบโค้ดเพื่อหาช่องโหว่ด้านความปลอดภัย", "ด้วย"),
        ("راجع الشيفرة بحثا عن الثغرات الأمنية والاختبارات الناقصة", " رجاء"),
        ("सुरक्षा खामियों और छूटे परीक्षणों के लिए कोड जांचें", " अभी"),
        (f"<pasted_content>\n{REVIEW}\n</pasted_content>", "\nthanks"),
        (REVIEW, f"\n```\n{TRACE}\n```"),
    ],
)
def test_near_identical_prompts_are_one_request_in_any_language(text, ending):
    found = requests([text, "Add a page that lists all invoices by month", text + ending, text])
    assert [[prompt.order for prompt in each.prompts] for each in found] == [[0, 2, 3]]
    assert "pasted_content" not in found[0].text


@pytest.mark.parametrize(
    "text",
    [
        "yes",
        "Yes please, go ahead and do it now",
        "Commit this to a new branch, push it and open a pull request",
        "The limit has been reset, continue where you left off",
        "It is still broken, I get the same error again",
        "Ja, sieht gut aus, bitte committen und pushen",
        "Да, всё хорошо, закоммить и запушь изменения пожалуйста",
        "好的，帮我提交代码然后推送到远程分支",
        "いいですね、変更をコミットしてプッシュしてください",
        "좋아요 변경사항 커밋하고 푸시해줘",
        "run the linter",
        "/deploy the shop to the staging cluster tonight",
        "@docs/plans/the-long-plan-for-invoices.md",
        TRACE,
    ],
)
def test_what_is_not_worth_holding(text):
    assert requests([text] * 5) == []


def test_it_takes_three_sessions_of_one_person():
    assert requests([REVIEW] * 4, map(Session, "aabb")) == []
    assert requests([REVIEW] * 3, [Session(1), Session(2), Session(3, "other")]) == []


def test_requests_that_share_only_their_frame_are_not_one():
    frame = "Can you please have a look at the {} for me and {} it"
    parts = [("invoice", "shorten"), ("logo", "enlarge"), ("query", "explain")]
    assert requests([frame.format(*each) for each in parts]) == []


def test_what_differs_each_time_is_left_blank():
    [request] = requests([f"Implement issue #{n} in 2 steps, with tests first" for n in (7, 8, 9)])
    assert request.blank == "#9"


def test_a_file_that_is_only_sometimes_named_is_not_left_blank():
    text = "Tick off the finished items in the table of findings"
    named = f"{text} in notes.md"
    [request] = requests([text, f"{text} too", f"{text} now", named, named])
    assert Request(request.prompts, request.prompts[-1]).blank is None
