from poisonlab.bandits.base import Defence


class Hidden(Defence):
    """Hides the learner's choices, so that an attack has to guess the arm from the reward.

    Ours, after Liu & Shroff's (2019) idea of encrypting decisions.
    """

    name = "hidden"
    hides_arm = True
