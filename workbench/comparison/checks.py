"""The health checks: what each one is called, and what makes it fail or warn."""

from workbench.backends import Tokenizer
from workbench.comparison.counts import Counts
from workbench.comparison.results import CheckResult
from workbench.comparison.span_stats import REAL_LOSS
from workbench.pipeline.lost_text import Finding

CHECKS = {
    "lost_text": "Text lost with no token",
    "unknown_tokens": "Unknown tokens",
    "round_trip": "Round trip",
    "special_strings": "Text of special tokens in the data",
    "control_ids": "Special token ids from the data",
    "saved_settings": "Truncation, padding or dropout saved in the file",
    "empty_records": "Records that give no tokens",
    "chat_template": "Conversations that the template fails on or cuts",
}
LOSING = ("lost_text", "unknown_tokens", "round_trip")


def findings_of(
    tokenizer: Tokenizer, counts: Counts, round_trips: dict[str, Finding]
) -> list[CheckResult]:
    """The result of every check. `round_trips` has the failed round trips, by cause."""
    found, none = counts.findings, Finding()
    mild = sum((finding for cause, finding in round_trips.items() if cause != REAL_LOSS), none)
    is_fitted = tokenizer.fits_on_data  # then unknown words are rare or held-out ones, as intended
    real = round_trips.get(REAL_LOSS, none)
    loses_only_unknown_words = is_fitted and not found["lost"].count
    settings = Finding(len(tokenizer.switched_off), causes=dict.fromkeys(tokenizer.switched_off, 1))
    # What fails a check, and what only warns.
    grounds = {
        "lost_text": (found["lost"], found["dropped_punctuation"]),
        "unknown_tokens": (none, found["unknown"]) if is_fitted else (found["unknown"], none),
        "round_trip": (none, real + mild) if loses_only_unknown_words else (real, mild),
        "special_strings": (none, found["special_strings"]),
        "control_ids": (found["control_ids"], none),
        "saved_settings": (none, settings),
        "empty_records": (none, found["empty_records"]),
    }
    if "chat_template" in found:
        grounds["chat_template"] = found["chat_template"], found["left_out"]
    return [_judged(check, *pair) for check, pair in grounds.items()]


def _judged(check: str, grave: Finding, mild: Finding) -> CheckResult:
    finding = grave if grave.count else mild
    return CheckResult(
        check=check,
        level="fail" if grave.count else "warn" if mild.count else "pass",
        count=finding.count,
        records=finding.records,
        causes=(grave + mild if check == "round_trip" else finding).top_causes(20),
        examples=[record for record, _ in finding.examples],
    )
