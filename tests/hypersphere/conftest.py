import pytest

from poisonlab.hypersphere.settings import HypersphereSettings


@pytest.fixture(scope="session")
def settings():
    return HypersphereSettings.model_validate(
        {
            "seed": 1,
            "enumeration": {"initial": 2, "budget": 5, "rounds": 4},
            "programs": {"cases": 4, "dimension": 3},
            "geometry": {"initial": 8, "budget": 30, "rounds": 3},
            "optima": {
                "initial": 5,
                "budgets": [20, 200],
                "rounds": [1, 4, 30],
                "points": 6,
                "schedule_budget": 20,
            },
            "defences": {"window": 10, "arrivals": 60, "trials": 4000, "shares": [0.3, 0.5]},
            "false_positive_cap": {"arrivals": 300, "trials": 2000},
            "nearest_out": {"dimensions": [2, 8], "window": 12, "arrivals": 30, "trials": 3},
            "shuttle": {"rounds": 2, "window": 100},
        }
    )
