import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from poisonlab import InputError, plot_metric, plot_panels, summarize_trials

KEYS = {
    "learner": ["ucb", "_$a$"],
    "budget": [0.0, 10.0, 1000.0],
    "t": [10, 100],
    "trial": range(9),
}
RUNS = pd.MultiIndex.from_product(KEYS.values(), names=list(KEYS)).to_frame(index=False)
RUNS["cost"] = RUNS.budget * np.random.default_rng(0).uniform(0.5, 1, len(RUNS))
RUNS["target_pulls"] = RUNS.t - RUNS.trial % 2


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_points_and_intervals_are_those_of_the_last_round():
    ax = plt.subplots()[1]
    assert plot_metric(RUNS, "budget", "cost", "learner", ax=ax) is ax
    sample = RUNS.query("learner == 'ucb' and budget == 10 and t == 100").cost
    assert ax.lines[0].get_xydata()[1] == pytest.approx([10, sample.mean()])
    half_width = stats.t.ppf(0.975, 8) * stats.sem(sample)
    expected = sample.mean() * np.exp(np.array([-1, 1]) * half_width / sample.mean())
    assert ax.collections[0].get_segments()[1][:, 1] == pytest.approx(expected)
    assert [text.get_text() for text in ax.get_legend().texts] == ["UCB", r" _\$a\$"]


def test_trials_of_different_settings_are_not_pooled():
    with pytest.raises(InputError, match=r"what differs: budget"):
        plot_metric(RUNS, hue="learner")


def test_capped_points_are_omitted_with_a_note():
    runs = RUNS.query("learner == 'ucb'").assign(capped=RUNS.eval("budget == 10 and trial == 3"))
    ax = plot_metric(runs, "budget")
    assert np.isnan(ax.lines[0].get_ydata()).tolist() == [False, True, False]
    assert "capped" in ax.texts[0].get_text()


def test_log_axes_keep_zero():
    ax = plot_metric(RUNS, "budget", "cost", "learner", xscale="log", yscale="log")
    assert ax.get_xlim()[0] <= 0
    assert ax.get_ylim()[0] <= 0


def test_panels_fit_a_paper_and_leave_the_global_style():
    style = dict(plt.rcParams)
    single = plot_panels(RUNS, "learner", where={"budget": 10}, xlabel=r"$\undefined$")
    several = plot_panels(RUNS, hue="learner", panels="budget", labels={10: "Ten"})
    single.canvas.draw()
    assert (single.get_figwidth(), several.get_figwidth()) == (3.25, 6.75)
    assert [ax.get_title() for ax in several.axes] == ["budget = 0", "Ten", "budget = 1000"]
    assert dict(plt.rcParams) == style


def test_summary_uses_each_groups_own_horizon_and_bounds_shares():
    runs = RUNS.query("budget == 10 and (t == 10 or learner == 'ucb') and trial < 2")
    summary = summarize_trials(runs, "learner", "target_share")
    assert summary.t.tolist() == [100, 10]
    assert summary.target_share.tolist() == pytest.approx([0.995, 0.95])
    assert summary.target_share_high.tolist() == [1, 1]
