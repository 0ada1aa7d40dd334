"""The tokenizer_config.json of a bundle.

It names transformers' generic class, which runs tokenizer.json as it is: a model's own class may
rebuild it. So it has to say what the model's own class would have known by itself.
"""

from collections.abc import Container
from typing import Any

from workbench.backends.subword.huggingface.files import IMPLIED_KEY

_CARRIED_OVER = (
    "model_max_length",
    "model_input_names",
    "padding_side",
    "truncation_side",
    "clean_up_tokenization_spaces",
    "split_special_tokens",
    "additional_special_tokens",
    "extra_special_tokens",
)
_WITH_TOKEN_TYPES = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
_PADS_LEFT = {"padding_side": "left"}


def _tokens(**by_role: str) -> dict[str, str]:
    return {f"{role}_token": token for role, token in by_role.items()}


_BERT = _tokens(cls="[CLS]", sep="[SEP]", pad="[PAD]", unk="[UNK]", mask="[MASK]")
_LLAMA = _tokens(bos="<s>", eos="</s>", unk="<unk>")
_ROBERTA = _LLAMA | _tokens(cls="<s>", sep="</s>", pad="<pad>", mask="<mask>")
_GPT2 = _tokens(bos="<|endoftext|>", eos="<|endoftext|>", unk="<|endoftext|>")
_DEBERTA = _BERT | _tokens(bos="[CLS]", eos="[SEP]") | _WITH_TOKEN_TYPES
# What each class has by default, by its name without "Tokenizer".
IMPLIED: dict[str, dict[str, Any]] = {
    **dict.fromkeys(["Bert", "Electra", "MobileBert"], _BERT | _WITH_TOKEN_TYPES),
    "DistilBert": _BERT,
    **dict.fromkeys(["Deberta", "DebertaV2"], _DEBERTA),
    "Albert": _BERT | _tokens(bos="[CLS]", eos="[SEP]", pad="<pad>", unk="<unk>"),
    **dict.fromkeys(["Roberta", "Bart", "XLMRoberta", "Camembert"], _ROBERTA),
    "MPNet": _ROBERTA | _tokens(unk="[UNK]"),
    "GPT2": _GPT2,
    "GPTNeoX": _GPT2 | _tokens(pad="<|padding|>"),
    "Qwen2": _tokens(eos="<|endoftext|>", pad="<|endoftext|>", unk="<|endoftext|>"),
    "T5": _tokens(eos="</s>", pad="<pad>", unk="<unk>"),
    **dict.fromkeys(["Llama", "CodeLlama"], _LLAMA | _PADS_LEFT),
    "Gemma": _tokens(bos="<bos>", eos="<eos>", pad="<pad>", unk="<unk>", mask="<mask>")
    | _PADS_LEFT,
    "Cohere": _tokens(bos="<BOS_TOKEN>", eos="<|END_OF_TURN_TOKEN|>", pad="<PAD>") | _PADS_LEFT,
    "XLNet": _ROBERTA | _tokens(cls="<cls>", sep="<sep>") | _PADS_LEFT,
}
# The class of a model whose files name none, by the model_type of its config.json.
CLASS_OF_MODEL = {
    **dict.fromkeys(["bert", "distilbert", "electra", "convbert", "ernie"], "Bert"),
    **dict.fromkeys(["roberta", "bart", "longformer"], "Roberta"),
    **dict.fromkeys(["gpt2", "gpt_neo", "gptj", "opt", "phi"], "GPT2"),
    **dict.fromkeys(["gpt_neox", "mpt", "olmo"], "GPTNeoX"),
    **dict.fromkeys(["t5", "mt5"], "T5"),
    **dict.fromkeys(["gemma", "gemma2", "gemma3"], "Gemma"),
    "mobilebert": "MobileBert",
    "deberta": "Deberta",
    "deberta-v2": "DebertaV2",
    "albert": "Albert",
    "xlm-roberta": "XLMRoberta",
    "camembert": "Camembert",
    "mpnet": "MPNet",
    "qwen2": "Qwen2",
    "cohere": "Cohere",
    "xlnet": "XLNet",
}


def settings_to_save(
    settings: dict[str, Any],
    named_tokens: dict[str, str],
    special_tokens: Container[str],
    is_wordpiece: bool,
) -> dict[str, Any]:
    """`settings` are those that were read beside the tokenizer's file."""
    model = settings["model_config"]
    name = settings.get("tokenizer_class") or model.get("tokenizer_class")
    if not (name or model) and "[CLS]" in special_tokens:  # a vocab.txt or tokenizer.json alone
        name = "Bert" if is_wordpiece else "DistilBert"  # ModernBERT takes no token types
    name = name or CLASS_OF_MODEL.get(model.get("model_type"), "")
    defaults = IMPLIED.get(name.removesuffix("Fast").removesuffix("Tokenizer"), {})
    defaults = defaults | settings.get(IMPLIED_KEY, {})
    implied = {
        key: value
        for key, value in defaults.items()
        if key not in settings and (not key.endswith("_token") or value in special_tokens)
    }
    given = {key: settings[key] for key in _CARRIED_OVER if settings.get(key) not in (None, {}, [])}
    for key in ("additional_special_tokens", "extra_special_tokens"):
        # Transformers would add any other token to the vocabulary.
        if isinstance(listed := given.get(key), list):
            contents = (token["content"] if isinstance(token, dict) else token for token in listed)
            given[key] = [token for token in contents if token in special_tokens]

    templates = settings["chat_templates"]
    if len(templates) > 1:
        given["chat_template"] = [{"name": n, "template": text} for n, text in templates.items()]
    elif "default" in templates:
        given["chat_template"] = templates["default"]
    only_implied = {
        k: v for k, v in implied.items() if k.endswith("_token") and k not in named_tokens
    }
    if only_implied:
        given[IMPLIED_KEY] = only_implied
    return {"tokenizer_class": "PreTrainedTokenizerFast", **implied, **given, **named_tokens}
