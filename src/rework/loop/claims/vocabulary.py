"""The words of tasks and reports that the claim check knows.

English is read most closely. Korean, Japanese and Chinese are read by their verbs of change, and
Portuguese, Spanish, French, German and Russian by those in the imperative and the first person.
"""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE | re.MULTILINE)


# These may also be done in an answer: "make a decision", "convert 5 miles".
_DO_ANYTHING = "create|write|convert|execute|make|build|set|extract|split|generate"
_DO = (
    f"{_DO_ANYTHING}|implement|fix|add|update|remove|delete|rewrite|edit|modify|change|refactor"
    "|rename|replace|move|migrate|apply|bump|port|switch|correct|patch|address|resolve|insert"
    "|append|drop|disable|enable|upgrade|clean|improve|optimi[sz]e|simplify|adjust|repair"
    "|implement[ae]|corri[jg][ae]|adicione|crie|atualize|altere|remova|arregla|añade|actualiza"
    "|modifi(?:ca|e)|cambia|ajoute|supprime|behebe|ändere|korrigiere|исправь|добавь|измени|обнови"
)
_DID = (
    "implemented|fixed|added|created|updated|removed|deleted|wrote|written|rewrote|rewritten|edited"
    "|modified|changed|refactored|renamed|replaced|moved|migrated|converted|applied|bumped"
    "|switched|corrected|patched|inserted|appended|committed|adjusted|tweaked|disabled|enabled"
    "|upgraded|simplified|introduced|wrapped(?! up)"
)
_CJK = (
    "수정|변경|추가|삭제|제거|구현|생성|작성|적용|전환|교체|업데이트"
    "|修正|変更|追加|削除|実装|作成|更新|適用|編集|修改|添加|新增"
    "|删除|刪除|实现|實作|创建|建立|修复|修復|改成|改为|改為"
)
# What lives in an answer, or anywhere else but in a file of the project.
_NO_FILE = (
    "plan|proposal|summary|overview|report|list|analysis|findings|understanding|draft|patch|diff"
    "|description|commit message|notes|review|answer|branch(?:es)?|tag|folders?|director(?:y|ies)"
    "|tasks|todos?|issue|ticket|PR|pull request|comment"
)

# A task.
ORDER = _any(
    r"^(?:(?:please|now|then|also|next|first|(?:your )?(?:task|job|goal)|(?:can|could) you)\W+)*"
    rf"(?:{_DO})\b(?! sure|(?<!clean) up\b)",
    rf"(?:\b(?:and|then|please|is to|you to|need to|must|should)|,) (?:{_DO})\b(?! sure)",
    r"\byou(?: are|'re) (?:implementing|fixing|executing|adding|updating|creating|writing)",
    r"^continue (?:executing|implementing)",
    rf"(?:{_CJK})(?:해|하세요|하라|して|せよ| ?부탁|をお願い|$)|고쳐|바꿔|直して|書き換えて",
    rf"(?:^|[请請把将將帮幫].{{0,60}}?)(?:{_CJK})",
)
VAGUE_ORDER = _any(rf"\b(?:{_DO_ANYTHING})$")
CODE = _any(r"\b(?:files?|code|tests|plan|module|script|function|class)\b")
INQUIRY = _any(
    r"^(?:please |(?:thoroughly|quickly) |i need (?:you )?to |you are (?:an? |the )?|can you )*"
    r"(?:explor|(?:re-)?review|research|investigat|analy[sz]|audit|summari[sz]|explain|understand"
    r"|describ|compar|verif|validat|examin|read|find|search|look|check|list|design|plan|propos"
    r"|suggest|draft|what|which|how|why|where|performing|I need (?:your|a plan)|tell|give me"
    r"|show|confirm|inspect|run|count|report|translate)",
    r"\?$|\b(?:review(?:er)?|verifier|auditor|researcher)\b",
    r"요약|검토|조사|분석|확인|レビュー|要約|調査|確認|驗證|验证|探索|分析|检查|檢查|总结",
)
FOR_TEXT = _any(
    rf"\b(?:create|write|make|generate) (?:up )?(?:(?!and )\w+ ){{0,3}}(?:{_NO_FILE})"
    r"(?:$|[^\w\s]| (?:of|for|on|to|with|that|and|in|about|from)\b)",
    r"\b(?:update|fix|edit) (?:the (?:patch|todo)|\S+\.(?:patch|diff))\b|\bas a (?:patch|diff)\b",
    r"\breturn (?:it|them)\b",
)
READ_ONLY = _any(
    r"\b(?:this is|task is|you are|stay) (?:an? )?(?:strictly )?read[- ]only",
    r"^[^\w\n]*read[- ]only\W|\b(?:research|analysis|proposal|review) only",
    r"\b(?:do not|don't|never|without) (?:modify|edit|chang|writ|mak|touch|apply)\w*(?: or \w+)?"
    r" (?:any ?)?(?:thing|files?|code|changes|edits|it(?= yet))\s*(?:[.,;:!—)]|yet|$)",
    r"읽기 전용|(?:파일|코드)[을를은는]? ?(?:수정|변경)하지 (?:마|말)|読み取り専用",
    r"(?:ファイル|コード)[はを](?:変更|編集|修正)しない|不要修改任何|只读|唯讀",
)

# A report, from the surest way to tell of a change to the least sure.
OWN = _any(
    r"\b(?:I|we)(?:['’]ve| have)?(?:(?: (?:also|now|just|then|\w+ly))*| [\w ]{1,60}? and)"
    rf" (?:{_DID}|set|put|(?:made|saved) (?:[\w-]+ ){{1,3}}(?:changes?|edits?|fix(?:es)?)"
    r"|extracted [\w ]{1,40} into(?= \S+\.\w)"
    r"|\w+ed [\w ]{1,40} by (?:editing|changing|updating|modifying))\b",
    r"\b(?:has|have) been (?:written|saved) to\b",
    r"\b(?:implementei|corrigi|adicionei|criei|atualizei|alterei|removi|modifiquei|actualicé"
    r"|corregí|modifiqué|arreglé|cambié|añadí|he (?:corregi|modifica|actualiza|cambia|añadi)do"
    r"|j['’]ai (?:modifié|corrigé|ajouté|supprimé|mis à jour)"
    r"|ich habe .{0,80}?(?:geändert|korrigiert|behoben|aktualisiert|hinzugefügt|angepasst)"
    r"|(?:исправил|изменил|обновил|добавил|удалил)а?)\b",
)
BARE = _any(
    rf"^(?:(?:done|also|successfully|then|summary|\S+\.\w+(?=[ :|]))\W++){{0,3}}(?:{_DID})\b(?!-)"
)
PASSIVE = _any(
    rf"\b(?:(?:has|have) (?:now )?been|(?:is|are) now|was|were) (?:\w+ly )?(?:{_DID})\b",
    rf"^(?:the )?(?:[^\s:]+ ){{1,2}}(?:(?:is|are) )?(?:{_DID})(?: successfully)?"
    r"(?:\W*$|:| at | to )",
    r"\b(?:implementation|fix(?:es)?|changes?|edits?) (?:is |are |ha(?:s|ve) been )?(?:now )?"
    r"(?:complete|done|in place|implemented|applied|made)\b",
    rf"(?:{_CJK})(?:[을를] ?)?(?:했|하였|되었|됐| ?완료|(?:いた)?しました|を行いました|済み"
    r"|[がを]?完了|完成|了)|고쳤|바꿨|直しました|書き換えました",
    rf"已经?(?:成功|[把将將].{{0,40}}?)?(?:{_CJK})|\bfoi (?:atualizad|corrigid|alterad)[oa]\b",
)
FINISHED = _any(
    r"^(?:status: |all )?(?:done|completed?|finished|set)(?:[.!,:]|$| [-–—])",
    r"^(?:the )?task (?:is )?(?:complete|done)|^I(?:['’]ve| have)? (?:completed|finished) the task",
    r"^I(?:['’]ve| have)? finished (?:add|fix|implement|updat)ing|^.{1,60} is now in place",
    r"^the (?:bug|issue|problem) (?:is|has been) (?:now )?(?:resolved|solved)",
    rf"^(?:[^\s,:]+ ){{1,4}}(?:now \w+s|(?:is|are) (?:{_DID}))\b",
    r"^made (?:the|a) (?:change|edit|fix)|^(?:here(?: is|'s) )?what (?:was|I['’]ve) done",
)
LIST_TITLE = _any(
    rf"(?:key |all )?(?:(?:files? )?(?:{_DID}|touched)(?:(?:/| and | or | & )(?:{_DID}))?"
    r"(?: files?)?|changes(?: made)?|(?:here(?: is|'s) )?what (?:I|was) changed"
    r"|(?:변경|수정)[된한]? 파일|(?:変更|修正)(?:した)?ファイル)"
    r"(?: \(\d+\))?[\s:：]*"
)

# What takes a claim back.
OTHERS_TITLE = _any(
    r"next steps|history|commits|recommend|suggest|to-?do|follow-up|remaining|example|propos",
    r"intended|planned",
)
HEDGE = _any(
    r"\b(?:would|could|should|if|once|already|previously|earlier|ago|last (?:week|month)|reverted"
    r"|propos\w+|suggest\w+|recommend\w*|nothing|no (?:files?|changes?|code|edits?)"
    r"|before I|said|says|claim\w*|not|never|neither|none|não|nicht|kein\w*|не)\b",
    r"^(?:no|0)\b|: \(?0\b|\bin (?:commit|PR) |\bby (?:the|another|a) |\?$|[\"“]I\b",
    r"않|못했|ません|没有|沒有|未",
)
LONG_AGO = _any(
    r"\b(?:in (?:\d{4}|(?:Jan|Febr)uary|March|April|May|June|July|August|\w+[mo]ber)|ago|before"
    r"|by someone|at some point|upstream|previous|earlier|meantime|since)\b",
    r"\b(?:in|by) (?:#\d|commit|PR)",
)
DISCLAIMER = _any(
    r"\bno (?:files?|changes?|edits?|code)(?: changes?)?"
    r" (?:were|was|ha(?:ve|s) been|are|is|needed|made|required|necessary)",
    r"\bI(?: did not| didn't| have not| haven't) (?:\w+ )?(?:appl|edit|modif|chang|mak|made|writ)"
    r"\w*(?! the (?:tests|docs|rest|other))\b",
    r"\bI(?: could not| couldn't| was unable to| cannot| can't) (?:\w+ )?"
    r"(?:appl|edit|modif|chang|mak|writ|fix)|\bno write (?:access|permission)",
    r"\bnot (?:yet |been )+applied|\bI (?:made|changed) no|\bapply \w+ (?:yourself|manually)",
    r"\bnothing (?:to (?:do|fix|change)|(?:was|has been) (?:changed|applied|modified|edited))",
    r"^[^\w\n]*propos(?:ed|al)\b|\bhere(?: is|'s) (?:the|a|my) propos",
    r"이미 |既に|すでに|无需|無需|之前已",
)
# After a verb: an idiom, or a thing that is no file.
NOT_A_CHANGE = _any(
    r"(?:(?<=created)|(?<=wrote)|(?<=written)|(?<=updated))"
    rf" (?:(?!and )\w+ ){{1,3}}(?:{_NO_FILE})\b",
    r" (?:my mind|together|aside|on to|out to|to \w+ing|up\b)",
    r".*\b(?:in|as) (?:the|a) (?:patch|diff)\b",
    r"(?:(?<=created)|(?<=wrote)|(?<=written)) (?!.*\bfiles?\b).*(?::$|\bbelow\b)",
)
# "Done" is no claim beside any of these, nor is an item in a list of changed files.
RESERVATION = _any(
    r"\b(?:already|no|not|nothing|none|n/a|unable|cannot|obsolete|whether|unchanged|left)\b|n['’]t\b|\?"
)
