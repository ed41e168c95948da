"""Ordinary annoyance counts, and calm words that resemble it do not.

The prompts are invented and the lists were fitted to them, so they measure no recall.
"""

import pytest

from rework.phrases import Phrases, own_words

ANNOYED = {
    "en": """
        this is so frustrating | I'm really frustrated with this | I told you not to touch the tests
        why do you keep doing this? | you keep adding comments | stop it | STOP. Just stop.
        That's not what I asked for | you didn't listen | you never listen | you broke it again
        it's still failing!! | same error AGAIN | not again | this is driving me crazy
        I'm tired of repeating myself | I'm sick of this | what is wrong with you | oh my god, no
        did you even read the file? | do you even understand the task | can you not read?
        how hard can it be | how many times do I need to tell you | I said don't use mocks
        who told you to delete that | this is shit | what a mess | useless | are you kidding me
        you made it worse | you did it again | stop wasting my time | why can't you just do it
        for the third time, use pnpm | as I said before, no new files | this is getting annoying
        please pay attention! | it still doesn't work | you forgot the tests again | so annoying
        why didn't you follow the instructions | I've asked you three times | stop making things up
    """,
    "ja": """
        何回言えばわかるの | 何度も言わせないで | いい加減にして | だから違うって | また間違えてる
        さっきから言ってるでしょ | 話聞いてる？ | なんで直らないの | まだ直ってない | 勘弁してよ
        余計なことしないで | 勝手に消すな | なんで勝手に変えたの | もういいよ | ちゃんと読んで
        同じミスを繰り返さないで | 何度も同じことを言わせるな | 指示を無視しないで
        腹立つ | 使えないな
        また壊れたんだけど | 全然ダメ | は？ | 嘘つくな | クソが | 言ったよね？ | しつこい
    """,
    "ko": """
        몇 번을 말해야 알아들어 | 아까 말했잖아 | 왜 자꾸 바꿔 | 짜증나네 | 아 진짜 답답하다
        그게 아니라니까 | 왜 말을 안 들어 | 또 틀렸어 | 누가 지우래 | 제대로 좀 해 | 그만 좀 해
        정신 차려 | 어이가 없네 | 화나네 | 아직도 안 되잖아 | 지금 뭐 하는 거야 | 제발 좀 읽어
        같은 실수 반복하지 마 | 열받네 | 왜 이래 진짜 | 시키는 대로 해 | 장난해? | 시발
    """,
    "pt": """
        já te falei isso mil vezes | quantas vezes preciso repetir | não foi isso que eu pedi
        você não está me ouvindo | que raiva | estou cansado de repetir | tô de saco cheio
        isso é ridículo | que porcaria | você errou de novo | o mesmo erro de novo | puta que pariu
        para de inventar | quem mandou apagar isso | por que você fez isso? | que frustrante
        continua não funcionando | tá de brincadeira | você só piorou | não aguento mais | aff
        eu falei pra não mexer | você é inútil | pelo amor de Deus | presta atenção!
    """,
    "zh": """
        我说过多少次了 | 跟你说了不要改 | 你怎么又改了 | 你到底会不会 | 烦死了 | 真是服了 | 又错了
        你有没有在听 | 谁让你删的 | 这不是我要的 | 还是不行 | 什么垃圾 | 你是不是傻 | 越改越差
        能不能认真点 | 别再乱改了 | 我受够了 | 太让人失望了 | 要我说几遍 | 我操 | 真无语 | 妈的
        你又搞砸了 | 你在幹嘛 | 講過很多次了 | 煩不煩啊 | 怎麼還是壞的 | 听不懂人话吗
    """,
}
CALM = {
    "en": """
        can you keep the old API? | you keep the header and I take the footer
        start the server, test it, then stop it | pay attention to the edge cases | damn, nice work
        it crashes when opened for the second time | are you reading from the cache or the disk?
        why would you pick Postgres here? | what are you doing next? | users get frustrated by it
        remove the useless import | this is wrong in the spec, so ignore it | run the tests again
        the worker should stop making requests | make it idiot-proof | I just asked the team
        polling is a waste of time and memory | let the light come on. | I said yes to the invite
    """,
    "ja": """
        何度も同じAPIを呼ばないようにして | ジャクソンのライブラリを使って
        このAPIは使えないので置き換えて | 前にも言語設定を変えた
        ちゃんと読み込めました | 最悪の場合は戻します | ちゃんとしている | これは？
        そうじゃない行を数えて | 設定はもういいので次へ | 余計な空白を消して
    """,
    "ko": """
        시발점을 찾아줘 | 제발 이것도 추가해 주세요 | 다시 발급해줘 | 즉시발송 옵션을 추가해
        이미지를 똑바로 세워줘 | 이 함수는 뭐 하는 거야? | 여백이 좁아서 답답해 보여
        왜 또는 연산자를 써?
        최악의 경우를 계산해 | 오류가 아니라고 표시해줘 | 영화나 드라마 목록을 보여줘
    """,
    "pt": """
        já pedi acesso ao time | presta atenção nos casos de borda | roda os testes de novo
        remove o código inútil | quantas vezes eu posso chamar a API? | por que ainda usamos jQuery?
        o worker para de rodar à noite | já falei com o cliente
    """,
    "zh": """
        我操作了一下，没问题 | 确认无语法错误 | 给妈妈的生日做个页面 | 加上垃圾回收 | 傻瓜式安装
        我靠这个脚本部署 | 其他妈妈也能看到 | 你到底层看看 | 我说服了团队 | 这样比较不浪费时间
    """,
}


def counted(prompts):
    phrases = Phrases()
    texts = (text.strip() for line in prompts.strip().split("\n") for text in line.split("|"))
    return {text: bool(phrases.find("frustration", own_words(text))) for text in texts}


@pytest.mark.parametrize("language", ANNOYED)
def test_annoyance_counts(language):
    assert [text for text, counts in counted(ANNOYED[language]).items() if not counts] == []


@pytest.mark.parametrize("language", CALM)
def test_calm_words_count_nothing(language):
    assert [text for text, counts in counted(CALM[language]).items() if counts] == []
