"""Poisoning a hypersphere detector (Joseph et al. 2019, Appendix B; Kloft and Laskov 2012).

The detector starts from N points. The attacker adds α_t points in round t, at most M in all over
T rounds, which brings the detector's mass to μ_t and moves it D = Σ α_t/μ_t radii.
"""

from poisonlab.hypersphere.attacks import Trajectory, greedy_attack
from poisonlab.hypersphere.audit import DetectorAuditor, audit_detector
from poisonlab.hypersphere.detector import CentroidDetector
from poisonlab.hypersphere.effort import fewest_points
from poisonlab.hypersphere.optimum import OptimalAttack, optimal_attack, optimal_distance
from poisonlab.hypersphere.plot import plot_admitted_share

__all__ = [
    "CentroidDetector",
    "DetectorAuditor",
    "OptimalAttack",
    "Trajectory",
    "audit_detector",
    "fewest_points",
    "greedy_attack",
    "optimal_attack",
    "optimal_distance",
    "plot_admitted_share",
]
