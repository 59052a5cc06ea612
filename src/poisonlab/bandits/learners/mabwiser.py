from typing import Any, Self

from poisonlab.bandits.python_learner import PythonLearner, create_library_object, draw_seed
from poisonlab.bandits.registry import format_spec
from poisonlab.bandits.state import History
from poisonlab.validation import InputError, make_value_error


class MABWiserLearner(PythonLearner):
    """Runs a `LearningPolicy` of MABWiser, as in `mabwiser:policy=UCB1,alpha=1`.

    Each trial uses a new `MAB`, seeded from the trial's seed. The rewards that arrive between two
    choices are fitted in one `partial_fit`.

    Args:
        policy: A non-contextual learning policy. The default is `UCB1(alpha=1)`.

    Raises:
        InputError: If MABWiser is not installed, or `policy` is invalid.
    """

    name = "mabwiser"
    libraries = ("mabwiser",)

    policy: Any = "UCB1"

    def __post_init__(self) -> None:
        super().__post_init__()
        library = _import_mabwiser()
        if self.policy == "UCB1":
            vars(self)["policy"] = library.LearningPolicy.UCB1(alpha=1)
        try:
            is_contextual = library.MAB([0, 1], self.policy).is_contextual
        except (TypeError, ValueError) as error:
            raise make_value_error("policy", self.policy, f"a LearningPolicy ({error})") from None
        if is_contextual:
            raise make_value_error("policy", self.policy, "a non-contextual LearningPolicy")

    def __str__(self) -> str:
        values = {key: value for key, value in self.policy._asdict().items() if value is not None}
        return format_spec(self.get_name(), {"policy": type(self.policy).__name__, **values})

    @classmethod
    def from_spec_values(cls, values: dict[str, Any]) -> Self:
        values = dict(values)
        name = values.pop("policy", "UCB1")
        return cls(create_library_object(_import_mabwiser().LearningPolicy, name, values))

    def reset(self, history: History) -> None:
        arms, seed = list(range(history.arms)), draw_seed(history.rng)
        self._model = _import_mabwiser().MAB(arms, self.policy, seed=seed)
        self._pending: list[tuple[int, float]] = []

    def choose(self, history: History, t: int) -> int:
        if self._pending:
            self._model.partial_fit(*map(list, zip(*self._pending, strict=True)))
            self._pending.clear()
        return self._model.predict()

    def update(self, history: History, t: int, arm: int, reward: float) -> None:
        self._pending.append((arm, reward))


def _import_mabwiser() -> Any:
    try:
        from mabwiser import mab
    except ModuleNotFoundError:
        raise InputError("MABWiser is not installed; install poisonlab[mabwiser]") from None
    return mab
