"""What the sample's videos show, and its captions. The wording is model-written."""

import itertools
from typing import NamedTuple

COLOURS = {
    "red": "红色", "green": "绿色", "blue": "蓝色", "yellow": "黄色",
    "purple": "紫色", "orange": "橙色", "white": "白色", "pink": "粉色",
}  # fmt: skip
THINGS = {"ball": "球", "ring": "圆环", "box": "方块", "cross": "十字", "triangle": "三角形"}
ACTIONS = {
    "left": (("moves left", "slides to the left"), ("向左移动", "往左边滑动")),
    "right": (("moves right", "slides to the right"), ("向右移动", "往右边滑动")),
    "up": (("moves up", "rises"), ("向上移动", "往上升")),
    "down": (("moves down", "falls"), ("向下移动", "往下落")),
    "grow": (("grows", "gets bigger"), ("变大", "越来越大")),
    "shrink": (("shrinks", "gets smaller"), ("变小", "越来越小")),
}
SLANG = {"甜甜圈": "圆环", "豆腐": "方块", "姨妈色": "红色", "膨胀了": "变大"}
_SENTENCES = (("the {} {} {}", "{}的{}{}"), ("one {} {} {} on the screen", "画面里一个{}的{}{}"))
_GERMAN = {
    "red": "rote", "green": "grüne", "blue": "blaue", "yellow": "gelbe", "purple": "violette", "orange": "orange",
    "white": "weiße", "pink": "rosa", "ball": "der {} Ball", "ring": "der {} Ring", "box": "das {} Quadrat",
    "cross": "das {} Kreuz", "triangle": "das {} Dreieck", "left": "gleitet nach links",
    "right": "gleitet nach rechts", "up": "steigt", "down": "fällt", "grow": "wächst", "shrink": "schrumpft",
}  # fmt: skip
_SPANISH = {
    "red": "rojo", "green": "verde", "blue": "azul", "yellow": "amarillo", "purple": "morado", "orange": "naranja",
    "white": "blanco", "pink": "rosa", "ball": "el balón {}", "ring": "el anillo {}", "box": "el cuadrado {}",
    "cross": "la cruz de color {}", "triangle": "el triángulo {}", "left": "va a la izquierda",
    "right": "va a la derecha", "up": "sube", "down": "baja", "grow": "crece", "shrink": "se encoge",
}  # fmt: skip


class Scene(NamedTuple):
    colour: str
    thing: str
    action: str

    def european(self) -> dict[str, str]:
        """Its first caption, in two more languages."""
        return {"en": self.captions()[0]["en"]} | {
            tag: f"{words[self.thing].format(words[self.colour])} {words[self.action]}"
            for tag, words in (("de", _GERMAN), ("es", _SPANISH))
        }

    def captions(self) -> list[dict[str, str]]:
        wordings = itertools.product(_SENTENCES, zip(*ACTIONS[self.action], strict=True))
        return [
            {
                "en": en.format(self.colour, self.thing, verb),
                "zh": zh.format(COLOURS[self.colour], THINGS[self.thing], zh_verb),
            }
            for (en, zh), (verb, zh_verb) in wordings
        ]


def scenes(test: bool) -> list[Scene]:
    """A fifth of the combinations are for the test. Each word of them occurs in training, in other company."""
    numbered = itertools.product(enumerate(COLOURS), enumerate(THINGS), enumerate(ACTIONS))
    return [
        Scene(colour, thing, action)
        for (c, colour), (t, thing), (a, action) in numbered
        if ((c + t + a) % 5 == 0) == test
    ]
