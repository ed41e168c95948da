"""A dialogue on a served page. Every tab shows the same one, and says which turn it shows."""

from rework.asking.dialogue import Dialogue, macros


def html(dialogue: Dialogue) -> str:
    return str(macros("page").dialogue(dialogue, dialogue.screen()))


def press(dialogue: Dialogue, key: str, turn: int) -> None:
    if dialogue.is_meant(key, turn):
        dialogue.press(key)
    elif turn != dialogue.turn:
        dialogue.message = "Nothing was saved: that question had gone. This is the next."
        dialogue.is_error = True
