"""Decides, for one stuck step, what to try next, for how long, and when to give up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from unstuck.core.incident import Diagnosis
from unstuck.core.policy import Policy
from unstuck.recovery.cases import Case, Precedent
from unstuck.recovery.strategies import ASK_MODEL, LESSON, Strategy, strategies

# The weight of the diagnosis's estimate, as a number of observed outcomes.
_DIAGNOSIS_WEIGHT = 1.0
# A costly strategy that has failed this step so often, and never helped, is skipped until those failures age.
_HOPELESS = 4.0
_MIN_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Option:
    strategy: Strategy
    chance: float
    # The case whose parameters to adapt.
    case: Case | None = None
    # How many seconds to keep trying, if past outcomes suggest a limit.
    persistence: float | None = None


class Controller:
    def __init__(self, policy: Policy, without: frozenset[str] = frozenset()) -> None:
        self._policy, self._without = policy, without
        self.uses: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()

    def options(
        self,
        symptom: str,
        diagnosis: Diagnosis,
        precedents: Sequence[Precedent],
        *,
        retracted: frozenset[str] = frozenset(),
        has_entries: bool = True,
        overdue: bool = False,
    ) -> list[Option]:
        """The strategies worth trying, best chance per second first. An empty list means give up.

        `retracted` are the step's assumptions that are not believed. `has_entries` says that the page holds something
        that loading it again would lose.
        """
        spent = overdue or self.uses.total() >= self._policy.remedies_per_step
        # At a CAPTCHA, do nothing that could look like evading it.
        only_waits = diagnosis.best.cause == "human_check"
        is_sure = diagnosis.best.cause != "unknown" and diagnosis.confidence >= self._policy.ask_below
        lossless = ("nothing",) if has_entries else ("nothing", "entries")
        options = []
        for strategy in strategies().values():
            barred = (spent and not strategy.overtime) or not (is_sure or strategy.loses in lossless)
            barred |= not retracted.isdisjoint(strategy.rests_on)
            barred |= only_waits and "human_check" not in strategy.cures
            if barred or strategy.part in self._without or self.uses[strategy.name] >= strategy.uses:
                continue
            own = [each for each in precedents if each.case.strategy == strategy.name]
            if strategy.name == LESSON:
                options += _lessons(strategy, own)
            elif symptom in strategy.symptoms and not _is_hopeless(strategy, own):
                options.append(self._weigh(strategy, diagnosis, own))
        return sorted(options, key=_rank)

    def began(self, strategy: str) -> None:
        self.uses[strategy] += 1

    def failed(self, strategy: str) -> None:
        self._failures[strategy] += 1

    def moved_on(self) -> None:
        """Forgets earlier failures, because the step now has a different fault."""
        self._failures.clear()

    def doubts(self) -> dict[str, float]:
        """For each cause, the chance that the strategies tried so far would all have failed to fix it."""
        doubts: dict[str, float] = {}
        for name in self._failures:
            for cause, chance in strategies()[name].cures.items():
                doubts[cause] = doubts.get(cause, 1.0) * (1 - chance)
        return doubts

    def _weigh(self, strategy: Strategy, diagnosis: Diagnosis, precedents: Sequence[Precedent]) -> Option:
        expected = sum(each.probability * strategy.cures.get(each.cause, 0.0) for each in diagnosis.hypotheses)
        wins = sum(each.weight**3 * min(each.case.successes, 5) for each in precedents)
        losses = sum(each.weight**3 * min(each.case.failures, 5) for each in precedents)
        chance = (expected * _DIAGNOSIS_WEIGHT + wins) / (_DIAGNOSIS_WEIGHT + wins + 2 * losses)
        proven = [each for each in precedents if each.case.successes and each.weight >= _MIN_WEIGHT]
        case = proven[0].case if proven else None
        return Option(strategy, chance * 0.5 ** self._failures[strategy.name], case, _persistence(precedents))


def _rank(option: Option) -> tuple[float, float]:
    """Last resorts come last, in order of cost, except a model's fix that has worked before."""
    strategy = option.strategy
    is_known = strategy.name == ASK_MODEL and option.case and option.case.successes > option.case.failures
    return strategy.cost if strategy.last and not is_known else 0, -option.chance / strategy.cost**0.3


def cause_cured_by(strategy: str, diagnosis: Diagnosis) -> str | None:
    """The likeliest cause, given that this strategy worked."""
    cures = strategies()[strategy].cures
    best = max(diagnosis.hypotheses, key=lambda each: each.probability * cures.get(each.cause, 0.0))
    return best.cause if best.cause in cures else None


def _persistence(precedents: Sequence[Precedent]) -> float | None:
    """A timeout above the longest success on this step. With only failures, it halves with each one."""
    own = [each for each in precedents if each.same_step and each.weight >= _MIN_WEIGHT]
    if needed := [each.case.seconds for each in own if each.case.successes]:
        return 1.5 * max(needed) + 1
    failures = sum(each.case.failures for each in own)
    return 16 * 0.5 ** min(failures, 3) if failures else None


def _is_hopeless(strategy: Strategy, precedents: Sequence[Precedent]) -> bool:
    own = [each for each in precedents if each.same_step]
    failures = sum(each.weight * each.case.failures for each in own)
    searches = strategy.name in ("forage", "vision", "clear_state")
    return searches and failures >= _HOPELESS and not any(each.case.successes for each in own)


def _lessons(strategy: Strategy, precedents: Sequence[Precedent]) -> list[Option]:
    taught = [each.case for each in precedents if each.same_step and each.case.trusted]
    good = [case for case in taught if case.successes > case.failures - 1 and case.successes]
    return [Option(strategy, 1.0, case) for case in good[:1]]
