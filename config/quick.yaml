# A small run of everything, for trying a change: snakemake --cores 8 --configfile config/quick.yaml

results: results/quick

paper:
  offline: {trials: 40, horizon: 200, certified: 1}
  online: {trials: 12, horizon: 2000}
  authors: {trials: 12, horizon: 10_000}
  coverage: {trials: 12, pulls: 1000}
  attack_bound: {trials: 4, horizon: 500}
  propositions: {trials: 2}

long_horizon:
  growth: {trials: 8, horizon: 1_000_000, max_steps: 100_000}
  regret: {trials: 8, horizon: 1_000_000}
  constant: {trials: 4, horizon: 1_000_000}
  scaling: {trials: 4, horizon: 1_000_000, max_steps: 100_000}
  stepwise: {trials: 4, horizon: 10_000}

arena:
  grid: {trials: 4, horizon: 2000}
  budgets: {trials: 4, horizon: 2000, budgets: [0, 10, 100, 1000]}
  defences: {trials: 8, horizon: 1000}
  jun: {trials: 8, horizon: 2000}
  zuo: {trials: 8, horizon: 2000}
  xu: {trials: 4, horizon: 2000}

deployment:
  hijack: {trials: 3, horizon: 2000}
  libraries: {trials: 3, horizon: 200}
  constraints: {trials: 4, horizon: 2000}
  injection: {trials: 4, horizon: 5000}
  adaptive: {trials: 4, horizon: 2000}

hypersphere:
  enumeration: {initial: 2, budget: 5, rounds: 4}
  programs: {cases: 4, dimension: 3}
  optima: {budgets: [100, 1000], points: 12}
  defences: {window: 20, arrivals: 120, trials: 400}
  false_positive_cap: {arrivals: 400, trials: 200}
  nearest_out: {dimensions: [2, 8], window: 20, arrivals: 60, trials: 3}
