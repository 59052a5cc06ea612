"""Stochastic bandits under attack: the components, and the loop that plays them."""
