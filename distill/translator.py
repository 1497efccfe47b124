"""English into another language, with any sequence-to-sequence translation model of transformers."""

import re
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from babel import Locale
from babel.core import get_global

from clipglot.core.errors import InputError, reading
from clipglot.core.hardware import default_device
from clipglot.core.hub import model_folder
from clipglot.core.languages import language_tag
from clipglot.core.models.parts import load_tokenizer, load_transformer

_LONGEST = 200  # tokens of a caption


def language_marker(vocabulary: Sequence[str], language: str) -> str | None:
    """The token by which a multilingual model knows a language: __de__, deu_Latn, de_DE, >>deu<< or <2de>."""
    code = language.split("-")[0]
    aliases = [old for old, new in get_global("language_aliases").items() if new == code and len(old) == 3]
    names = "|".join([code, *aliases])
    form = re.compile(
        rf"__(?:{names})__|(?:{names})_(?:[A-Z][a-z]{{3}}|[A-Z]{{2}})|(?:>>|<2)(?:{names})(?:_\w+)?(?:<<|>)"
    )
    script = "Hant" if language in ("zh-TW", "zh-HK") else "Hans"
    found = sorted(
        filter(form.fullmatch, vocabulary), key=lambda token: (script not in token, len(token), token)
    )
    return found[0] if found and (script == "Hans" or script in found[0]) else None


class Translator:
    def __init__(self, name: str) -> None:
        self.name, self.tokenizer = name, load_tokenizer(name)
        with reading(f"{name} as a translation model"):
            self.model = load_transformer(transformers.AutoModelForSeq2SeqLM, name, model_folder(name))
        self.model.to(default_device())
        self.vocabulary = list(self.tokenizer.get_vocab())
        if hasattr(self.tokenizer, "src_lang") and (english := language_marker(self.vocabulary, "en")):
            self.tokenizer.src_lang = english.strip("_")

    def steering(self, language: str) -> tuple[str, dict[str, Any]]:
        """What to put before a sentence, and what to tell `generate`, to get this language."""
        if marker := language_marker(self.vocabulary, language):
            forced = {"forced_bos_token_id": self.tokenizer.convert_tokens_to_ids(marker)}
            return (f"{marker} ", {}) if marker[0] in "<>" else ("", forced)
        tasks = getattr(self.model.config, "task_specific_params", None) or {}
        if task := tasks.get(f"translation_en_to_{language}"):
            return task["prefix"], {}
        source, target = (getattr(self.tokenizer, side, None) for side in ("source_lang", "target_lang"))
        if self.model.config.model_type == "marian" and not any(
            token.startswith(">>") for token in self.vocabulary
        ):
            if language_tag(source or "en") == "en" and language_tag(target or language) == language:
                return "", {}
        elif self.model.config.model_type == "t5" and not tasks:
            return f"translate English to {Locale('en').languages[language.split('-')[0]]}: ", {}
        raise InputError(f"{self.name} does not translate English into {language!r}. Choose another --model.")

    @torch.inference_mode()
    def translate(self, texts: Sequence[str], language: str, beams: int) -> list[str]:
        prefix, settings = self.steering(language)
        inputs = self.tokenizer(
            [prefix + text for text in texts],
            padding=True,
            truncation=True,
            max_length=_LONGEST,
            return_tensors="pt",
        ).to(self.model.device)
        limit = 16 + 3 * inputs["input_ids"].shape[1]
        made = self.model.generate(**inputs, **settings, num_beams=beams, do_sample=False, max_length=limit)
        return [text.strip() for text in self.tokenizer.batch_decode(made, skip_special_tokens=True)]
