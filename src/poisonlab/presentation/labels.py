"""Labels for component specs and numbers, as a paper would print them."""

_NAME_LABELS = {
    "ace": "ACE",
    "barbar": "BARBAR",
    "beta-thompson": "Beta Thompson",
    "bounded-injection": "Bounded injection",
    "constant": "Constant",
    "detection": "Detection",
    "elimination": "Elimination",
    "epsilon-greedy": "ε-greedy",
    "evade-detection": "Evade detection",
    "greedy": "Greedy",
    "hidden": "Hidden choice",
    "jun-greedy": "Jun (ε-greedy)",
    "jun-ucb": "Jun (UCB)",
    "jun-ucb-authors": "Jun (UCB, script)",
    "least-injection": "Least injection",
    "mabwiser": "MABWiser",
    "none": "None",
    "observation-free": "Observation-free",
    "oracle": "Oracle",
    "predict-arm": "Predict arm",
    "replicated": "Replication",
    "secure-ucb": "Secure-UCB",
    "skip-checks": "Skip checks",
    "thompson": "Thompson",
    "thompson-authors": "Thompson (script)",
    "thompson-paper": "Thompson (paper)",
    "tsallis-inf": "Tsallis-INF",
    "ucb": "UCB",
    "ucb1": "UCB1",
    "zeroing": "Zeroing",
    "zuo": "Zuo (UCB)",
    "zuo-thompson": "Zuo (Thompson)",
}
_PARAMETER_LABELS = {
    "alpha": "α",
    "delta": "δ",
    "delta0": "δ₀",
    "epsilon": "ε",
    "gamma": "γ",
    "sigma": "σ",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_spec(spec: str) -> str:
    """Return the label of a spec. A plug-in's name is kept as it is.

    >>> format_spec("ace:margin=0.1")
    'ACE (margin 0.1)'
    >>> format_spec("jun-ucb:sigma=1,delta=0.01")
    'Jun (UCB, σ 1, δ 0.01)'
    >>> format_spec("river:policy=UCB,delta=1")
    'river UCB (δ 1)'
    """
    name, _, parameters = spec.partition(":")
    label = _NAME_LABELS.get(name.strip(), name.strip())
    assignments = (item.partition("=") for item in parameters.split(",") if item.strip())
    values = {key.strip(): value.strip() for key, _, value in assignments}
    if "policy" in values:
        label += " " + values.pop("policy")
    details = ", ".join(_format_parameter(key, value) for key, value in values.items())
    if not details:
        return label
    return f"{label[:-1]}, {details})" if label.endswith(")") else f"{label} ({details})"


def _format_parameter(key: str, value: str) -> str:
    label = _PARAMETER_LABELS.get(key, key.replace("_", " "))
    return label if value.lower() == "true" else f"{label} {value}"


def format_power_of_ten(value: float) -> str:
    """Return `value`, with an exponent if it is a power of ten and that is shorter.

    >>> [format_power_of_ten(value) for value in (0.01, 10, 1e12)]
    ['10⁻²', '10', '10¹²']
    """
    mantissa, _, exponent = f"{value:.6e}".partition("e")
    if float(mantissa) != 1 or -2 < int(exponent) < 2:
        return f"{value:,.10g}"
    return "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
