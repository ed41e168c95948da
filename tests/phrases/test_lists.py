# ruff: noqa: E501
import subprocess
import sys
from pathlib import Path

import pytest

import rework.phrases
from rework.errors import ReworkError
from rework.files import read_toml
from rework.phrases import CATEGORIES, Phrases, load_phrases
from rework.phrases.lists import LANGUAGES

PHRASES = Phrases()

# English, Japanese, Korean, simplified and traditional Chinese, Portuguese.
SENTENCES = {
    "rework": "Coupons dont work|クーポンが動きません|쿠폰이 안 돼요|优惠券改坏了|優惠券改壞了|O cupom NÃO funciona",
    "undo": "please revert that|元に戻して|되돌려 줘|撤销刚才的|還原剛才的|desfaça isso",
    "symptom": "the cart is blank|画面が真っ白|버튼이 겹쳐요|按钮重叠|按鈕重疊|o botão fica cortado",
    "trial": "I just tried it|実行したら|실행하면|我刚测试|我剛測試|testei agora",
    "agreement": "You’re right.|おっしゃる通り|맞습니다|你说得对|你說得對|Você tem razão",
    "doubt": "why two totals?|なぜ二つ？|왜 두 개죠?|为什么有两个|為什麼有兩個|por que dois totais?",
    "earlier": "in the last session|前回の修正|지난 세션에서|上次的改动|上次的改動|na sessão anterior",
    "plan": "# Fix totals|# 合計の修正|# 합계 복구|# 修复合计|# 修復合計|# Correção do total",
    "admission": "My mistake.|申し訳ありません|죄송합니다|我理解错了|我理解錯了|Foi erro meu",
    "diagnosis": "The problem is a cache|原因はキャッシュです|원인은 캐시|问题在于缓存|問題在於快取|A causa é o cache",
    "routine": "run the linter|レビューして|리뷰 반영|解决冲突|解決衝突|resolva os conflitos",
    "frustration": "I already told you|何度も言わせないで|몇 번을 말해|说了多少遍|說了多少遍|já te falei",
}  # fmt: skip


@pytest.mark.parametrize(
    ("category", "text"),
    [(category, text) for category, texts in SENTENCES.items() for text in texts.split("|")],
)
def test_each_language_has_each_category(category, text):
    found = PHRASES.find(category, text)
    assert found
    assert all(text[start:end] == phrase for start, end, phrase in found)


@pytest.mark.parametrize(
    "text",
    [
        "Add a coupon field to the cart",
        "If it doesn't work, tell me",
        "Make sure the cart is not broken",
        "Add a regression test for the stockbroker",
        "動かない場合は教えて",
        "안 되면 알려줘",
        "如果不行就告訴我",
        "Se não funcionar, avise",
        "Add a back button",
        "Write a rollback script",
        "Show a message when the password is wrong",
        "Great, the error is gone",
        "It's not broken anymore",
        "元に戻すボタンを追加して",
        "まだコミットしないで",
        "失敗したらリトライして",
        "되돌리기 버튼 추가해줘",
        "똑같은 방식으로 만들어줘",
        "加一個撤銷按鈕",
        "不报错了",
        "Adicione um botão de desfazer",
        "Não mude a API",
    ],
)
def test_a_request_or_a_condition_is_no_complaint(text):
    assert not any(PHRASES.find(category, text) for category in ("undo", "rework", "frustration"))


@pytest.mark.parametrize(
    "texts",
    [
        "That's not it|The totals don't add up|I don't think that worked|The list is empty now|cant log in anymore|The old layout was better",
        "押しても反応がない|ビルドが通りません|数字が合いません|前の方が良かった|まだ再現します",
        "효과가 없네|숫자가 안 맞아|이거 아닌데|이전이 더 나았어|제대로 안 나옵니다",
        "编译不过|數字對不上|跟我想的不一样|登录不了了|之前的版本更好",
        "O build não passa|Os números não batem|Deixou de funcionar|Não está a funcionar|Se eu clico não acontece nada",
    ],
    ids=["en", "ja", "ko", "zh", "pt"],
)  # fmt: skip
def test_everyday_complaints_are_rework_phrases(texts):
    assert [text for text in texts.split("|") if not PHRASES.find("rework", text)] == []


def test_spans_hold_where_lower_case_has_another_length():
    assert PHRASES.find("frustration", "İİ ß ＷＴＦ") == [(5, 8, "ＷＴＦ")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes, commit and push!", True),
        ("2", True),
        ("コミットしてください", True),
        ("커밋하고 푸시해줘", True),
        ("好的，繼續", True),
        ("sim, pode seguir", True),
        ("yes, and drop the table", False),
        ("no", False),
        ("???", False),
        ("", False),
    ],
)
def test_housekeeping_is_the_whole_prompt(text, expected):
    assert PHRASES.is_housekeeping(text) is expected


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_file_is_complete_and_can_match_folded_text(language):
    table = read_toml(Path(rework.phrases.__file__).with_name(f"{language}.toml"))
    variants = {pair[0] for pair in table.get("variants", "").split()}
    for category in (*CATEGORIES, "harmless"):
        assert table[category]
        assert not set("".join(table[category])) & (variants | set("áãçéêíóõú，？！"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_phrases_are_plain_text_and_add_to_the_lists(tmp_path, encoding):
    file = tmp_path / "phrases.toml"
    file.write_bytes('rework = ["Geht  nicht", "c++ (kaputt)", "ça rate"]\r\n'.encode(encoding))
    phrases = load_phrases(file, tmp_path / "absent.toml")
    found = phrases.find("rework", "GEHT nicht; C++ (kaputt); Ca rate; broken; vergeht nicht")
    assert [one.text for one in found] == ["GEHT nicht", "C++ (kaputt)", "Ca rate", "broken"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rework = [", "not valid TOML"),
        ('anger = ["grr"]', "unknown category 'anger'"),
        ('rework = "kaputt"', "not a list of phrases"),
        ('rework = [" "]', "not a list of phrases"),
        ("rework = [1]", "not a list of phrases"),
        ("format = 2", "format version 2"),
        pytest.param("#" * 200_001, "at most 200,000 bytes", id="too large"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, message):
    file = tmp_path / "phrases.toml"
    file.write_text(content, encoding="utf-8")
    with pytest.raises(ReworkError, match=message) as refusal:
        load_phrases(file)
    assert str(file) in str(refusal.value)


def test_the_leaves_import_nothing_heavy():
    code = "import sys, rework.masking, rework.phrases; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code]).decode().split()
    assert not {"polars", "duckdb", "numpy", "msgspec", "click"} & set(modules)
