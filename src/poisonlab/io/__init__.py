"""Table input and output, shared by the bandit audit and the detector audit."""
