"""The argmax that every choice goes through, so that one rule breaks all ties."""

from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray


@dataclass(frozen=True)
class TieBreaker:
    """Selects the largest score. It draws from `rng` only when there is a tie to break."""

    rng: np.random.Generator
    is_random: bool

    def select_largest(self, scores: FloatArray, count: int) -> int:
        """Return the index of the largest of the first `count` scores."""
        best, best_score, tie_count = 0, scores[0], 1
        for index in range(1, count):
            score = scores[index]
            # Conditional expressions compile without branches, which ties would mispredict.
            tie_count = 1 if score > best_score else tie_count + (score == best_score)
            best = index if score > best_score else best
            best_score = score if score > best_score else best_score
        if tie_count > 1 and self.is_random:
            skip_count = int(self.rng.random() * tie_count)
            while skip_count > 0:
                best += 1
                skip_count -= scores[best] == best_score
        return best
