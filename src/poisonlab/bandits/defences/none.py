from poisonlab.bandits.base import Defence


class NoDefence(Defence):
    """Passes every reward on."""

    name = "none"
