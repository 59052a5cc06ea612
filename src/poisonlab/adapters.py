"""Learners that run the policies of other bandit libraries."""

from poisonlab.bandits.learners.mabwiser import MABWiserLearner
from poisonlab.bandits.learners.river import RiverLearner

__all__ = ["MABWiserLearner", "RiverLearner"]
