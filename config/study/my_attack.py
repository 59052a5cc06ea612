from poisonlab import RivalAttack


class Undercut(RivalAttack):
    """Keeps each other arm's observed mean at least `margin` below the target's."""

    name = "undercut"
    margin: float = 0.1

    def lower(self, attack_state, arm, reward):
        level = attack_state.mean(attack_state.target) - self.margin
        return attack_state.push(arm, reward, level)
